/* slow_call.h: one of the calls that slowest.h has found, and its cause. It compares the call's
 * tree with that of a typical call, to find the kind of time and the callee that made it slow. */
#ifndef XR_ANALYSIS_SLOW_CALL_H
#define XR_ANALYSIS_SLOW_CALL_H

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
	bool has_slow_call;
	uint64_t typical_calls; /* how many calls the typical call is the mean of */

	/* Private. */
	bool glob_tested;
	bool glob_matches;
	GArray *sample;
	struct xr_trie *typical; /* their merged tree, until the slow calls are explained */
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

/* Fills in the lines and the cause, once the call's tree and its population's are complete. Callees
 * below `min_ppm` millionths of the call are pruned. */
void xr_slow_call_explain(struct xr_slow_call *slow, uint64_t min_ppm);

/* Sets `lock_is_cause`. Call it once `lock` has been read. */
void xr_slow_call_weigh_lock(struct xr_slow_call *slow);

#endif
