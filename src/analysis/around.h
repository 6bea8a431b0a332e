/* around.h: the callers and the callees of one function, as two merged call trees. */
#ifndef XR_ANALYSIS_AROUND_H
#define XR_ANALYSIS_AROUND_H

#include "analysis/merge.h"

/* Fills and finishes two new trees from the outermost calls of the functions that match `glob`:
 * with the stacks that led to them, upside down, and with what they called. */
bool xr_around_read(struct xr_trace *trace, const char *glob, struct xr_trie *callers,
		    struct xr_trie *callees, GError **error);

#endif
