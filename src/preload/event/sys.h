/* sys.h: raw system calls for the code that records events. That code runs inside malloc, in signal
 * handlers, on tiny stacks and while the program has values in every vector register. It cannot
 * call libc, because the program may have replaced or instrumented any function there. Each call
 * returns its result or -errno, and leaves errno alone. */
#ifndef XR_PRELOAD_EVENT_SYS_H
#define XR_PRELOAD_EVENT_SYS_H

#include "common/cpu.h"
#include "common/units.h"
#include "preload/event/cpu.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>

#define XR_EXPORT __attribute__((visibility("default")))

#define xr_sys_pad(name, a, b, c, d, e, f, ...)                                                    \
	xr_syscall6(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define xr_sys(name, ...) xr_sys_pad(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline uint64_t xr_sys_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	xr_sys(clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * XR_NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline void xr_sys_wait(_Atomic uint32_t *word, uint32_t expected, long timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * (long)XR_NS_PER_MS };

	xr_sys(futex, word, FUTEX_WAIT, expected, &timeout);
}

static inline void xr_sys_wake(_Atomic uint32_t *word)
{
	xr_sys(futex, word, FUTEX_WAKE, INT_MAX);
}

#define XR_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Never blocks SIGBUS, by which the library learns that the segment was truncated. Returns the mask
 * to restore. */
static inline uint64_t xr_sys_block_signals_but(uint64_t spared)
{
	uint64_t blocked = ~(spared | XR_SIGNAL_BIT(SIGBUS));
	uint64_t old = 0;

	xr_sys(rt_sigprocmask, SIG_BLOCK, &blocked, &old, sizeof(old));
	return old;
}

static inline uint64_t xr_sys_block_signals(void)
{
	return xr_sys_block_signals_but(0);
}

static inline void xr_sys_restore_signals(uint64_t mask)
{
	xr_sys(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}

#endif
