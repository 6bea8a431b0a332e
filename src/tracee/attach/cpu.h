/* cpu.h: the part of attaching that depends on the processor: registers, system call numbers, and
 * the stub, which is the machine code that a thread of the process runs to load the library.
 *
 * The stub needs no help once it has started. It blocks signals, saves errno and, on x86-64, the
 * vector registers, moves to a stack of its own, takes the dynamic linker's lock, and calls dlopen
 * and the library's XR_ATTACH_FUNCTION. It undoes all of that, and sends its own thread
 * `done_signal`, which the process ignores. A tracer sees a stop there, reads the result and
 * restores the registers. If there is no tracer any more, the stub restores them itself. */
#ifndef XR_TRACEE_ATTACH_CPU_H
#define XR_TRACEE_ATTACH_CPU_H

/* Offsets in struct xr_stub_call, for the stub. */
#define XR_CALL_ERRNO_LOCATION 0
#define XR_CALL_TIMEDLOCK 8
#define XR_CALL_UNLOCK 16
#define XR_CALL_DLOPEN 24
#define XR_CALL_DLSYM 32
#define XR_CALL_DLERROR 40
#define XR_CALL_DLERROR_OFFSET 48
#define XR_CALL_LOADER_LOCK 56
#define XR_CALL_DEADLINE 64
#define XR_CALL_LIBRARY 80
#define XR_CALL_FUNCTION 88
#define XR_CALL_ARGUMENTS 96
#define XR_CALL_ALL_SIGNALS 136
#define XR_CALL_DONE_SIGNAL 144
#define XR_CALL_DONE_MASK 152
#define XR_CALL_OLD_MASK 160
#define XR_CALL_ERROR 168
#define XR_CALL_MESSAGE 176
#define XR_CALL_BYTES 184

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>
#include <time.h>

struct xr_stopped_thread;

/* The kernel's results for a call that it will restart. Only a tracer sees them. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static inline bool xr_is_restart_result(long result)
{
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
	       result == -ERESTART_RESTARTBLOCK;
}

/* The addresses in the process that the stub uses. */
struct xr_stub_imports {
	uint64_t errno_location;
	uint64_t timedlock; /* pthread_mutex_timedlock */
	uint64_t unlock;
	uint64_t dlopen;
	uint64_t dlsym;
	uint64_t dlerror;
	uint64_t dlerror_offset; /* from a thread's errno to its pending dlerror() message */
	uint64_t loader_lock;
};

/* The stub's inputs and results. The tracer writes it on the thread's stack. */
struct xr_stub_call {
	struct xr_stub_imports imports;
	struct timespec deadline; /* for getting the loader's lock */
	uint64_t library;	  /* the addresses of two strings */
	uint64_t function;
	uint64_t arguments[5];
	uint64_t all_signals;
	uint64_t done_signal;
	uint64_t done_mask; /* holds just that signal */
	uint64_t old_mask;
	int64_t error;	  /* an errno, if the stub got no stack or no lock */
	uint64_t message; /* otherwise 0, or the address of a string that says what failed */
};
_Static_assert(offsetof(struct xr_stub_call, imports.loader_lock) == XR_CALL_LOADER_LOCK &&
		       offsetof(struct xr_stub_call, arguments) == XR_CALL_ARGUMENTS &&
		       offsetof(struct xr_stub_call, error) == XR_CALL_ERROR &&
		       sizeof(struct xr_stub_call) == XR_CALL_BYTES,
	       "the stub's offsets");

extern const uint8_t xr_stub_code[];
extern const uint32_t xr_stub_bytes; /* a multiple of 8 */

/* The stub's frame is a struct xr_stub_call, followed by what it needs to resume the thread. */
extern const size_t xr_stub_frame_bytes;

/* Fills in the rest of `frame`, so that the stub resumes the thread as it has stopped. */
void xr_cpu_fill_frame(void *frame, const struct xr_stopped_thread *thread);

/* Changes the registers to run the stub at `code`, with its frame at `frame`. */
void xr_cpu_enter_stub(struct user_regs_struct *registers, uint64_t code, uint64_t frame);

/* Gives a thread that has stopped at the stub's end the registers that it had before. */
void xr_cpu_leave_stub(struct xr_stopped_thread *thread, const struct user_regs_struct *original,
		       int memory_fd, uint64_t frame);

uint64_t xr_cpu_pc(const struct user_regs_struct *registers);

/* The stack is unused below this address. */
uint64_t xr_cpu_free_stack(const struct user_regs_struct *registers);

/* Whether a thread's status file in /proc shows a shadow stack, with which the stub cannot run. */
bool xr_cpu_shows_shadow_stack(const char *status);

/* The size of a stopped thread's struct xr_cpu_state, which starts as zeros. It can be 0. */
extern const size_t xr_cpu_state_bytes;

/* Stops a thread that we have seized. A few calls, such as epoll_wait, fail with EINTR at any stop.
 * This has them restart unless a signal handler runs, or it cannot be sure which call has failed.
 * Returns 0 or -errno, as in thread.h. */
int xr_cpu_stop(struct xr_stopped_thread *thread, unsigned timeout_ms);

/* Sees to it that a signal which has come during the stop interrupts the thread's system call.
 * Returns false if the thread runs already, and only the end of our own thread can detach it. */
bool xr_cpu_before_release(struct xr_stopped_thread *thread, bool is_last);

enum xr_wait_kind {
	XR_WAIT_NONE,  /* not a wait, or one that a stop would cut short */
	XR_WAIT_EVENT, /* for a descriptor, a child or a signal: no allocator does that */
	XR_WAIT_READ,  /* an allocator may read a file, but does not block there */
	XR_WAIT_COND,  /* for a condition variable, a semaphore or a thread */
	XR_WAIT_OTHER, /* for a lock or a time, as a contended allocator does */
};

/* What a system call waits for, given its number and its first four arguments. */
enum xr_wait_kind xr_cpu_wait_kind(long number, const uint64_t arguments[4]);

/* The same for a stopped thread. Unless it is XR_WAIT_EVENT, the call must have blocked: malloc and
 * fork hold the allocator's locks during futex calls and reads that return at once. */
enum xr_wait_kind xr_cpu_stopped_wait_kind(const struct xr_stopped_thread *thread);

/* The system calls that the stub, dlopen and the library make. The last has a NULL name. */
struct xr_syscall {
	const char *name;
	uint32_t number;
};
#define XR_SYSCALL(name)                                                                           \
	{                                                                                          \
#name, SYS_##name                                                                  \
	}
extern const struct xr_syscall xr_attach_syscalls[];

/* This processor, as a seccomp filter and an ELF header name it. */
extern const uint32_t xr_cpu_audit_arch;
extern const uint16_t xr_cpu_elf_machine;

#endif
#endif
