#include "util/clock_track.h"

#include "common/units.h"

#include <math.h>

struct xr_clock xr_clock_of_note(const struct xr_note *note)
{
	struct xr_clock clock;

	for (uint32_t i = 0; i < XR_CLOCK_NUMBERS; i++)
		clock.readings[i] = xr_note_number(note, i);
	return clock;
}

/* chrony may slew the system's clocks by a twelfth. */
double xr_clock_tolerance_ns(double elapsed_ns)
{
	return XR_NS_PER_MS + elapsed_ns / 10;
}

bool xr_clock_kept_rate(const struct xr_clock *earlier, const struct xr_clock *later,
			double ticks_per_ns)
{
	double elapsed_ns = xr_clock_change(earlier, later, XR_CLOCK_MONOTONIC_NS);

	return fabs(xr_clock_change(earlier, later, XR_CLOCK_TSC) / ticks_per_ns - elapsed_ns) <=
	       xr_clock_tolerance_ns(elapsed_ns);
}

double xr_clock_suspended_ns(const struct xr_clock *earlier, const struct xr_clock *later)
{
	double suspended_ns = xr_clock_change(earlier, later, XR_CLOCK_BOOTTIME_NS) -
			      xr_clock_change(earlier, later, XR_CLOCK_MONOTONIC_NS);

	return suspended_ns > XR_NS_PER_MS ? suspended_ns : 0;
}

static double rate_between(const struct xr_clock *earlier, const struct xr_clock *later)
{
	return xr_clock_change(earlier, later, XR_CLOCK_TSC) /
	       xr_clock_change(earlier, later, XR_CLOCK_MONOTONIC_NS);
}

static bool has_jumped(const struct xr_clock_track *track, const struct xr_clock *now)
{
	if (xr_clock_suspended_ns(&track->last, now) > 0)
		return true;
	if (track->ticks_per_ns == 0)
		return xr_clock_change(&track->last, now, XR_CLOCK_TSC) < 0;
	if (xr_clock_kept_rate(&track->last, now, track->ticks_per_ns))
		return false;

	/* A virtual machine may have moved to a processor with another frequency. */
	double change = rate_between(&track->last, now) / track->ticks_per_ns;

	return !(track->is_inherited && change > 0.5 && change < 2);
}

bool xr_clock_track_add(struct xr_clock_track *track, const struct xr_clock *now)
{
	bool jumped = has_jumped(track, now);

	track->last = *now;
	if (jumped) {
		track->first = *now;
		track->is_inherited = true;
	} else if (xr_clock_change(&track->first, now, XR_CLOCK_MONOTONIC_NS) >=
			   XR_LEAST_BASELINE_NS &&
		   rate_between(&track->first, now) > 0) {
		track->ticks_per_ns = rate_between(&track->first, now);
		track->is_inherited = false;
	}
	return jumped;
}
