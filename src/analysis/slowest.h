/* slowest.h: the slowest calls of a function, each set against a typical call of it.
 *
 * The first pass ranks the calls and draws a sample of them. The second merges the callees of each
 * slow call, and of the sample's middle half, whose mean is the typical call. Only the outermost of
 * nested matching calls takes part. */
#ifndef XR_ANALYSIS_SLOWEST_H
#define XR_ANALYSIS_SLOWEST_H

#include "analysis/merge.h"
#include "util/histogram.h"

enum {
	XR_SLOWEST_MARKS = 1000, /* kept for one call */
};

/* The calls of one function. */
struct xr_population {
	const struct xr_function *function; /* NULL if it has had no call that takes part */
	uint64_t calls;
	struct xr_histogram durations; /* of the whole calls */

	enum {
		XR_UNTESTED,
		XR_UNWANTED,
		XR_WANTED
	} wanted;
	GArray *sample;
	struct xr_trie *typical;
	uint64_t typical_calls;
};

struct xr_slow_call {
	const struct xr_thread *thread;
	struct xr_line call;
	struct xr_population *population;
	GArray *lines;	  /* its merged callees, below itself; none if its entry was not seen */
	GPtrArray *marks; /* struct xr_mark */
	uint64_t omitted_marks;

	/* The deepest line that holds most of the time by which the call exceeds a typical one. */
	struct xr_line cause; /* its function is NULL if there is none */

	uint64_t ordinal;
	bool is_typical;
	struct xr_trie *trie;
};

/* Set the first two, and zero the rest. */
struct xr_slowest {
	const char *glob;
	uint64_t count;

	GArray *calls;	     /* struct xr_slow_call, the slowest first */
	GArray *populations; /* struct xr_population, by the function's index */
};

bool xr_slowest_read(struct xr_slowest *slowest, struct xr_trace *trace, GError **error);
void xr_slowest_fini(struct xr_slowest *slowest);

#endif
