/* The registers and the stub's frame. restart.c deals with interrupted system calls. */
#include "tracee/attach/cpu.h"

#include "tracee/aarch64/frame.h"
#include "tracee/aarch64/state.h"
#include "tracee/attach/thread.h"

#include <elf.h>
#include <glib.h>
#include <linux/audit.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* After <sys/ptrace.h>, some of whose names it defines as macros. */
#include <asm/ptrace.h>

enum {
	/* Register sets that older headers lack. */
	STREAMING_SVE_SET = 0x40b,
	ZA_SET = 0x40c,
	KEY_RIGHTS_SET = 0x40f,
	GUARDED_STACK_SET = 0x410,
	/* And a record of the signal frame. */
	KEY_RIGHTS_MAGIC = 0x504f4530,
};

const uint32_t xr_cpu_audit_arch = AUDIT_ARCH_AARCH64;
const uint16_t xr_cpu_elf_machine = EM_AARCH64;

/* A jump needs a register, so only rt_sigreturn can restore them all. */
struct frame {
	struct xr_stub_call call;
	uint64_t restarting_signals; /* a result of the stub */
	uint64_t resumes_timed_wait;
	struct {
		siginfo_t unused;
		ucontext_t context;
	} signal;
};
_Static_assert(offsetof(struct frame, restarting_signals) == XR_FRAME_RESTARTING_SIGNALS &&
		       offsetof(struct frame, resumes_timed_wait) == XR_FRAME_RESUMES_TIMED_WAIT &&
		       offsetof(struct frame, signal) == XR_FRAME_SIGNAL_FRAME &&
		       offsetof(struct frame, signal.context.uc_mcontext.regs) ==
			       XR_FRAME_REGISTERS &&
		       offsetof(struct frame, signal.context.uc_mcontext.__reserved) +
				       offsetof(struct fpsimd_context, fpsr) ==
			       XR_FRAME_FP_STATUS,
	       "the stub's offsets");

const size_t xr_stub_frame_bytes = sizeof(struct frame);
const size_t xr_cpu_state_bytes = sizeof(struct xr_cpu_state);

bool xr_cpu_get_regset(pid_t tid, int set, void *data, size_t size)
{
	return ptrace(PTRACE_GETREGSET, tid, (long)set, &(struct iovec){ data, size }) == 0;
}

void xr_cpu_set_regset(pid_t tid, int set, const void *data, size_t size)
{
	ptrace(PTRACE_SETREGSET, tid, (long)set, &(struct iovec){ (void *)data, size });
}

/* Only a stopped thread's registers show that: see find_obstacle(). */
bool xr_cpu_shows_shadow_stack(const char *status G_GNUC_UNUSED)
{
	return false;
}

static const char *find_obstacle(pid_t tid)
{
	struct user_sve_header header; /* ZA's has the same fields */
	uint64_t stack_features;

	if (xr_cpu_get_regset(tid, STREAMING_SVE_SET, &header, sizeof(header)) &&
	    header.flags & SVE_PT_REGS_SVE)
		return "in SME's streaming mode";
	if (xr_cpu_get_regset(tid, ZA_SET, &header, sizeof(header)) && header.size > sizeof(header))
		return "using SME's ZA array";
	if (xr_cpu_get_regset(tid, GUARDED_STACK_SET, &stack_features, sizeof(stack_features)) &&
	    stack_features & 1)
		return "using a guarded control stack";
	return NULL;
}

void xr_cpu_save_registers(struct xr_stopped_thread *thread)
{
	struct xr_cpu_state *cpu = thread->cpu;
	struct user_sve_header header;

	thread->obstacle = find_obstacle(thread->tid);
	cpu->has_key_rights = xr_cpu_get_regset(thread->tid, KEY_RIGHTS_SET, &cpu->key_rights,
						sizeof(cpu->key_rights));
	if (!xr_cpu_get_regset(thread->tid, NT_PRFPREG, &cpu->fpsimd, sizeof(cpu->fpsimd)))
		thread->obstacle = "without floating-point registers that we can read";
	/* A system call has cleared all that SVE adds to those. */
	if (cpu->restart || !xr_cpu_get_regset(thread->tid, NT_ARM_SVE, cpu->sve, sizeof(cpu->sve)))
		return;
	memcpy(&header, cpu->sve, sizeof(header));
	if (!(header.flags & SVE_PT_REGS_SVE))
		return;
	if (header.size > sizeof(cpu->sve))
		thread->obstacle = "using SVE vectors of more than 512 bits";
	else
		cpu->sve_bytes = header.size;
}

/* Writes the records of a signal frame. The zeros that follow them end the list. */
static void write_records(uint8_t *records, const struct xr_cpu_state *cpu)
{
	struct fpsimd_context fpsimd = { .head = { FPSIMD_MAGIC, sizeof(fpsimd) },
					 .fpsr = cpu->fpsimd.fpsr,
					 .fpcr = cpu->fpsimd.fpcr };
	struct user_sve_header header;

	memcpy(fpsimd.vregs, cpu->fpsimd.vregs, sizeof(fpsimd.vregs));
	records = mempcpy(records, &fpsimd, sizeof(fpsimd));
	/* Without this record, some kernels from 6.12 on give the keys arbitrary rights. */
	if (cpu->has_key_rights) {
		const struct _aarch64_ctx head = { KEY_RIGHTS_MAGIC,
						   sizeof(head) + sizeof(cpu->key_rights) };

		records = mempcpy(records, &head, sizeof(head));
		records = mempcpy(records, &cpu->key_rights, sizeof(cpu->key_rights));
	}
	if (!cpu->sve_bytes)
		return;
	memcpy(&header, cpu->sve, sizeof(header));

	uint32_t bytes = (uint32_t)SVE_SIG_REGS_SIZE(sve_vq_from_vl(header.vl));
	const struct sve_context sve = { .head = { SVE_MAGIC,
						   (uint32_t)sizeof(sve) + (bytes + 15) / 16 * 16 },
					 .vl = header.vl };

	memcpy(mempcpy(records, &sve, sizeof(sve)), cpu->sve + SVE_PT_REGS_OFFSET, bytes);
}

void xr_cpu_fill_frame(void *frame, const struct xr_stopped_thread *thread)
{
	struct frame *self = frame;
	ucontext_t *context = &self->signal.context;

	memset(&self->restarting_signals, 0, sizeof(*self) - sizeof(self->call));
	self->resumes_timed_wait = thread->cpu->restart == ERESTART_RESTARTBLOCK;
	/* Given these contradictory flags, rt_sigreturn leaves the signal stack as it is. */
	context->uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
	memcpy(&context->uc_sigmask, &self->call.old_mask, sizeof(self->call.old_mask));
	memcpy(context->uc_mcontext.regs, thread->registers.regs, sizeof(thread->registers.regs));
	context->uc_mcontext.sp = thread->registers.sp;
	context->uc_mcontext.pc = thread->registers.pc;
	context->uc_mcontext.pstate = thread->registers.pstate;
	write_records(context->uc_mcontext.__reserved, thread->cpu);
}

void xr_cpu_enter_stub(struct user_regs_struct *registers, uint64_t code, uint64_t frame)
{
	registers->pc = code;
	registers->sp = frame;
	/* After an indirect branch, the processor would demand a landing pad. */
	registers->pstate &= ~(uint64_t)PSR_BTYPE_MASK;
}

void xr_cpu_leave_stub(struct xr_stopped_thread *thread, const struct user_regs_struct *original,
		       int memory_fd, uint64_t frame)
{
	struct xr_cpu_state *cpu = thread->cpu;

	if (pread(memory_fd, &cpu->restarting_signals, sizeof(cpu->restarting_signals),
		  (off_t)(frame + XR_FRAME_RESTARTING_SIGNALS)) < 0)
		cpu->restarting_signals = 0;
	/* The vectors first: until the last step, the stub can still restore everything. */
	if (cpu->sve_bytes)
		xr_cpu_set_regset(thread->tid, NT_ARM_SVE, cpu->sve, cpu->sve_bytes);
	else
		xr_cpu_set_regset(thread->tid, NT_PRFPREG, &cpu->fpsimd, sizeof(cpu->fpsimd));
	thread->registers = *original;
	if (cpu->restart == ERESTART_RESTARTBLOCK)
		thread->registers.regs[8] = SYS_restart_syscall;
	xr_thread_set_registers(thread, &thread->registers);
	cpu->kernel_has_forgotten = cpu->restart != 0;
}

uint64_t xr_cpu_pc(const struct user_regs_struct *registers)
{
	return registers->pc;
}

uint64_t xr_cpu_free_stack(const struct user_regs_struct *registers)
{
	return registers->sp; /* there is no red zone */
}

const struct xr_syscall xr_attach_syscalls[] = {
	XR_SYSCALL(brk),	  XR_SYSCALL(clock_gettime),  XR_SYSCALL(close),
	XR_SYSCALL(fchmod),	  XR_SYSCALL(fcntl),	      XR_SYSCALL(fstat),
	XR_SYSCALL(ftruncate),	  XR_SYSCALL(futex),	      XR_SYSCALL(getcpu),
	XR_SYSCALL(getcwd),	  XR_SYSCALL(getpid),	      XR_SYSCALL(getppid),
	XR_SYSCALL(getrandom),	  XR_SYSCALL(getrlimit),      XR_SYSCALL(gettid),
	XR_SYSCALL(lseek),	  XR_SYSCALL(madvise),	      XR_SYSCALL(mmap),
	XR_SYSCALL(mprotect),	  XR_SYSCALL(munmap),	      XR_SYSCALL(newfstatat),
	XR_SYSCALL(openat),	  XR_SYSCALL(prctl),	      XR_SYSCALL(pread64),
	XR_SYSCALL(prlimit64),	  XR_SYSCALL(pwrite64),	      XR_SYSCALL(read),
	XR_SYSCALL(readlinkat),	  XR_SYSCALL(renameat),	      XR_SYSCALL(restart_syscall),
	XR_SYSCALL(rt_sigaction), XR_SYSCALL(rt_sigprocmask), XR_SYSCALL(rt_sigreturn),
	XR_SYSCALL(tgkill),	  XR_SYSCALL(unlinkat),	      { NULL, 0 },
};
