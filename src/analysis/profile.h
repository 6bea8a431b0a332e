/* profile.h: statistics for each function. Start a profile from all zeroes. */
#ifndef XR_ANALYSIS_PROFILE_H
#define XR_ANALYSIS_PROFILE_H

#include "trace/calls.h"
#include "util/histogram.h"

struct xr_stats {
	const struct xr_function *function;
	uint64_t calls;	   /* entries, so calls that never returned too, but no reopened ones */
	uint64_t total_ns; /* a recursive call is counted once, in its outermost call */
	uint64_t self_ns;
	struct xr_histogram durations; /* of the calls that are not XR_CALL_PARTIAL */
	uint64_t unfinished_calls;
	uint64_t calls_without_entry; /* reopened calls, and stray exits */
};

struct xr_profile {
	struct xr_stats *stats; /* by the function's index; `function` is NULL in unused ones */
	uint32_t count;
	size_t budget;
};

/* One pass over the trace. */
bool xr_profile_read(struct xr_profile *profile, struct xr_trace *trace, GError **error);

/* Or call these from a visitor of your own; `data` is the profile. */
void xr_profile_add_exit(void *data, struct xr_thread *thread, struct xr_call *call);
void xr_profile_add_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call);

void xr_profile_grow(struct xr_profile *profile, uint32_t index);

/* Makes it if need be, which may move the others. */
static inline struct xr_stats *xr_profile_stats(struct xr_profile *profile,
						const struct xr_function *function)
{
	if (G_UNLIKELY(function->index >= profile->count))
		xr_profile_grow(profile, function->index);
	profile->stats[function->index].function = function;
	return &profile->stats[function->index];
}

/* The struct xr_stats that are in use, which stay the profile's. */
GPtrArray *xr_profile_rows(const struct xr_profile *profile);

void xr_profile_fini(struct xr_profile *profile);

#endif
