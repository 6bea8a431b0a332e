/* pattern_index.h: finds the few patterns of a long list that a function might match, in time that
 * does not grow with the list.
 *
 * However a pattern is read (pattern.h), the letters and digits outside its wildcards must occur in
 * one of the function's names. The index holds those words, and files each pattern under the word
 * that the fewest other patterns have. A pattern with no word, such as "*[0-9]", is a
 * candidate for every function, and only glob_filter.h keeps it from being tried. */
#ifndef XR_SYMBOLS_PATTERN_INDEX_H
#define XR_SYMBOLS_PATTERN_INDEX_H

#include "symbols/pattern.h"

/* `patterns` holds struct xr_pattern. They must outlive the index. */
struct xr_pattern_index *xr_pattern_index_new(const GPtrArray *patterns);
void xr_pattern_index_free(struct xr_pattern_index *index);

/* Calls `visit` for each pattern that the function might match, until it returns true. Returns
 * whether it did. */
bool xr_pattern_index_find(const struct xr_pattern_index *index, struct xr_function_names *function,
			   bool (*visit)(struct xr_pattern *pattern,
					 struct xr_function_names *function, void *data),
			   void *data);

#endif
