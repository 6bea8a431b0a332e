/* slowest.h: finds the slowest calls of a function, and a typical call of that function.
 * slow_call.h compares them.
 *
 * The first pass over the trace ranks the calls, and takes a random sample of them. The second
 * builds a merged call tree for each slow call, and one for the middle half of the sample by
 * duration. The mean of that half is the typical call. Where matching calls are nested, only the
 * outermost counts. A call on a fiber lasts from its entry to its exit, and the time for which it
 * was suspended is in its tree as a callee, xr_suspended. */
#ifndef XR_ANALYSIS_SLOWEST_H
#define XR_ANALYSIS_SLOWEST_H

#include "analysis/slow_call.h"

/* Set the first three, or `function` in place of `glob`, and zero the rest. */
struct xr_slowest {
	const char *glob; /* names the function */
	uint64_t count;	  /* how many slow calls to find */
	uint64_t min_ppm; /* callees below this many millionths of a slow call are pruned */
	const struct xr_function *function; /* exactly this one, from an earlier pass */

	GArray *calls;	     /* struct xr_slow_call, the slowest first */
	GArray *populations; /* struct xr_population, by the function's index; with `function`, only
				its own */
};

/* As xr_line_of_call(), but from the start of its first slice. A call that was never resumed counts
 * until it was suspended. */
struct xr_line xr_line_of_whole_call(const struct xr_call *call);

bool xr_slowest_read(struct xr_slowest *slowest, struct xr_trace *trace, GError **error);

/* Makes `count` searches in the same few passes, each for a different `function`. Each finds what
 * it would alone, except that its trees are folded sooner. */
bool xr_slowest_read_each(struct xr_slowest *each, unsigned count, struct xr_trace *trace,
			  GError **error);

void xr_slowest_fini(struct xr_slowest *slowest);

#endif
