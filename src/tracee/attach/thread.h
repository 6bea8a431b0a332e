/* thread.h: stops one thread of another process with ptrace, and lets it go again.
 *
 * If the calling thread ends at any moment, the kernel lets the stopped thread go, with any signal
 * that it had stopped for. That is also the only way to let go of one that has not stopped yet. */
#ifndef XR_TRACEE_ATTACH_THREAD_H
#define XR_TRACEE_ATTACH_THREAD_H

#include "tracee/attach/cpu.h"

#include <sys/types.h>

struct xr_stopped_thread {
	pid_t tid;
	int signal;	 /* that it has stopped for, and will get when it is released; or 0 */
	uint64_t ran_ns; /* CLOCK_MONOTONIC: when it was last seen not to have stopped */
	struct user_regs_struct registers; /* at the latest stop */
	const char *obstacle;	  /* a state that we could not restore, in words; or NULL */
	struct xr_cpu_state *cpu; /* whatever else the code for this processor keeps */
};

/* Each function returns 0 or -errno. -ESRCH means that the thread has ended, and -ETIMEDOUT that it
 * has not stopped in time. */

/* Attaches to the thread and stops it, in a way that its system call will not notice.
 * If that succeeds, the caller must release it. */
int xr_thread_stop(struct xr_stopped_thread *thread, pid_t tid, unsigned timeout_ms);

/* For xr_cpu_stop(): the bare stop of a thread that we have seized. */
int xr_thread_interrupt(struct xr_stopped_thread *thread, unsigned timeout_ms);

/* Waits for the next stop, and reads the thread's signal and registers. */
int xr_thread_wait(struct xr_stopped_thread *thread, unsigned timeout_ms);

/* Lets it run until its next stop. */
int xr_thread_continue(struct xr_stopped_thread *thread, unsigned timeout_ms);

/* `is_last` promises that the calling thread ends next. */
void xr_thread_release(struct xr_stopped_thread *thread, bool is_last);

int xr_thread_set_registers(const struct xr_stopped_thread *thread,
			    const struct user_regs_struct *registers);

/* During a call such as ppoll, this is the mask that the thread will have after the call. */
int xr_thread_get_mask(const struct xr_stopped_thread *thread, uint64_t *mask);
int xr_thread_set_mask(const struct xr_stopped_thread *thread, uint64_t mask);

/* Writes to memory that may be read-only. The address and the size are multiples of 8. */
int xr_thread_write_code(const struct xr_stopped_thread *thread, uint64_t address,
			 const uint8_t *code, size_t size);

/* Whether it is inside a restartable sequence, which the kernel must abort before it goes on. */
bool xr_thread_is_in_rseq(const struct xr_stopped_thread *thread, int memory_fd);

#endif
