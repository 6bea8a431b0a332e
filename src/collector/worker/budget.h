/* budget.h: implements the `budget` option. It chooses functions to mute (switch off), so that
 * tracing slows the program by no more than a given fraction.
 *
 * It looks at windows of some thousands of events, and compares the cost of those events with the
 * time that the threads spent on other things. Allowance that a quiet period leaves unused carries
 * over, up to a limit, so that a brief burst mutes nothing. */
#ifndef XR_COLLECTOR_WORKER_BUDGET_H
#define XR_COLLECTOR_WORKER_BUDGET_H

#include "tracee/clock.h"
#include "tracee/monitor.h"
#include "tracee/patch_state.h"

/* Initialise it to zeroes. */
struct xr_budget {
	double credit_ns;
};

/* If the monitor has counted a whole window, appends the ids to mute and restarts the monitor.
 * Functions that are timed for a trigger are never chosen. */
void xr_budget_weigh(struct xr_budget *budget, const struct xr_patch_state *state,
		     struct xr_monitor *monitor, const struct xr_clocks *clocks, GArray *ids);

#endif
