/* clock_track.h: follows successive readings of the time stamp counter and the system's clocks,
 * measures the counter's rate, and finds where the two part company. After a suspend, or the
 * migration of a virtual machine, the counter may have jumped, restarted or changed its rate. The
 * collector and the readers both use this, so they agree on what a jump is. */
#ifndef XR_UTIL_CLOCK_TRACK_H
#define XR_UTIL_CLOCK_TRACK_H

#include "common/note.h"

enum {
	XR_LEAST_BASELINE_NS =
		2000000, /* to measure a rate over: a reading is good to about 30 ns */
};

/* The time stamp counter and the system's clocks, read at one moment. */
struct xr_clock {
	uint64_t readings[XR_CLOCK_NUMBERS];
};

struct xr_clock_track {
	struct xr_clock first; /* since the last jump */
	struct xr_clock last;
	double ticks_per_ns; /* 0 while unknown */
	bool is_inherited;   /* that rate is from before the last jump */
};

/* The readings in a clock note. */
struct xr_clock xr_clock_of_note(const struct xr_note *note);

/* Takes the next reading. Returns whether the counter jumped, or the machine was suspended, since
 * the one before. */
bool xr_clock_track_add(struct xr_clock_track *track, const struct xr_clock *now);

/* How far one of the clocks, such as XR_CLOCK_TSC, moved between two readings. */
static inline double xr_clock_change(const struct xr_clock *earlier, const struct xr_clock *later,
				     unsigned which)
{
	return (double)(int64_t)(later->readings[which] - earlier->readings[which]);
}

/* How far the counter and CLOCK_MONOTONIC can drift apart in this time, without a jump. */
double xr_clock_tolerance_ns(double elapsed_ns);

/* Whether the counter kept to this rate between two readings. */
bool xr_clock_kept_rate(const struct xr_clock *earlier, const struct xr_clock *later,
			double ticks_per_ns);

/* How long the machine was suspended between two readings; 0 if it was not. */
double xr_clock_suspended_ns(const struct xr_clock *earlier, const struct xr_clock *later);

#endif
