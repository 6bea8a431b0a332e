#include "tracee/attach/cpu.h"

#include "tracee/attach/thread.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	RED_ZONE_BYTES = 128,
	SYSCALL_INSTRUCTION_BYTES = 2,
	/* What compiled code can change: x87, SSE, AVX, AVX-512 and APX. That leaves out AMX's
	 * tiles and the protection keys. */
	XSAVE_COMPONENTS = 0x800e7,
};

const uint32_t xr_cpu_audit_arch = AUDIT_ARCH_X86_64;
const uint16_t xr_cpu_elf_machine = EM_X86_64;

struct frame {
	struct xr_stub_call call;
	uint64_t xsave_mask; /* 0 if the processor has only fxsave */
	uint64_t popped[15];
	uint64_t for_iretq[5];
};

const size_t xr_stub_frame_bytes = sizeof(struct frame);
const size_t xr_cpu_state_bytes = 0;

/* The system call that a stopped thread is returning from, or -1. */
static long system_call(const struct user_regs_struct *registers)
{
	return (long)registers->orig_rax;
}

/* Whether the stop has interrupted that call, and the kernel will restart it. */
static bool is_interrupted(const struct user_regs_struct *registers)
{
	return system_call(registers) >= 0 && xr_is_restart_result((long)registers->rax);
}

void xr_cpu_fill_frame(void *frame, const struct xr_stopped_thread *thread)
{
	struct user_regs_struct r = thread->registers;
	struct frame *self = frame;
	unsigned eax, ebx, ecx, edx;
	bool has_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;

	if (is_interrupted(&r)) {
		r.rax = (long)r.rax == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : r.orig_rax;
		r.rip -= SYSCALL_INSTRUCTION_BYTES;
	}
	*self = (struct frame){
		self->call,
		has_xsave ? XSAVE_COMPONENTS : 0,
		{ r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12,
		  r.r13, r.r14, r.r15 },
		{ r.rip, r.cs, r.eflags, r.rsp, r.ss },
	};
}

void xr_cpu_enter_stub(struct user_regs_struct *registers, uint64_t code, uint64_t frame)
{
	registers->rip = code;
	registers->rsp = frame;
	registers->orig_rax = UINT64_MAX; /* or the kernel would restart a system call here */
}

uint64_t xr_cpu_pc(const struct user_regs_struct *registers)
{
	return registers->rip;
}

uint64_t xr_cpu_free_stack(const struct user_regs_struct *registers)
{
	return registers->rsp - RED_ZONE_BYTES;
}

bool xr_cpu_shows_shadow_stack(const char *status)
{
	return strstr(status, "\nx86_Thread_features:\tshstk");
}

int xr_cpu_stop(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	int result = xr_thread_interrupt(thread, timeout_ms);
	long number = system_call(&thread->registers);

	/* close() has freed its descriptor whatever it returns. */
	if (result || number < 0 || number == SYS_close || (long)thread->registers.rax != -EINTR)
		return result;
	thread->registers.rax = (uint64_t)-ERESTARTNOHAND;
	return xr_thread_set_registers(thread, &thread->registers);
}

/* The stub has restored the vector registers. */
void xr_cpu_leave_stub(struct xr_stopped_thread *thread, const struct user_regs_struct *original,
		       int memory_fd G_GNUC_UNUSED, uint64_t frame G_GNUC_UNUSED)
{
	xr_thread_set_registers(thread, original);
}

/* The registers say how the call was interrupted, so the kernel does all the rest. */
bool xr_cpu_before_release(struct xr_stopped_thread *thread G_GNUC_UNUSED,
			   bool is_last G_GNUC_UNUSED)
{
	return true;
}

enum xr_wait_kind xr_cpu_stopped_wait_kind(const struct xr_stopped_thread *thread)
{
	const struct user_regs_struct *registers = &thread->registers;
	const uint64_t arguments[] = { registers->rdi, registers->rsi, registers->rdx,
				       registers->r10 };
	enum xr_wait_kind kind = xr_cpu_wait_kind(system_call(registers), arguments);

	return kind == XR_WAIT_EVENT || is_interrupted(registers) ? kind : XR_WAIT_NONE;
}

const struct xr_syscall xr_attach_syscalls[] = {
	XR_SYSCALL(brk),
	XR_SYSCALL(clock_gettime),
	XR_SYSCALL(close),
	XR_SYSCALL(fchmod),
	XR_SYSCALL(fcntl),
	XR_SYSCALL(fstat),
	XR_SYSCALL(ftruncate),
	XR_SYSCALL(futex),
	XR_SYSCALL(getcpu),
	XR_SYSCALL(getcwd),
	XR_SYSCALL(getpid),
	XR_SYSCALL(getppid),
	XR_SYSCALL(getrandom),
	XR_SYSCALL(getrlimit),
	XR_SYSCALL(gettid),
	XR_SYSCALL(lseek),
	XR_SYSCALL(madvise),
	XR_SYSCALL(mmap),
	XR_SYSCALL(mprotect),
	XR_SYSCALL(munmap),
	XR_SYSCALL(newfstatat),
	XR_SYSCALL(openat),
	XR_SYSCALL(prctl),
	XR_SYSCALL(pread64),
	XR_SYSCALL(prlimit64),
	XR_SYSCALL(pwrite64),
	XR_SYSCALL(read),
	XR_SYSCALL(readlink),
	XR_SYSCALL(rename),
	XR_SYSCALL(restart_syscall),
	XR_SYSCALL(rt_sigaction),
	XR_SYSCALL(rt_sigprocmask),
	XR_SYSCALL(tgkill),
	XR_SYSCALL(unlink),
	{ NULL, 0 },
};
