/* budget.h: decides which functions to mute so that tracing costs no more than its share.
 *
 * It weighs windows of some thousands of events. The cost of their events is set against the time
 * that the threads spent on other things. What a quiet spell leaves unspent carries over, up to a
 * limit, so that a brief burst mutes nothing. */
#ifndef XR_COLLECTOR_WORKER_BUDGET_H
#define XR_COLLECTOR_WORKER_BUDGET_H

#include "tracee/clock.h"
#include "tracee/monitor.h"

/* Start from all zeroes. */
struct xr_budget {
	double credit_ns;
};

/* If the watch holds a whole window: appends the ids to mute, and restarts it. Functions that are
 * timed for a trigger are never chosen. */
void xr_budget_weigh(struct xr_budget *budget, uint64_t budget_ppm, struct xr_monitor *monitor,
		     const struct xr_clocks *clocks, GArray *ids);

#endif
