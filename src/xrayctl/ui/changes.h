/* changes.h: prints the result of `xrayctl diff`, an array of struct xr_change, as a table with a
 * summary or as JSON. */
#ifndef XR_XRAYCTL_UI_CHANGES_H
#define XR_XRAYCTL_UI_CHANGES_H

#include "analysis/verdict.h"
#include "util/text.h"
#include "xrayctl/ui/json.h"

/* The names of the metrics that can be compared, then NULL. */
extern const char *const xr_metric_names[];
extern const char *const xr_side_names[XR_SIDES];

/* A time or a count, as the metric is; "-" for NAN. */
struct xr_formatted xr_changes_format_value(int metric, double value);

/* A change, given as after / before - 1: "+12.5%", "new", "gone", or "-" for NAN. */
struct xr_formatted xr_changes_format_ratio(double ratio);

/* The function's name, with its file or module if others share the name. Free it with g_free(). */
char *xr_changes_name(const struct xr_compared *compared);

/* Prints the first `top` changes, or all for 0, and every one that is worse or better. `rule` is
 * the one that they were judged by. */
void xr_changes_print(const struct xr_comparison *comparison, const struct xr_rule *rule,
		      const GArray *changes, uint64_t top);

/* Appends one change to `array`, and returns its object. */
json_object *xr_changes_add_json(const struct xr_change *change, int metric, json_object *array);

#endif
