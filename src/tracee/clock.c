#include "tracee/clock.h"

#include "common/segment.h"
#include "common/ticks.h"
#include "common/units.h"

#include <glib.h>
#include <signal.h>

enum {
	TRIES = 5,
	LEAST_BASELINE_NS = 2000000, /* a reading is good to about 30 ns */
	COST_ROUNDS = 64,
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

void xr_clocks_init(struct xr_clocks *clocks, uint32_t segment_flags)
{
	clocks->segment_flags = segment_flags;
	clocks->event_ps = measure_event_ps(clocks);
	xr_clocks_read(clocks, clocks->first);
}

uint64_t xr_clocks_rate(const struct xr_clocks *clocks)
{
	uint64_t now[XR_CLOCK_NUMBERS];
	uint64_t elapsed_ns;

	if (clocks->segment_flags & XR_SEGMENT_MONOTONIC)
		return XR_NS_PER_S;
	for (;;) {
		xr_clocks_read(clocks, now);
		elapsed_ns = now[XR_CLOCK_MONOTONIC_NS] - clocks->first[XR_CLOCK_MONOTONIC_NS];
		if (elapsed_ns >= LEAST_BASELINE_NS)
			break;
		g_usleep((LEAST_BASELINE_NS - elapsed_ns) / XR_NS_PER_US);
	}
	return (uint64_t)((unsigned __int128)(now[XR_CLOCK_TSC] - clocks->first[XR_CLOCK_TSC]) *
			  XR_NS_PER_S / elapsed_ns);
}

uint64_t xr_clocks_ticks_in(const struct xr_clocks *clocks, uint64_t duration_ns)
{
	if (!duration_ns)
		return 0;

	unsigned __int128 ticks =
		(unsigned __int128)duration_ns * xr_clocks_rate(clocks) / XR_NS_PER_S;

	return ticks > UINT64_MAX ? UINT64_MAX : (uint64_t)ticks;
}
