/* miss.h: finds out why a function that the user named was not traced. */
#ifndef XR_SYMBOLS_MISS_H
#define XR_SYMBOLS_MISS_H

#include "symbols/pattern.h"

/* Searches the program's files (struct xr_binary) for the pattern. Returns the cause and the next
 * step, for g_free(), or NULL if they know of no such function. Debug information is large, so the
 * search of it stops at `deadline_us`, in g_get_monotonic_time(). */
char *xr_miss_explain(const struct xr_pattern *pattern, const GPtrArray *binaries,
		      int64_t deadline_us);

#endif
