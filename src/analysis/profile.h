/* profile.h: a flat profile, which is each function's call count, total time, self time and
 * distribution of call durations. Start a struct xr_profile from all zeroes.
 *
 * A function's percentiles are exact unless it has more timed calls than a limit. That is a power
 * of two which follows from the functions' counts alone, and so not from the order of the calls. */
#ifndef XR_ANALYSIS_PROFILE_H
#define XR_ANALYSIS_PROFILE_H

#include "trace/calls.h"
#include "trace/schedule.h"
#include "util/histogram.h"

/* A figure that functions are sorted or compared by. The percentiles and the maximum are of one
 * call's duration. */
enum xr_metric {
	XR_METRIC_SELF,
	XR_METRIC_TOTAL,
	XR_METRIC_CPU, /* like the last two, it includes callees */
	XR_METRIC_CALLS,
	XR_METRIC_P50,
	XR_METRIC_P99,
	XR_METRIC_MAX,
	XR_METRIC_BLOCKED,
	XR_METRIC_PREEMPTED,
};

struct xr_stats {
	const struct xr_function *function;
	uint64_t calls;	   /* whose entry was seen, whether or not they returned */
	uint64_t total_ns; /* a recursive call is counted once, in its outermost call */
	uint64_t self_ns;
	struct xr_histogram durations; /* of the calls that are not XR_CALL_PARTIAL */
	uint64_t unfinished_calls;
	uint64_t calls_without_entry;	/* reopened calls, and stray exits */
	struct xr_stats_states *states; /* private; NULL if the whole time is of an unknown kind */
};

enum {
	XR_PROFILE_LIMITS = 13, /* from 256 up to XR_HISTOGRAM_BUDGET */
};

struct xr_profile {
	struct xr_stats *stats; /* by the function's index; `function` is NULL in unused ones */
	uint32_t count;

	/* Private. */
	uint32_t exceeding[XR_PROFILE_LIMITS]; /* how many functions have more timed calls than each
						*/
	unsigned halvings;		       /* of the limit so far */
};

/* Fills the profile in one pass over the trace. */
bool xr_profile_read(struct xr_profile *profile, struct xr_trace *trace, GError **error);

/* To fill it during a pass of your own, call these from the visitor; `data` is the profile. */
void xr_profile_add_exit(void *data, struct xr_thread *thread, struct xr_call *call);
void xr_profile_add_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call);

/* For a visitor whose data starts with a struct xr_profile. */
void xr_profile_join(void *data, void *forked, const struct xr_trace *trace);
void xr_profile_reset(void *data);

/* The slow path of xr_profile_stats(). */
void xr_profile_grow(struct xr_profile *profile, uint32_t index);

/* Returns the function's statistics. Adding a function may move those of the others. */
static inline struct xr_stats *xr_profile_stats(struct xr_profile *profile,
						const struct xr_function *function)
{
	if (G_UNLIKELY(function->index >= profile->count))
		xr_profile_grow(profile, function->index);
	profile->stats[function->index].function = function;
	return &profile->stats[function->index];
}

void xr_profile_add_duration(struct xr_profile *profile, struct xr_stats *stats,
			     uint64_t duration_ns);

/* The same, for the common case that needs no memory. Returns the statistics of the function with
 * that index, or NULL if it has done nothing. */
static inline struct xr_stats *xr_profile_try_add_duration(struct xr_profile *profile,
							   uint32_t index, uint64_t duration_ns)
{
	return G_LIKELY(index < profile->count &&
			xr_histogram_try_add(&profile->stats[index].durations, duration_ns))
		       ? &profile->stats[index]
		       : NULL;
}

/* Returns a new array that points to the struct xr_stats of each function that was called. */
GPtrArray *xr_profile_rows(const struct xr_profile *profile);

/* Appends the struct xr_function of each function that is called very often and returns quickly,
 * the most called first. Tracing slows these down the most. */
void xr_profile_find_hot_short(const struct xr_profile *profile, GPtrArray *functions);

void xr_profile_fini(struct xr_profile *profile);

/* Splits total_ns, but for the time that fibers were suspended. */
struct xr_time_split xr_stats_split(const struct xr_stats *stats);

uint64_t xr_stats_value(struct xr_stats *stats, enum xr_metric metric);

/* These take an array from xr_profile_rows(). Both sorts are stable; the largest comes first. */
uint64_t xr_stats_sum(const GPtrArray *rows, enum xr_metric metric);
void xr_stats_sort(GPtrArray *rows, enum xr_metric metric);
void xr_stats_sort_by_name(GPtrArray *rows);

/* Whether the state of the threads is known for 99% of the rows' time. */
bool xr_stats_know_cpu_time(const GPtrArray *rows);

/* Estimates the share, from 0 to 1, of the threads' time that went into recording events. Call it
 * after a pass. It covers all calls, selected or not, and is 0 if the trace does not say. */
double xr_tracer_share(const struct xr_trace *trace);

#endif
