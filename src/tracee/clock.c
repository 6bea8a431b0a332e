#include "tracee/clock.h"

#include "common/segment.h"
#include "common/ticks.h"
#include "common/units.h"

#include <glib.h>
#include <signal.h>

enum {
	TRIES = 5,
	COST_ROUNDS = 64,
	STEP_CHANGES = 64,
	MOST_STEP_ROUNDS = 1 << 18, /* a few milliseconds, for a clock that counts timer ticks */
};

uint64_t xr_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * XR_NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t xr_clocks_ticks(const struct xr_clocks *clocks)
{
	return clocks->segment_flags & XR_SEGMENT_MONOTONIC ? xr_clock_ns(CLOCK_MONOTONIC)
							    : xr_tsc();
}

void xr_clocks_read(const struct xr_clocks *clocks, uint64_t reading[XR_CLOCK_NUMBERS])
{
	uint64_t narrowest = UINT64_MAX;

	/* Keep the try that took the least time. */
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = xr_clocks_ticks(clocks);
		uint64_t boottime_ns = xr_clock_ns(CLOCK_BOOTTIME);
		uint64_t monotonic_ns = xr_clock_ns(CLOCK_MONOTONIC);
		uint64_t realtime_ns = xr_clock_ns(CLOCK_REALTIME);
		uint64_t width = xr_clocks_ticks(clocks) - before;

		if (width > narrowest)
			continue;
		narrowest = width;
		reading[XR_CLOCK_TSC] = clocks->segment_flags & XR_SEGMENT_MONOTONIC
						? monotonic_ns
						: before + width / 2;
		reading[XR_CLOCK_MONOTONIC_NS] = monotonic_ns;
		reading[XR_CLOCK_BOOTTIME_NS] = boottime_ns;
		reading[XR_CLOCK_REALTIME_NS] = realtime_ns;
	}
}

/* Reading the clock is most of an event's cost. The rest, with the cache and branch misses that
 * it causes in a real program, comes to about half as much again. */
static uint64_t measure_event_ps(const struct xr_clocks *clocks)
{
	uint64_t best_ns = UINT64_MAX;
	sigset_t mask;

	for (int i = 0; i < TRIES; i++) {
		uint64_t start_ns = xr_clock_ns(CLOCK_MONOTONIC);

		for (int round = 0; round < COST_ROUNDS; round++) {
			volatile uint64_t ticks = xr_clocks_ticks(clocks);

			(void)ticks;
			if (clocks->segment_flags & XR_SEGMENT_NO_RSEQ) {
				sigprocmask(SIG_BLOCK, NULL, &mask);
				sigprocmask(SIG_SETMASK, &mask, NULL);
			}
		}

		uint64_t spent_ns = xr_clock_ns(CLOCK_MONOTONIC) - start_ns;

		best_ns = MIN(best_ns, spent_ns);
	}
	return MAX(best_ns * 1500 / COST_ROUNDS, 1);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* If two readings in a row are ever equal, we read faster than the clock steps, and its least
 * change is one step. Otherwise each change is a multiple of the step. The delays vary, so that the
 * time of one round does not pass for a step. */
static uint64_t measure_step_ticks(const struct xr_clocks *clocks)
{
	uint64_t last = xr_clocks_ticks(clocks), least = UINT64_MAX, divisor = 0;
	unsigned changes = 0, rounds = 0;

	for (; changes < STEP_CHANGES && rounds < MOST_STEP_ROUNDS; rounds++) {
		for (volatile unsigned delay = rounds % 7; delay; delay--)
			;

		uint64_t now = xr_clocks_ticks(clocks);

		if (now > last) {
			changes++;
			least = MIN(least, now - last);
			divisor = divisor == 1 ? 1 : greatest_common_divisor(now - last, divisor);
		}
		last = now;
	}
	return changes && changes < rounds ? least : divisor;
}

void xr_clocks_init(struct xr_clocks *clocks, uint32_t segment_flags)
{
	*clocks = (struct xr_clocks){ .segment_flags = segment_flags };
	clocks->event_ps = measure_event_ps(clocks);
	clocks->step_ticks = measure_step_ticks(clocks);
	xr_clocks_read(clocks, clocks->track.first.readings);
	clocks->track.last = clocks->track.first;
	if (segment_flags & XR_SEGMENT_MONOTONIC)
		clocks->track.ticks_per_ns = 1;
}

static void take_reading(struct xr_clocks *clocks)
{
	struct xr_clock_jump jump = { .before = clocks->track.last };

	xr_clocks_read(clocks, jump.after.readings);
	if (xr_clock_track_add(&clocks->track, &jump.after))
		clocks->jumps[clocks->jump_count++ % XR_KEPT_JUMPS] = jump;
	if (!clocks->jump_count || !clocks->ticks_per_second)
		clocks->ticks_per_second =
			(uint64_t)(clocks->track.ticks_per_ns * XR_NS_PER_S + 0.5);
}

void xr_clocks_check(struct xr_clocks *clocks)
{
	const struct xr_clock_track *track = &clocks->track;

	for (take_reading(clocks); !clocks->ticks_per_second; take_reading(clocks)) {
		double elapsed_ns =
			xr_clock_change(&track->first, &track->last, XR_CLOCK_MONOTONIC_NS);

		if (elapsed_ns >= XR_LEAST_BASELINE_NS)
			break; /* the counter stands still */
		g_usleep((gulong)(XR_LEAST_BASELINE_NS - elapsed_ns) / XR_NS_PER_US + 1);
	}
}

uint64_t xr_clocks_rate(const struct xr_clocks *clocks)
{
	if (clocks->ticks_per_second)
		return clocks->ticks_per_second;

	struct xr_clocks measured = *clocks;

	xr_clocks_check(&measured);
	return measured.ticks_per_second;
}

bool xr_clocks_jumped_during(const struct xr_clocks *clocks, uint64_t start_tsc, uint64_t end_tsc)
{
	for (uint64_t i = 0; i < MIN(clocks->jump_count, XR_KEPT_JUMPS); i++) {
		const struct xr_clock *before = &clocks->jumps[i].before,
				      *after = &clocks->jumps[i].after;
		double jump_ticks = xr_clock_change(before, after, XR_CLOCK_TSC) -
				    xr_clock_change(before, after, XR_CLOCK_MONOTONIC_NS) *
					    clocks->track.ticks_per_ns;

		if (!xr_clock_kept_rate(before, after, clocks->track.ticks_per_ns) &&
		    jump_ticks > 0 && start_tsc < after->readings[XR_CLOCK_TSC] &&
		    end_tsc > before->readings[XR_CLOCK_TSC] &&
		    (double)(end_tsc - start_tsc) > jump_ticks / 2)
			return true;
	}
	return end_tsc < start_tsc;
}

uint64_t xr_clocks_ticks_in(const struct xr_clocks *clocks, uint64_t duration_ns)
{
	if (!duration_ns)
		return 0;

	unsigned __int128 ticks =
		(unsigned __int128)duration_ns * xr_clocks_rate(clocks) / XR_NS_PER_S;

	return ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)ticks;
}
