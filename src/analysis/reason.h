/* reason.h: tells whether a slow call was slow because it computed, was blocked, was preempted or
 * had major page faults. slowest.c then looks for the callee with most of that kind of time. */
#ifndef XR_ANALYSIS_REASON_H
#define XR_ANALYSIS_REASON_H

#include "analysis/merge.h"
#include "trace/schedule.h"

/* Returns a merged call tree whose nodes also know how their calls spent their time, with callees.
 * It is one of `sharers` that divide the limit on stacks. Call it after a pass over the trace. */
struct xr_trie *xr_split_tree_new(const struct xr_trace *trace, unsigned sharers);

/* Call it with xr_merge_exit(). */
void xr_split_tree_add_exit(const struct xr_trie *trie, const struct xr_thread *thread,
			    const struct xr_call *call);

struct xr_time_split xr_split_of_node(const struct xr_trie *trie, const struct xr_node *node);

/* One line of a slow call's tree, beside the same line of a typical call. */
struct xr_split_pair {
	struct xr_time_split slow;
	struct xr_time_split typical;
};

/* `typical` adds up `typical_calls` calls, and is ignored if that is 0. */
struct xr_split_pair xr_split_pair_of(struct xr_time_split slow, struct xr_time_split typical,
				      uint64_t typical_calls);

static inline int64_t xr_split_excess_ns(const struct xr_split_pair *pair, enum xr_time_kind kind)
{
	return (int64_t)(pair->slow.ns[kind] - pair->typical.ns[kind]);
}

/* The kind of time that holds the most of a call's excess over a typical call. It is
 * XR_TIME_UNKNOWN also if the call's fiber was suspended for more than that. */
enum xr_time_kind xr_reason_choose(const struct xr_split_pair *call, int64_t excess_ns);

#endif
