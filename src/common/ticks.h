/* ticks.h: the processor's time stamp counter, which xr_tsc() reads. */
#ifndef XR_COMMON_TICKS_H
#define XR_COMMON_TICKS_H

#include "common/cpu.h"

#include <stdint.h>

/* The counters of two CPUs can differ a little. A larger step back is a jump of the counter, as
 * when it restarts after a suspend. */
#define XR_TSC_SKEW_TICKS (UINT64_C(1) << 21)

#endif
