#include "analysis/reason.h"

/* Without a schedule, all time is of the unknown kind, and nodes can be smaller. */
struct unsplit_branch {
	struct xr_branch branch;
	uint64_t unknown_ns;
};

struct split_branch {
	struct xr_branch branch;
	struct xr_time_split split;
};

static void add_unknown(struct xr_branch *into, const struct xr_branch *from)
{
	((struct unsplit_branch *)into)->unknown_ns +=
		((const struct unsplit_branch *)from)->unknown_ns;
}

static void add_split(struct xr_branch *into, const struct xr_branch *from)
{
	xr_time_split_add(&((struct split_branch *)into)->split,
			  &((const struct split_branch *)from)->split);
}

static bool is_split(const struct xr_trie *trie)
{
	return trie->node_bytes == sizeof(struct split_branch);
}

struct xr_trie *xr_split_tree_new(const struct xr_trace *trace, unsigned sharers)
{
	struct xr_trie *trie =
		xr_merge_new_sized(xr_schedule_is_recorded(trace) ? sizeof(struct split_branch)
								  : sizeof(struct unsplit_branch));

	xr_merge_root(trie)->sharers = sharers;
	xr_merge_root(trie)->add_rest = is_split(trie) ? add_split : add_unknown;
	return trie;
}

void xr_split_tree_add_exit(const struct xr_trie *trie, const struct xr_thread *thread,
			    const struct xr_call *call)
{
	if (!is_split(trie)) {
		((struct unsplit_branch *)call->user)->unknown_ns += xr_call_duration_ns(call);
		return;
	}

	const struct xr_time_split split = xr_schedule_split(thread, call->start_ns, call->end_ns);

	xr_time_split_add(&((struct split_branch *)call->user)->split, &split);
}

struct xr_time_split xr_split_of_node(const struct xr_trie *trie, const struct xr_node *node)
{
	if (is_split(trie))
		return ((const struct split_branch *)node)->split;
	return (struct xr_time_split){ .ns[XR_TIME_UNKNOWN] =
					       ((const struct unsplit_branch *)node)->unknown_ns };
}

struct xr_split_pair xr_split_pair_of(struct xr_time_split slow, struct xr_time_split typical,
				      uint64_t typical_calls)
{
	struct xr_split_pair pair = { .slow = slow };

	for (int kind = 0; typical_calls && kind < XR_TIME_KINDS; kind++)
		pair.typical.ns[kind] = typical.ns[kind] / typical_calls;
	return pair;
}

enum xr_time_kind xr_reason_choose(const struct xr_split_pair *call, int64_t excess_ns)
{
	enum xr_time_kind largest = XR_TIME_UNKNOWN;
	double excess[XR_TIME_KINDS], suspended = (double)excess_ns;

	for (enum xr_time_kind kind = 0; kind < XR_TIME_KINDS; kind++)
		excess[kind] = (double)xr_split_excess_ns(call, kind);
	for (enum xr_time_kind kind = 0; kind < XR_TIME_FAULTS; kind++)
		suspended -= excess[kind];

	/* Faults are a part of the other two, which must outweigh them without that part. */
	double in_faults = excess[XR_TIME_FAULTS];
	double outside = excess[XR_TIME_COMPUTING] + excess[XR_TIME_BLOCKED] - in_faults;

	if (call->slow.major_faults && in_faults > outside)
		excess[XR_TIME_COMPUTING] = excess[XR_TIME_BLOCKED] = 0;
	else
		excess[XR_TIME_FAULTS] = 0;
	for (enum xr_time_kind kind = 0; kind < XR_TIME_KINDS; kind++)
		if (excess[kind] > excess[largest])
			largest = kind;
	return excess[largest] > suspended ? largest : XR_TIME_UNKNOWN;
}
