/* verdict.h: judges the functions of a comparison. For each it finds how much a metric changed,
 * whether that is more than noise, and whether the runs rule out a rise. xrayctl-diff(1) explains
 * the method. */
#ifndef XR_ANALYSIS_VERDICT_H
#define XR_ANALYSIS_VERDICT_H

#include "analysis/compare.h"
#include "symbols/pattern.h"

enum {
	XR_MAX_MORE_RUNS = 1000, /* a forecast of this many means "at least" */
};

enum xr_verdict {
	XR_SAME,
	XR_WORSE,
	XR_BETTER,
	XR_NOISY,   /* it differs, but no more than runs do */
	XR_UNSURE,  /* it differs, but a side has only one run */
	XR_PARTIAL, /* the function was muted */
	XR_VERDICTS,
};

/* Which functions to judge, and what counts as a change in them. */
struct xr_rule {
	const char *text;	 /* as the user typed it */
	struct xr_pattern *glob; /* NULL for all; a change must then be worth 1% of a run's time */
	int metric;
	double ratio; /* the largest change that is ignored: 0.1 for 10% */
};

struct xr_change {
	const struct xr_compared *compared;
	double values[XR_SIDES]; /* the median run's; NAN for the percentile of no calls */
	double ratio;		 /* after / before - 1 */
	double noise;		 /* a smaller change could be chance; NAN if unknown */
	double weight_ns;	 /* the change in time that a whole run would see from it */
	enum xr_verdict verdict;

	/* The change in the capped time (see runs.h), if the verdict rests on that; else NAN. */
	double capped_ratio;

	bool rise_excluded;	   /* the runs show that it rose by no more than the rule allows */
	bool capped_rise_excluded; /* they show that of the capped time, at least */
	double max_ratio;	   /* the largest rise that they leave possible; NAN if unknown */
	unsigned more_runs;	   /* of each side, to settle whether it is worse; or 0 */
};

static inline bool xr_change_is_real(const struct xr_change *change)
{
	return change->verdict == XR_WORSE || change->verdict == XR_BETTER;
}

/* Judges each function that the rule covers. Returns struct xr_change: the real changes first, and
 * then by weight. */
GArray *xr_comparison_changes(const struct xr_comparison *comparison, const struct xr_rule *rule);

#endif
