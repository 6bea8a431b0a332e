/* ticks.h: the processor's time stamp counter. */
#ifndef XR_COMMON_TICKS_H
#define XR_COMMON_TICKS_H

#include <stdint.h>

/* The counters of two CPUs can differ a little. A larger step back is a jump of the counter, as
 * when it restarts after a suspend. */
#define XR_TSC_SKEW_TICKS (UINT64_C(1) << 21)

static inline uint64_t xr_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

#endif
