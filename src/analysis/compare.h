/* compare.h: how each function changed between two sets of runs, and whether that is more than
 * noise. Functions are matched by name. A run is the processes that one command started. */
#ifndef XR_ANALYSIS_COMPARE_H
#define XR_ANALYSIS_COMPARE_H

#include "trace/trace.h"

enum xr_metric {
	XR_METRIC_SELF,
	XR_METRIC_TOTAL,
	XR_METRIC_CALLS,
	XR_METRIC_P50,
	XR_METRIC_P99,
	XR_METRICS,
};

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
	double noise;		 /* NAN with only one run of a side */
	double weight_ns;	 /* the change in time that a whole run would see from it */
	enum xr_verdict verdict;
};

/* One pass over the trace, which may be closed afterwards. */
bool xr_comparison_read(struct xr_comparison *comparison, enum xr_side side, struct xr_trace *trace,
			GError **error);

/* A change counts if it is beyond the noise, more than `least_ratio` of what was before, and weighs
 * `least_weight` of a run's time. */
struct xr_change xr_comparison_judge(const struct xr_comparison *comparison,
				     const struct xr_compared *compared, enum xr_metric metric,
				     double least_ratio, double least_weight);

void xr_comparison_fini(struct xr_comparison *comparison);

#endif
