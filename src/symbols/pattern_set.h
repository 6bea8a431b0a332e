/* pattern_set.h: a list of patterns that are resolved and matched together. It gives the same
 * answers as pattern.h does for each of them, in time that grows with the sum of the patterns and
 * the functions, and not with their product. */
#ifndef XR_SYMBOLS_PATTERN_SET_H
#define XR_SYMBOLS_PATTERN_SET_H

#include "symbols/pattern.h"

struct xr_pattern_set {
	GPtrArray *patterns; /* struct xr_pattern */
	unsigned unsettled;  /* how many of them a further function could give another meaning */
	bool has_changed;    /* a later function changed what one means; the caller clears this */

	/* Private. */
	unsigned resolved_among;
	struct xr_pattern_index *index;
};

/* Takes over the caller's reference to `patterns`, which must not change or hold one twice. */
struct xr_pattern_set *xr_pattern_set_new(GPtrArray *patterns);
void xr_pattern_set_free(void *set);

/* As xr_pattern_resolve(). `functions` may only grow from call to call: it looks at the new ones.
 */
void xr_pattern_set_resolve(struct xr_pattern_set *set, const GPtrArray *functions);

/* Whether any of the patterns matches. */
bool xr_pattern_set_matches(const struct xr_pattern_set *set, struct xr_function_names *function);

#endif
