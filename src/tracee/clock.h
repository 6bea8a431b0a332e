/* clock.h: relates a segment's ticks to the system's clocks. The collector measures the rate, so
 * that the program never has to wait for a calibration. */
#ifndef XR_TRACEE_CLOCK_H
#define XR_TRACEE_CLOCK_H

#include "common/note.h"

#include <time.h>

struct xr_clocks {
	uint32_t segment_flags;
	uint64_t first[XR_CLOCK_NUMBERS];
	uint64_t event_ps; /* what one event costs the program, by a measurement here */
};

uint64_t xr_clock_ns(clockid_t clock);

void xr_clocks_init(struct xr_clocks *clocks, uint32_t segment_flags);

uint64_t xr_clocks_ticks(const struct xr_clocks *clocks);

/* All the clocks at one moment, as a clock note has them. */
void xr_clocks_read(const struct xr_clocks *clocks, uint64_t reading[XR_CLOCK_NUMBERS]);

/* Over the time since xr_clocks_init(). It sleeps if that is under 2 ms. */
uint64_t xr_clocks_rate(const struct xr_clocks *clocks);

/* Saturates. */
uint64_t xr_clocks_ticks_in(const struct xr_clocks *clocks, uint64_t duration_ns);

#endif
