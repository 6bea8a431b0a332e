#include "tracee/attach/thread.h"

#include "common/test_point.h"
#include "common/units.h"
#include "tracee/clock.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <linux/rseq.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	POLL_US = 50
};

static int result_of(long result)
{
	return result < 0 ? -errno : 0;
}

/* WNOWAIT, because consuming a stop clears its signal, which would be lost if we were killed. */
int xr_thread_wait(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + timeout_ms * XR_NS_PER_MS;
	struct iovec registers = { &thread->registers, sizeof(thread->registers) };
	siginfo_t info = { 0 };

	for (;;) {
		uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);

		if (waitid(P_PID, (id_t)thread->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
			return -ESRCH;
		if (info.si_pid)
			break;
		thread->ran_ns = now_ns;
		if (now_ns > deadline_ns)
			return -ETIMEDOUT;
		g_usleep(POLL_US);
	}
	if (info.si_code != CLD_TRAPPED) {
		/* An exec in another thread waits until we have reaped this one. */
		waitpid(thread->tid, NULL, WNOHANG | __WALL);
		return -ESRCH;
	}
	thread->signal = info.si_status >> 8 ? 0 : info.si_status;
	return result_of(ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &registers));
}

int xr_thread_stop(struct xr_stopped_thread *thread, pid_t tid, unsigned timeout_ms)
{
	*thread = (struct xr_stopped_thread){ .tid = tid, .ran_ns = xr_clock_ns(CLOCK_MONOTONIC) };
	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return -errno;
	xr_test_point("attach-seized");
	thread->cpu = g_malloc0(xr_cpu_state_bytes);

	int result = xr_cpu_stop(thread, timeout_ms);

	if (result)
		g_clear_pointer(&thread->cpu, g_free);
	return result;
}

int xr_thread_interrupt(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	xr_test_point("attach-interrupting");
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);

	int result = xr_thread_wait(thread, timeout_ms);

	xr_test_point("attach-interrupted");
	return result;
}

int xr_thread_continue(struct xr_stopped_thread *thread, unsigned timeout_ms)
{
	if (ptrace(PTRACE_CONT, thread->tid, 0, 0))
		return -errno;
	xr_test_point("attach-running");
	return xr_thread_wait(thread, timeout_ms);
}

void xr_thread_release(struct xr_stopped_thread *thread, bool is_last)
{
	if (xr_cpu_before_release(thread, is_last))
		ptrace(PTRACE_DETACH, thread->tid, 0, (long)thread->signal);
	g_clear_pointer(&thread->cpu, g_free);
}

int xr_thread_set_registers(const struct xr_stopped_thread *thread,
			    const struct user_regs_struct *registers)
{
	struct iovec bytes = { (void *)registers, sizeof(*registers) };

	return result_of(ptrace(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, &bytes));
}

int xr_thread_get_mask(const struct xr_stopped_thread *thread, uint64_t *mask)
{
	return result_of(ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(*mask), mask));
}

int xr_thread_set_mask(const struct xr_stopped_thread *thread, uint64_t mask)
{
	return result_of(ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask));
}

int xr_thread_write_code(const struct xr_stopped_thread *thread, uint64_t address,
			 const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word;

		memcpy(&word, code + at, sizeof(word));
		if (ptrace(PTRACE_POKETEXT, thread->tid, address + at, word))
			return -errno;
	}
	return 0;
}

bool xr_thread_is_in_rseq(const struct xr_stopped_thread *thread, int memory_fd)
{
	struct __ptrace_rseq_configuration area = { 0 };
	struct rseq_cs sequence;
	uint64_t address;

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof(area), &area);
	return area.rseq_abi_pointer &&
	       pread(memory_fd, &address, sizeof(address),
		     (off_t)(area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs))) > 0 &&
	       pread(memory_fd, &sequence, sizeof(sequence), (off_t)address) > 0 &&
	       xr_cpu_pc(&thread->registers) - sequence.start_ip < sequence.post_commit_offset;
}
