/* compare.h: compares two sets of runs of a program, the sides "before" and "after". For each
 * function it finds how much a metric changed, and whether that is more than the noise between
 * runs. A run is the processes that one command started. Functions are matched by name. */
#ifndef XR_ANALYSIS_COMPARE_H
#define XR_ANALYSIS_COMPARE_H

#include "analysis/profile.h"

#define XR_METRICS XR_METRIC_MAX /* the metrics before this one can be compared */
#define XR_MIN_WEIGHT 0.01	 /* a change worth less of a run's time is ignored */

enum xr_side {
	XR_BEFORE,
	XR_AFTER,
	XR_SIDES,
};

enum xr_verdict {
	XR_SAME,
	XR_WORSE,
	XR_BETTER,
	XR_NOISY,   /* it differs, but no more than runs do */
	XR_UNSURE,  /* it differs, but one run of a side cannot tell by how much runs do */
	XR_PARTIAL, /* the function was muted */
};

struct xr_compared {
	struct xr_function function;	      /* with names of its own */
	GArray *values[XR_SIDES][XR_METRICS]; /* double: one for each run that has a value */
};

/* Start from all zeroes. */
struct xr_comparison {
	GHashTable *functions; /* struct xr_compared, by name */
	unsigned runs[XR_SIDES];
	double traced_ns[XR_SIDES]; /* the median run's */
};

struct xr_change {
	const struct xr_compared *compared;
	double values[XR_SIDES]; /* the median run's; NAN for the percentile of no calls */
	double ratio;		 /* after / before - 1 */
	double noise;		 /* NAN with only one run of a side */
	double weight_ns;	 /* the change in time that a whole run would see from it */
	enum xr_verdict verdict;
};

/* Which functions to judge, and what counts as a change in them. */
struct xr_rule {
	const char *text; /* as the user typed it */
	char *glob;	  /* NULL for every function whose change weighs XR_MIN_WEIGHT */
	int metric;
	double ratio; /* the largest change that is ignored: 0.1 for 10% */
};

static inline bool xr_change_is_real(const struct xr_change *change)
{
	return change->verdict == XR_WORSE || change->verdict == XR_BETTER;
}

/* Adds the runs of one side in one pass over the trace, which may be closed afterwards. */
bool xr_comparison_read(struct xr_comparison *comparison, enum xr_side side, struct xr_trace *trace,
			GError **error);

/* A change counts if it is beyond the noise, more than `min_ratio` of what was before, and weighs
 * `min_weight` of a run's time. */
struct xr_change xr_comparison_judge(const struct xr_comparison *comparison,
				     const struct xr_compared *compared, enum xr_metric metric,
				     double min_ratio, double min_weight);

/* Judges each function that the rule covers. Returns struct xr_change: the real changes first, and
 * then by weight. */
GArray *xr_comparison_changes(const struct xr_comparison *comparison, const struct xr_rule *rule);

void xr_comparison_fini(struct xr_comparison *comparison);

#endif
