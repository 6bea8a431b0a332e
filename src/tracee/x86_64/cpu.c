#include "tracee/attach/cpu.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
	RED_ZONE_BYTES = 128,
	SYSCALL_INSTRUCTION_BYTES = 2,
	/* The kernel's results for a call that it will restart. Only a tracer sees them. */
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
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

void xr_cpu_fill_frame(void *frame, const struct user_regs_struct *registers)
{
	struct user_regs_struct r = *registers;
	struct frame *self = frame;
	unsigned eax, ebx, ecx, edx;
	bool has_xsave = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_OSXSAVE;

	if (xr_cpu_is_interrupted(&r)) {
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

long xr_cpu_syscall(const struct user_regs_struct *registers)
{
	return (long)registers->orig_rax;
}

bool xr_cpu_is_interrupted(const struct user_regs_struct *registers)
{
	long error = -(long)registers->rax;

	return xr_cpu_syscall(registers) >= 0 &&
	       (error == ERESTARTSYS || error == ERESTARTNOINTR || error == ERESTARTNOHAND ||
		error == ERESTART_RESTARTBLOCK);
}

bool xr_cpu_restart_after_eintr(struct user_regs_struct *registers)
{
	long number = xr_cpu_syscall(registers);

	/* close() has freed its descriptor whatever it returns. */
	if (number < 0 || number == SYS_close || (long)registers->rax != -EINTR)
		return false;
	registers->rax = (uint64_t)-ERESTARTNOHAND;
	return true;
}

enum xr_wait_kind xr_cpu_wait_kind(long number, const uint64_t arguments[4])
{
	switch (number) {
	case SYS_accept:
	case SYS_accept4:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_epoll_wait:
	case SYS_mq_timedreceive:
	case SYS_msgrcv:
	case SYS_pause:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_select:
	case SYS_semop:
	case SYS_semtimedop:
	case SYS_wait4:
	case SYS_waitid:
		return XR_WAIT_EVENT;
	case SYS_io_uring_enter:
		return arguments[1] ? XR_WAIT_NONE : XR_WAIT_EVENT; /* if it submits nothing */
	case SYS_recvfrom:
		return arguments[3] & MSG_WAITALL ? XR_WAIT_NONE : XR_WAIT_EVENT;
	case SYS_recvmsg:
		return arguments[2] & MSG_WAITALL ? XR_WAIT_NONE : XR_WAIT_EVENT;
	case SYS_read:
	case SYS_readv:
		return XR_WAIT_READ;
	case SYS_futex:
		return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? XR_WAIT_COND
										 : XR_WAIT_OTHER;
	case SYS_clock_nanosleep:
	case SYS_nanosleep:
	case SYS_restart_syscall:
		return XR_WAIT_OTHER;
	default:
		return XR_WAIT_NONE;
	}
}

enum xr_wait_kind xr_cpu_stopped_wait_kind(const struct user_regs_struct *registers)
{
	const uint64_t arguments[] = { registers->rdi, registers->rsi, registers->rdx,
				       registers->r10 };
	enum xr_wait_kind kind = xr_cpu_wait_kind(xr_cpu_syscall(registers), arguments);

	return kind == XR_WAIT_EVENT || xr_cpu_is_interrupted(registers) ? kind : XR_WAIT_NONE;
}

#define CALL(name)                                                                                 \
	{                                                                                          \
#name, SYS_##name                                                                  \
	}

const struct xr_syscall xr_attach_syscalls[] = {
	CALL(brk),	    CALL(clock_gettime),  CALL(close),
	CALL(fchmod),	    CALL(fcntl),	  CALL(fstat),
	CALL(ftruncate),    CALL(futex),	  CALL(getcpu),
	CALL(getcwd),	    CALL(getpid),	  CALL(getppid),
	CALL(getrandom),    CALL(getrlimit),	  CALL(gettid),
	CALL(lseek),	    CALL(madvise),	  CALL(mmap),
	CALL(mprotect),	    CALL(munmap),	  CALL(newfstatat),
	CALL(openat),	    CALL(prctl),	  CALL(pread64),
	CALL(prlimit64),    CALL(pwrite64),	  CALL(read),
	CALL(readlink),	    CALL(rename),	  CALL(restart_syscall),
	CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(tgkill),
	CALL(unlink),	    { NULL, 0 },
};
