/* slowest.h: finds the slowest calls of a function, and compares each with a typical call of that
 * function to find the callee that made it slow.
 *
 * The first pass over the trace ranks the calls, and takes a random sample of them. The second
 * builds a merged call tree for each slow call, and one for the middle half of the sample by
 * duration. The mean of that half is the typical call. Where matching calls are nested, only the
 * outermost counts. A call on a fiber lasts from its entry to its exit, and the time for which it
 * was suspended is in its tree as a callee, xr_suspended. */
#ifndef XR_ANALYSIS_SLOWEST_H
#define XR_ANALYSIS_SLOWEST_H

#include "analysis/lock_cause.h"
#include "analysis/reason.h"
#include "trace/counters.h"
#include "util/histogram.h"

enum {
	XR_SLOWEST_MARKS = 1000, /* the most marks that are kept for one slow call */
};

extern const struct xr_function xr_suspended;

/* All the calls of one function, from which the slow ones and the sample are taken. */
struct xr_population {
	const struct xr_function *function; /* NULL if none of its calls counted */
	uint64_t calls;
	struct xr_histogram durations; /* of the calls that are not XR_CALL_PARTIAL */
	struct xr_trie *typical; /* the merged tree of the typical calls; NULL if no call is slow */
	uint64_t typical_calls;	 /* how many calls that tree holds */

	/* Private. */
	bool glob_tested;
	bool glob_matches;
	GArray *sample;
};

struct xr_slow_call {
	const struct xr_thread *thread;
	struct xr_line call;
	struct xr_population *population;
	GArray *lines;	  /* the call and its merged callees; empty if its entry was not seen */
	GPtrArray *marks; /* struct xr_mark */
	uint64_t omitted_marks;
	GArray *callees; /* struct xr_line: the longest call of each function that has values */

	struct xr_time_split split;
	struct xr_time_limits least; /* from samples, which need no perf events */
	enum xr_time_kind reason;    /* the kind of time by which it most exceeds a typical call */

	/* The deepest line that holds most of that excess; of all the excess, if the reason is
	 * unknown. Its function is NULL if there is none, and no function is blamed for preemption.
	 */
	struct xr_line cause;
	struct xr_split_pair cause_split;
	const struct xr_function *cause_caller;

	struct xr_lock_cause *lock; /* that it waited longest for; NULL if it waited for none */
	bool lock_is_cause;

	/* The longest silence after a tail call inside it, and the function that made that call. */
	uint64_t after_tail_ns;
	const struct xr_function *tail_caller;

	/* Private. */
	uint64_t ordinal;
	bool is_typical;
	struct xr_trie *trie;
};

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
