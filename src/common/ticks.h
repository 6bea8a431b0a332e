/* ticks.h: the processor's time stamp counter. */
#ifndef XR_COMMON_TICKS_H
#define XR_COMMON_TICKS_H

#include <stdint.h>

static inline uint64_t xr_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

#endif
