#include "analysis/folding.h"

enum {
	FEWEST_NODES = 16,
	/* One node in this many is kept. Each may get an xr_folded child, so the tree is halved. */
	KEPT_ONE_IN = 4,
	FEWEST_SAMPLES = 256,
	MOST_SAMPLES = 4096,
	SAMPLED_ONE_IN = 32, /* sorting more would take longer than the folding does */
};

static char name[] = "(folded stacks)", none[] = "";
static struct xr_function_names names = {
	none, name, none, none, none, .name = name, .stem = name
};
const struct xr_function xr_folded = {
	.name = name, .symbol = "", .names = &names, .label = name, .short_name = name, .tags = ""
};

/* Sets each total_ns. With weights, an open call's self time is negative until it ends. */
static void add_up(const GPtrArray *nodes)
{
	for (unsigned i = nodes->len; i-- > 1;) {
		struct xr_branch *branch = nodes->pdata[i];

		branch->total_ns += (uint64_t)MAX((int64_t)branch->self_ns, 0);
		((struct xr_branch *)branch->node.parent)->total_ns += branch->total_ns;
	}
}

static int longest_first(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

/* Estimates the time that `count` of the nodes exceed. */
static uint64_t choose_cutoff_ns(const GPtrArray *nodes, unsigned count)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t sample[MOST_SAMPLES];
	const unsigned length = MAX(nodes->len, 1);
	const unsigned wanted = CLAMP(length / SAMPLED_ONE_IN, FEWEST_SAMPLES, MOST_SAMPLES);
	const unsigned samples = MIN(length, wanted);

	for (unsigned i = 0; i < samples; i++) {
		unsigned index = samples == length ? i : g_rand_int(random) % length;

		sample[i] = ((const struct xr_branch *)nodes->pdata[index])->total_ns;
	}
	qsort(sample, samples, sizeof(*sample), longest_first);
	return sample[(uint64_t)samples * count / length];
}

/* Returns whether each node stays, for g_free(). It has room for the nodes that folding adds. */
static bool *choose_kept(const GPtrArray *nodes, uint64_t cutoff_ns)
{
	bool *kept = g_new0(bool, 2 * (size_t)nodes->len);

	kept[0] = true;
	for (unsigned i = nodes->len; i-- > 1;) {
		const struct xr_branch *branch = nodes->pdata[i];

		kept[i] |= branch->open_calls || branch->total_ns > cutoff_ns;
		kept[branch->node.parent->index] |= kept[i];
	}
	return kept;
}

static void fold(struct xr_trie *trie, unsigned count)
{
	struct xr_merge_root *root = xr_merge_root(trie);
	const unsigned old_nodes = trie->nodes->len;

	add_up(trie->nodes);

	uint64_t cutoff_ns = choose_cutoff_ns(trie->nodes, count);
	g_autofree bool *kept = choose_kept(trie->nodes, cutoff_ns);

	for (unsigned i = old_nodes; i-- > 1;) {
		struct xr_branch *branch = trie->nodes->pdata[i];
		struct xr_branch *into = (struct xr_branch *)branch->node.parent;

		branch->total_ns = 0;
		kept[i] |= branch->node.key == &xr_folded && kept[into->node.index];
		if (kept[i])
			continue;
		if (kept[into->node.index]) {
			into = xr_trie_child(trie, &into->node, &xr_folded);
			kept[into->node.index] = true;
			xr_merge_add_branch(trie, into, branch);
		} else {
			into->self_ns += branch->self_ns;
			into->calls += root->is_upside_down ? 0 : branch->calls;
			into->flags |= branch->flags;
		}
	}
	xr_trie_retain(trie, kept);
	root->branch.total_ns = 0;
	root->error_ns += cutoff_ns;
	root->has_folded = true;
}

void xr_folding_make_room(struct xr_trie *trie, const struct xr_trace *trace)
{
	struct xr_merge_root *root = xr_merge_root(trie);
	uint64_t share = xr_merge_max_stacks(trace) / MAX(root->sharers, 1);
	/* The root is a node, but no stack. */
	unsigned limit = (unsigned)CLAMP(share, FEWEST_NODES, G_MAXINT - 1) + 1;

	root->full_nodes = MAX(root->full_nodes, limit);
	if (trie->nodes->len <= root->full_nodes)
		return;
	fold(trie, limit / KEPT_ONE_IN);
	/* Open calls alone can fill the tree, and then folding must not run at every call. */
	root->full_nodes = MAX(limit, trie->nodes->len + trie->nodes->len / 2);
}
