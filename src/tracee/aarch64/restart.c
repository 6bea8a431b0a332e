/* Stops and releases a thread so that its system call does not notice.
 *
 * Before a stop, the AArch64 kernel forgets the number of an interrupted call, and rewinds pc and
 * x0 to make the call again. It keeps the call's result, which says what a signal handler does to
 * the call, where no tracer can read it, and drops it once the thread runs the stub. So we learn
 * the result by watching the call be interrupted once more, and apply it ourselves at the release.
 *
 * At a system call stop the kernel lends x7 to the tracer, so we neither keep nor set registers
 * there. */
#include "common/test_point.h"
#include "common/units.h"
#include "tracee/aarch64/state.h"
#include "tracee/attach/thread.h"
#include "tracee/clock.h"
#include "tracee/procfs.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
	INSTRUCTION_BYTES = 4,
	ARGUMENTS = 6,
	NUMBER_REGISTER = 8,
	/* With PTRACE_O_TRACESYSGOOD. It is no valid signal, so the thread does not get it if we
	 * are killed during such a stop. */
	SYSCALL_STOP = SIGTRAP | 0x80,
	BLOCK_PATIENCE_MS = 2,
	BLOCK_POLL_US = 20,
	RELEASE_PATIENCE_MS = 2000,
	RELEASE_SIGNALS = 64, /* bounds the pause during a flood of ignored signals */
};

static bool is_svc(pid_t tid, uint64_t address)
{
	uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, address / 8 * 8, 0);

	return (uint32_t)(word >> address % 8 * 8) == XR_SVC_INSTRUCTION;
}

static enum xr_wait_kind wait_kind(long number, const struct user_regs_struct *registers)
{
	const uint64_t arguments[] = { registers->regs[0], registers->regs[1], registers->regs[2],
				       registers->regs[3] };

	return xr_cpu_wait_kind(number, arguments);
}

/* What /proc shows of a thread. */
struct shown_call {
	bool is_running;
	long number; /* -1 unless it is blocked in a system call */
	uint64_t sp;
	uint64_t pc;
};

static struct shown_call read_shown_call(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/syscall", tid, tid);
	g_autofree char *text = NULL;
	struct shown_call call = { .number = -1 };
	char *at;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return call;
	call.is_running = g_str_has_prefix(text, "running");
	if (!g_ascii_isdigit(*text))
		return call;
	call.number = strtol(text, &at, 10);
	for (int i = 0; i < ARGUMENTS; i++)
		(void)strtoull(at, &at, 16);
	call.sp = strtoull(at, &at, 16);
	call.pc = strtoull(at, &at, 16);
	return call;
}

/* Gives a running thread a moment to block, so that we see where a busy event loop waits. */
static struct shown_call wait_for_call(struct xr_stopped_thread *thread)
{
	uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	uint64_t deadline_ns = now_ns + BLOCK_PATIENCE_MS * XR_NS_PER_MS;
	struct shown_call call;

	while ((call = read_shown_call(thread->tid)).is_running && now_ns < deadline_ns) {
		thread->ran_ns = now_ns;
		g_usleep(BLOCK_POLL_US);
		now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	}
	return call;
}

/* Whether the thread's latest system call is the one that its registers show. It could otherwise be
 * rt_sigreturn, which brings back the registers of a call that a handler has rightly interrupted.
 *
 * `seen` is from after we seized the thread. If it was then blocked in this very frame, no handler
 * was waiting to return to the frame, and none has started since: a signal stops a seized thread.
 */
static bool is_returning_from(const struct xr_stopped_thread *thread, const struct shown_call *seen)
{
	return seen->number == thread->cpu->syscall && seen->pc == thread->registers.pc &&
	       seen->sp == thread->registers.sp;
}

/* EINTR has overwritten the first argument of the thread's latest call. The kernel has a copy,
 * which PTRACE_GET_SYSCALL_INFO gives if the stop's siginfo is that of a seccomp stop. So we change
 * the siginfo, which the kernel discards after the stop unless it belongs to a signal.
 *
 * /proc shows the copy only if the thread has a call number, and setting one overwrites the copy.
 */
static bool read_first_argument(const struct xr_stopped_thread *thread, uint64_t *argument)
{
	const siginfo_t stop = { .si_signo = SIGTRAP,
				 .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	struct __ptrace_syscall_info call = { 0 };

	if (thread->signal || ptrace(PTRACE_SETSIGINFO, thread->tid, 0, &stop))
		return false;
	xr_test_point("attach-asking");
	ptrace(PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof(call), &call);
	*argument = call.seccomp.args[0];
	/* A kernel that gave x0 in place of its copy would give the result. */
	return call.op == PTRACE_SYSCALL_INFO_SECCOMP && *argument != thread->registers.regs[0];
}

static bool has_failed_by_stop(const struct xr_stopped_thread *thread)
{
	/* close() has freed its descriptor whatever it returns, and restart_syscall has nothing
	 * left to restart. */
	return (long)thread->registers.regs[0] == -EINTR && thread->cpu->syscall != SYS_close &&
	       thread->cpu->syscall != SYS_restart_syscall;
}

static int rewind_call(struct xr_stopped_thread *thread, uint64_t first_argument)
{
	thread->registers.regs[0] = first_argument;
	thread->registers.pc -= INSTRUCTION_BYTES;
	thread->cpu->call_pc = thread->registers.pc;
	thread->cpu->restart = ERESTARTNOHAND;
	thread->cpu->fails_at_stop = true;
	thread->cpu->kernel_has_forgotten = true;
	return xr_thread_set_registers(thread, &thread->registers);
}

static int resume(struct xr_stopped_thread *thread, enum __ptrace_request how, unsigned timeout_ms)
{
	long signal = thread->signal == SYSCALL_STOP ? 0 : thread->signal;
	uint64_t ran_ns = thread->ran_ns; /* it makes no progress, so its pause goes on */

	thread->signal = 0;
	if (ptrace(how, thread->tid, 0, signal))
		return -errno;

	int result = xr_thread_wait(thread, timeout_ms);

	thread->ran_ns = ran_ns;
	return result;
}

/* Any stop uses up a request to stop, so each step needs its own. */
static int resume_briefly(struct xr_stopped_thread *thread, enum __ptrace_request how,
			  unsigned timeout_ms)
{
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	return resume(thread, how, timeout_ms);
}

/* The thread is at a call that waits. Has it make the call, which ends at once because a stop is
 * pending, and reads the result. */
static int repeat_call(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	const struct user_regs_struct before = thread->registers;
	int error = resume(thread, PTRACE_SYSCALL, timeout_ms);

	if (error || thread->signal != SYSCALL_STOP)
		return error;
	xr_test_point("attach-repeating");
	error = resume_briefly(thread, PTRACE_SYSCALL, timeout_ms);
	if (error)
		return error;

	long result = (long)thread->registers.regs[0];

	xr_test_point("attach-repeated");
	error = resume_briefly(thread, PTRACE_CONT, timeout_ms);
	if (error)
		return error;
	thread->cpu->syscall = (long)thread->registers.regs[NUMBER_REGISTER];
	if (thread->registers.pc == before.pc && xr_is_restart_result(result)) {
		thread->cpu->restart = (int)-result;
		thread->cpu->call_pc = before.pc;
	} else if (thread->registers.pc == before.pc + INSTRUCTION_BYTES &&
		   has_failed_by_stop(thread)) {
		return rewind_call(thread, before.regs[0]);
	}
	return 0;
}

int xr_cpu_stop(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	const struct shown_call seen = wait_for_call(thread);
	int error = xr_thread_interrupt(thread, timeout_ms);
	long number = (long)thread->registers.regs[NUMBER_REGISTER];
	uint64_t argument;

	if (error)
		return error;
	if (ptrace(PTRACE_SETOPTIONS, thread->tid, 0, (long)PTRACE_O_TRACESYSGOOD))
		return -errno;
	thread->cpu->syscall = -1;
	if (is_svc(thread->tid, thread->registers.pc)) {
		if (!thread->signal && wait_kind(number, &thread->registers) != XR_WAIT_NONE)
			error = repeat_call(thread, timeout_ms);
	} else if (is_svc(thread->tid, thread->registers.pc - INSTRUCTION_BYTES)) {
		thread->cpu->syscall = number;
		if (has_failed_by_stop(thread) && is_returning_from(thread, &seen) &&
		    read_first_argument(thread, &argument))
			error = rewind_call(thread, argument);
	}
	if (error)
		return error;
	xr_cpu_save_registers(thread);
	/* The kernel may have rewound this call. Only it knows how the call goes on, or what a
	 * signal does to it, and it would forget both if the thread ran the stub. */
	if (!thread->cpu->restart && is_svc(thread->tid, thread->registers.pc))
		thread->obstacle = "in a system call that we could not restart";
	return 0;
}

enum xr_wait_kind xr_cpu_stopped_wait_kind(const struct xr_stopped_thread *thread)
{
	enum xr_wait_kind kind = wait_kind(thread->cpu->syscall, &thread->registers);

	return kind == XR_WAIT_EVENT || thread->cpu->restart ? kind : XR_WAIT_NONE;
}

/* Does to the call what the kernel would have done before it runs a handler. */
static void prepare_for_handler(struct xr_stopped_thread *thread, uint64_t signal_bit)
{
	const struct xr_cpu_state *cpu = thread->cpu;

	if (cpu->restart == ERESTARTNOINTR ||
	    (cpu->restart == ERESTARTSYS && cpu->restarting_signals & signal_bit))
		return;
	thread->registers.regs[0] = (uint64_t)-EINTR;
	thread->registers.pc += INSTRUCTION_BYTES;
	xr_thread_set_registers(thread, &thread->registers);
}

static bool has_pending_signal(const struct xr_stopped_thread *thread)
{
	uint64_t pending = xr_procfs_status(thread->tid, "SigPnd", 16) |
			   xr_procfs_status(thread->tid, "ShdPnd", 16);

	return thread->signal || pending & ~xr_procfs_status(thread->tid, "SigBlk", 16);
}

/* Follows the thread until it is in its call again, or a signal with a handler comes first.
 *
 * Detaching a stopped thread interrupts the call that it is entering, which epoll_wait would
 * report. So we let such a call go on, and leave the detaching to our thread's end. If that is not
 * next, we follow the thread only while a signal is pending. */
bool xr_cpu_before_release(struct xr_stopped_thread *thread, bool is_last)
{
	const struct xr_cpu_state *cpu = thread->cpu;

	if (!cpu->kernel_has_forgotten || thread->registers.pc != cpu->call_pc)
		return true;
	for (int i = 0; i < RELEASE_SIGNALS; i++) {
		uint64_t bit = thread->signal ? UINT64_C(1) << (thread->signal - 1) : 0;

		if (bit && xr_procfs_status(thread->tid, "SigCgt", 16) & bit) {
			prepare_for_handler(thread, bit);
			break;
		}
		if (cpu->fails_at_stop && !is_last && !has_pending_signal(thread))
			break;
		if (resume(thread, PTRACE_SYSCALL, RELEASE_PATIENCE_MS))
			return false;
		if (thread->signal == SYSCALL_STOP) {
			xr_test_point("attach-followed");
			thread->signal = 0;
			return !cpu->fails_at_stop || !is_last ||
			       ptrace(PTRACE_CONT, thread->tid, 0, 0) != 0;
		}
		if (!thread->signal)
			break; /* the process has been stopped */
	}
	return true;
}
