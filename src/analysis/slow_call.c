#include "analysis/slow_call.h"

static char suspended_name[] = "(suspended)", none[] = "";
static struct xr_function_names suspended_names = {
	none, suspended_name, none, none, none, .name = suspended_name, .stem = suspended_name
};
const struct xr_function xr_suspended = { .name = suspended_name,
					  .symbol = "",
					  .names = &suspended_names,
					  .label = suspended_name,
					  .short_name = suspended_name,
					  .tags = "" };

/* Fills in the slow call's lines. Returns the split of each, for g_free(). */
static struct xr_split_pair *compare_with_typical(struct xr_slow_call *slow)
{
	const struct xr_population *population = slow->population;
	struct xr_node *path[XR_MERGE_LEVELS + 1] = { population->typical->root };
	const struct xr_node *node = slow->trie->root;

	xr_merge_finish(slow->trie);
	slow->lines = xr_merge_lines(slow->trie);

	struct xr_split_pair *splits = g_new(struct xr_split_pair, slow->lines->len);

	for (unsigned i = 0; i < slow->lines->len; i++) {
		struct xr_line *line = &g_array_index(slow->lines, struct xr_line, i);
		struct xr_branch *typical =
			xr_trie_child(population->typical, path[line->depth], line->function);

		path[line->depth + 1] = &typical->node;
		line->typical_ns = typical->total_ns / MAX(population->typical_calls, 1);
		node = xr_trie_next(slow->trie->root, node);
		splits[i] = xr_split_pair_of(xr_split_of_node(slow->trie, node),
					     xr_split_of_node(population->typical, &typical->node),
					     population->typical_calls);
	}
	return splits;
}

/* By how much a line exceeds the typical call's, in the kind of time that is the reason. */
static int64_t excess_ns(const struct xr_slow_call *slow, const struct xr_split_pair *splits,
			 unsigned index)
{
	const struct xr_line *line = &g_array_index(slow->lines, struct xr_line, index);

	return slow->reason == XR_TIME_UNKNOWN ? (int64_t)(line->total_ns - line->typical_ns)
					       : xr_split_excess_ns(&splits[index], slow->reason);
}

/* Goes down from the call to the callee that exceeds its typical time the most, for as long as that
 * callee accounts for over half of the call's excess. The last one is the cause. */
static void blame(struct xr_slow_call *slow, const struct xr_split_pair *splits)
{
	struct xr_line *lines = (struct xr_line *)slow->lines->data;

	if (slow->lines->len == 0 || excess_ns(slow, splits, 0) <= 0)
		return;

	const int64_t all_ns = excess_ns(slow, splits, 0);

	slow->reason = xr_reason_choose(splits, all_ns);
	if (slow->reason == XR_TIME_UNKNOWN &&
	    slow->least.queued_ns > lines->typical_ns + (uint64_t)all_ns / 2)
		slow->reason = XR_TIME_PREEMPTED;
	slow->cause_split = *splits;
	if (slow->reason == XR_TIME_PREEMPTED)
		return;
	for (unsigned worst = 0, parent = UINT_MAX;
	     worst != parent && excess_ns(slow, splits, worst) > excess_ns(slow, splits, 0) / 2;) {
		parent = worst;
		lines[parent].blamed = true;
		slow->cause_caller = slow->cause.function;
		slow->cause = lines[parent];
		slow->cause_split = splits[parent];
		for (unsigned i = parent + 1;
		     i < slow->lines->len && lines[i].depth > lines[parent].depth; i++)
			if (lines[i].depth == lines[parent].depth + 1 &&
			    lines[i].function != &xr_folded &&
			    (worst == parent ||
			     excess_ns(slow, splits, i) > excess_ns(slow, splits, worst)))
				worst = i;
	}
}

static bool has_suspensions(const GArray *lines)
{
	for (unsigned i = 0; i < lines->len; i++)
		if (g_array_index(lines, struct xr_line, i).function == &xr_suspended)
			return true;
	return false;
}

static int longest_first(const void *left, const void *right)
{
	const struct xr_line *a = left, *b = right;

	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

void xr_slow_call_explain(struct xr_slow_call *slow, uint64_t min_ppm)
{
	const struct xr_line *call = &slow->call;
	g_autofree struct xr_split_pair *splits = compare_with_typical(slow);

	slow->split = splits ? splits->slow
			     : xr_schedule_split(slow->thread, call->start_ns,
						 call->start_ns + call->total_ns);
	/* While its fiber is suspended, the thread works for other calls. */
	if (splits && !has_suspensions(slow->lines))
		slow->least = xr_counters_limits(slow->thread, call->start_ns,
						 call->start_ns + call->total_ns);
	blame(slow, splits);
	g_array_sort(slow->callees, longest_first);
	xr_lines_prune(slow->lines, xr_lines_cutoff_ns(slow->call.total_ns, min_ppm));

	/* Pruning leaves most of the array's memory unused. */
	gsize count;
	g_autofree struct xr_line *kept = g_array_steal(slow->lines, &count);

	g_array_append_vals(slow->lines, kept, (guint)count);
}

/* Where no callee is blamed, as when every call waits, a lock that took most of the call is. */
static bool is_lock_the_cause(const struct xr_slow_call *slow)
{
	const struct xr_line *cause = &slow->cause;

	if (slow->reason != XR_TIME_UNKNOWN && slow->reason != XR_TIME_BLOCKED)
		return false;
	if (cause->function && xr_wait_is_for_lock(xr_wait_type(cause->function->id)))
		return slow->lock->wait_ns > cause->total_ns / 2;
	return cause->depth == 0 && slow->lock->wait_ns > slow->call.total_ns / 2;
}

void xr_slow_call_weigh_lock(struct xr_slow_call *slow)
{
	slow->lock_is_cause = is_lock_the_cause(slow);
}
