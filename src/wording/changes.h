/* changes.h: puts the result of a comparison into words, for `diff` and its HTML page. */
#ifndef XR_WORDING_CHANGES_H
#define XR_WORDING_CHANGES_H

#include "analysis/verdict.h"
#include "util/text.h"

/* The names of the metrics that can be compared, then NULL. */
extern const char *const xr_metric_names[];
extern const char *const xr_side_names[XR_SIDES];
extern const char *const xr_verdict_names[XR_VERDICTS];

/* A time or a count, as the metric is; "-" for NAN. */
struct xr_formatted xr_changes_format_value(int metric, double value);

/* A change, given as after / before - 1: "+12.5%", "new", "gone", or "-" for NAN. */
struct xr_formatted xr_changes_format_ratio(double ratio);

/* The function's name, with its file or module if others share the name. Free it with g_free(). */
char *xr_changes_name(const struct xr_compared *compared);

/* The cells of a change's row, but for its values, verdict and name. */
struct xr_change_text {
	struct xr_formatted change;
	struct xr_formatted noise;
	struct xr_formatted calls;   /* how their number changed */
	struct xr_formatted remarks; /* "[capped: +12.5%] ", or empty */
};

struct xr_change_text xr_change_describe(const struct xr_comparison *comparison,
					 const struct xr_change *change);

/* Returns the sentences that sum up the changes, and say how far they can be trusted. `rule` is the
 * one that they were judged by. */
GPtrArray *xr_changes_summary(const struct xr_comparison *comparison, const struct xr_rule *rule,
			      const GArray *changes);

#endif
