/* changes.h: prints the result of `xrayctl diff`, an array of struct xr_change, as a table with a
 * summary or as JSON. */
#ifndef XR_XRAYCTL_UI_CHANGES_H
#define XR_XRAYCTL_UI_CHANGES_H

#include "wording/changes.h"
#include "xrayctl/ui/json.h"

/* Prints the first `top` changes, or all for 0, and every one that is worse or better. `rule` is
 * the one that they were judged by. */
void xr_changes_print(const struct xr_comparison *comparison, const struct xr_rule *rule,
		      const GArray *changes, uint64_t top);

/* Appends one change to `array`, and returns its object. */
json_object *xr_changes_add_json(const struct xr_change *change, int metric, json_object *array);

#endif
