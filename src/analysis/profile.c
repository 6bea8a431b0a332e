#include "analysis/profile.h"

void xr_profile_grow(struct xr_profile *profile, uint32_t index)
{
	uint32_t count = index + index / 2 + 1;

	if (profile->count == 0)
		profile->budget = XR_HISTOGRAM_BUDGET;
	profile->stats = g_renew(struct xr_stats, profile->stats, count);
	memset(profile->stats + profile->count, 0,
	       (count - profile->count) * sizeof(*profile->stats));
	profile->count = count;
}

void xr_profile_add_exit(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct xr_profile *profile = data;
	struct xr_stats *stats = xr_profile_stats(profile, call->function);
	uint64_t duration_ns = xr_call_duration_ns(call);

	stats->total_ns += call->flags & XR_CALL_RECURSIVE ? 0 : duration_ns;
	stats->self_ns += call->self_ns;
	if (G_LIKELY(!(call->flags & XR_CALL_PARTIAL))) {
		stats->calls++;
		xr_histogram_add(&stats->durations, duration_ns, &profile->budget);
		return;
	}
	stats->calls += !(call->flags & XR_CALL_REOPENED);
	stats->calls_without_entry += !!(call->flags & XR_CALL_REOPENED);
	stats->unfinished_calls += !!(call->flags & XR_CALL_UNFINISHED);
}

void xr_profile_add_stray_exit(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			       const struct xr_call *call)
{
	xr_profile_stats(data, call->function)->calls_without_entry++;
}

bool xr_profile_read(struct xr_profile *profile, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = xr_profile_add_exit,
							.stray_exit = xr_profile_add_stray_exit };

	return xr_calls_read(trace, &visitor, profile, error);
}

GPtrArray *xr_profile_rows(const struct xr_profile *profile)
{
	GPtrArray *rows = g_ptr_array_new();

	for (uint32_t i = 0; i < profile->count; i++)
		if (profile->stats[i].function)
			g_ptr_array_add(rows, &profile->stats[i]);
	return rows;
}

void xr_profile_fini(struct xr_profile *profile)
{
	for (uint32_t i = 0; i < profile->count; i++)
		xr_histogram_fini(&profile->stats[i].durations);
	g_free(profile->stats);
}
