#include "collector/worker/budget.h"

#include "common/units.h"

enum {
	WINDOW_EVENTS = 8192,
	/* The rest of the budget goes on patching, and on the events that come before we react. */
	EVENTS_PERCENT = 50,
	CARRY_MS = 50, /* the allowance of this much time can be saved up */
	/* A function that takes less than this fraction of the allowance is never muted. One that
	 * is long, or rare, cannot take more: it has few events for the time that passes. */
	LEAST_SHARE = 100,
	LEAST_EVENTS = 32,
};

static bool is_muted(const GArray *muted, uint32_t id)
{
	return muted->len && bsearch(&id, muted->data, muted->len, sizeof(id), xr_compare_ids);
}

void xr_budget_weigh(struct xr_budget *budget, const struct xr_patch_state *state,
		     struct xr_monitor *monitor, const struct xr_clocks *clocks, GArray *ids)
{
	double event_ns = (double)clocks->event_ps / 1000;
	double share = (double)state->filter.budget_ppm / 1e6 * EVENTS_PERCENT / 100;
	uint64_t all_events = 0;
	uint64_t events = 0;

	for (guint i = 0; i < monitor->active->len; i++)
		all_events +=
			xr_monitor_counts(monitor, g_array_index(monitor->active, uint32_t, i))
				->events;
	if (all_events < WINDOW_EVENTS)
		return;

	g_autoptr(GArray) muted = xr_patch_state_muted_ids(state);

	/* A muted function may have events from before it was muted. They took time, but muting it
	 * again would not help. */
	for (guint i = 0; i < monitor->active->len; i++) {
		uint32_t id = g_array_index(monitor->active, uint32_t, i);

		events += is_muted(muted, id) ? 0 : xr_monitor_counts(monitor, id)->events;
	}

	/* Threads that mostly sleep must not add up to more time than the processors have. */
	uint64_t ticks = MIN(monitor->thread_ticks,
			     (monitor->last_tsc - monitor->first_tsc) * g_get_num_processors());
	double span_ns = (double)ticks * (double)XR_NS_PER_S / (double)xr_clocks_rate(clocks);
	double allowed_ns = share * MAX(span_ns - (double)all_events * event_ns, span_ns / 10);
	double cost_ns = (double)events * event_ns;

	budget->credit_ns =
		MIN(budget->credit_ns + allowed_ns - cost_ns, share * CARRY_MS * XR_NS_PER_MS);
	if (budget->credit_ns < 0) {
		xr_monitor_rank(monitor);
		/* Half, so that the next small change in the program does not mute again. */
		for (guint i = 0; i < monitor->active->len && cost_ns > allowed_ns / 2; i++) {
			uint32_t id = g_array_index(monitor->active, uint32_t, i);
			const struct xr_function_counts *counts = xr_monitor_counts(monitor, id);
			double own_ns = (double)counts->events * event_ns;

			if (own_ns < allowed_ns / LEAST_SHARE || counts->events < LEAST_EVENTS)
				break;
			if (counts->limit_ticks || is_muted(muted, id))
				continue;
			g_array_append_val(ids, id);
			cost_ns -= own_ns;
		}
		budget->credit_ns = 0;
	}
	xr_monitor_restart(monitor);
}
