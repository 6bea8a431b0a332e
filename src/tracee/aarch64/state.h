/* state.h: what we must know of a stopped AArch64 thread besides its general registers. */
#ifndef XR_TRACEE_AARCH64_STATE_H
#define XR_TRACEE_AARCH64_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#define XR_SVC_INSTRUCTION 0xd4000001U

struct xr_stopped_thread;

struct xr_cpu_state {
	long syscall; /* that the thread is at, or has just returned from; or -1 */
	/* If the stop has interrupted that call: ERESTARTSYS or its like, and the call's address.
	 */
	int restart;
	uint64_t call_pc;
	bool fails_at_stop;	     /* with EINTR, as epoll_wait does */
	bool kernel_has_forgotten;   /* it takes the thread for one that has yet to make the call */
	uint64_t restarting_signals; /* those with SA_RESTART, once the stub has run */

	bool has_key_rights;
	uint64_t key_rights; /* POR_EL0: what each protection key permits */
	struct user_fpsimd_struct fpsimd;
	/* NT_ARM_SVE, if the thread has state there. This holds vectors of up to 512 bits, and so
	 * does a signal frame of the usual size. */
	uint32_t sve_bytes;
	_Alignas(16) uint8_t sve[2304];
};

/* Returns false if the thread has ended, or the kernel or the processor lacks those registers. */
bool xr_cpu_get_regset(pid_t tid, int set, void *data, size_t size);
void xr_cpu_set_regset(pid_t tid, int set, const void *data, size_t size);

/* Reads the other registers into thread->cpu, or sets thread->obstacle. */
void xr_cpu_save_registers(struct xr_stopped_thread *thread);

#endif
