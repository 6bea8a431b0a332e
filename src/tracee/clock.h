/* clock.h: relates the ticks in a segment's events to the system's clocks. The collector measures
 * the rate, so that the program never has to wait for a calibration. */
#ifndef XR_TRACEE_CLOCK_H
#define XR_TRACEE_CLOCK_H

#include "common/note.h"

#include <time.h>

struct xr_clocks {
	uint32_t segment_flags;
	uint64_t first[XR_CLOCK_NUMBERS];
	uint64_t event_ps; /* what one event costs the program, as measured in this process */
};

uint64_t xr_clock_ns(clockid_t clock);

void xr_clocks_init(struct xr_clocks *clocks, uint32_t segment_flags);

/* The time now, in the segment's ticks. */
uint64_t xr_clocks_ticks(const struct xr_clocks *clocks);

/* All the clocks at one moment, as a clock note has them. */
void xr_clocks_read(const struct xr_clocks *clocks, uint64_t reading[XR_CLOCK_NUMBERS]);

/* Ticks per second, measured since xr_clocks_init(). It sleeps if that was under 2 ms ago. */
uint64_t xr_clocks_rate(const struct xr_clocks *clocks);

/* Converts a duration to ticks, or to UINT64_MAX if they do not fit. */
uint64_t xr_clocks_ticks_in(const struct xr_clocks *clocks, uint64_t duration_ns);

#endif
