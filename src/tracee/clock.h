/* clock.h: relates the ticks in a segment's events to the system's clocks. The collector measures
 * the rate, so that the program never has to wait for a calibration. It also notices
 * when the counter jumps, and keeps the readings on both sides for the readers of the trace. */
#ifndef XR_TRACEE_CLOCK_H
#define XR_TRACEE_CLOCK_H

#include "util/clock_track.h"

#include <time.h>

enum {
	XR_KEPT_JUMPS = 32,
};

/* The counter jumped, or the machine was suspended, between these readings. */
struct xr_clock_jump {
	struct xr_clock before;
	struct xr_clock after;
};

struct xr_clocks {
	uint32_t segment_flags;
	struct xr_clock_track track;
	uint64_t ticks_per_second; /* up to the first jump; 0 before the first check */
	uint64_t jump_count;
	struct xr_clock_jump jumps[XR_KEPT_JUMPS]; /* the latest, by their number modulo the size */
	uint64_t event_ps;   /* what one event costs the program, as measured in this process */
	uint64_t step_ticks; /* by how much the clock advances at once; 0 if unknown */
};

uint64_t xr_clock_ns(clockid_t clock);

void xr_clocks_init(struct xr_clocks *clocks, uint32_t segment_flags);

/* The time now, in the segment's ticks. */
uint64_t xr_clocks_ticks(const struct xr_clocks *clocks);

/* All the clocks at one moment, as a clock note has them. */
void xr_clocks_read(const struct xr_clocks *clocks, uint64_t reading[XR_CLOCK_NUMBERS]);

/* Reads the clocks into clocks->track.last, and records any jump since the last check. The more
 * often it is called, the better a jump is placed. It sleeps if xr_clocks_init() was under 2 ms
 * ago. */
void xr_clocks_check(struct xr_clocks *clocks);

/* Whether the time between these ticks is wrong, because of a jump that has been noticed. */
bool xr_clocks_jumped_during(const struct xr_clocks *clocks, uint64_t start_tsc, uint64_t end_tsc);

/* Ticks per second. Before the first check it may sleep, as that does. */
uint64_t xr_clocks_rate(const struct xr_clocks *clocks);

/* Converts a duration to ticks, or to UINT64_MAX if they do not fit. */
uint64_t xr_clocks_ticks_in(const struct xr_clocks *clocks, uint64_t duration_ns);

#endif
