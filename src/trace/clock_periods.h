/* clock_periods.h: divides the life of a process into periods in which the time stamp counter ran
 * evenly, using all the clock notes of its trace. Each period maps the counter's values to
 * corrected ticks, which have one rate throughout and, like CLOCK_MONOTONIC, stand still during a
 * suspend. Only clock_filter.c uses this. */
#ifndef XR_TRACE_CLOCK_PERIODS_H
#define XR_TRACE_CLOCK_PERIODS_H

#include "trace/series.h"
#include "util/clock_track.h"

/* A period begins with a jump, somewhere between two readings of the clocks. */
struct xr_clock_period {
	struct xr_clock first; /* the reading after that jump */
	uint64_t first_ticks;  /* the same moment, corrected */
	double scale;	       /* corrected ticks to a tick; exactly 1 unless the rate changed */

	/* The counter's values in the period lie between these. The ranges of periods can overlap.
	 */
	uint64_t lowest_tsc;
	uint64_t highest_tsc;

	/* About the jump. A step is the change of the counter between two events of a thread. */
	bool went_back;
	bool is_vague;	     /* it is smaller than the time between the readings, so any step
			      * from lowest_tsc to the previous period's highest_tsc may hold it */
	uint64_t least_step; /* if that step is at least this long */
};

/* Returns an array of struct xr_clock_period, with at least one. Adds a sentence about each jump to
 * `warnings`, for g_free(). */
GArray *xr_clock_periods_read(const struct xr_series *series, GPtrArray *warnings);

uint64_t xr_clock_period_ticks(const struct xr_clock_period *period, uint64_t tsc);

/* The highest value that the counter can have in an event that is written after this reading and
 * before the next. */
uint64_t xr_clock_horizon(const struct xr_clock *reading, double ticks_per_ns);

#endif
