#include "analysis/reason.h"

static void add_split(struct xr_branch *into, const struct xr_branch *from)
{
	xr_time_split_add(&((struct xr_split_branch *)into)->split,
			  &((const struct xr_split_branch *)from)->split);
}

struct xr_trie *xr_split_tree_new(unsigned sharers)
{
	struct xr_trie *trie = xr_merge_new_sized(sizeof(struct xr_split_branch));

	xr_merge_root(trie)->sharers = sharers;
	xr_merge_root(trie)->add_rest = add_split;
	return trie;
}

struct xr_split_pair xr_split_pair_of(const struct xr_split_branch *slow,
				      const struct xr_split_branch *typical, uint64_t typical_calls)
{
	struct xr_split_pair pair = { .slow = slow->split };

	for (int kind = 0; typical_calls && kind < XR_TIME_KINDS; kind++)
		pair.typical.ns[kind] = typical->split.ns[kind] / typical_calls;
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
