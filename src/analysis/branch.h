/* branch.h: the nodes of a merged call tree, which merge.h builds and folding.h keeps small. */
#ifndef XR_ANALYSIS_BRANCH_H
#define XR_ANALYSIS_BRANCH_H

#include "trace/trace.h"
#include "util/trie.h"

enum {
	XR_MERGE_DEFAULT_STACKS = 500000,
};

/* The function of a branch that stands for its parent's smallest stacks. It is none of the trace's
 * functions, so its `index` means nothing. */
extern const struct xr_function xr_folded;

struct xr_branch {
	struct xr_node node;
	uint64_t calls;	   /* as a profile counts them */
	uint64_t self_ns;  /* with the time in callees that are not selected */
	uint64_t total_ns; /* set by xr_merge_finish() */
	uint32_t flags;	   /* XR_CALL_PARTIAL ones, of any of the calls */
	uint32_t open_calls;
};

/* The root of a merged tree. */
struct xr_merge_root {
	struct xr_branch branch;

	/* The tree's owner may set these before the first call is added. */
	unsigned sharers; /* how many trees, this one included, divide the limit on stacks */
	/* For nodes that are larger than a branch: adds the rest, which must include callees. */
	void (*add_rest)(struct xr_branch *into, const struct xr_branch *from);

	bool is_upside_down; /* a branch's calls include those of its children */

	/* Private to merge.c and folding.c. */
	unsigned full_nodes;
	bool has_folded;
	uint64_t error_ns; /* the most that a stack lacks because of folding */
};

static inline struct xr_merge_root *xr_merge_root(const struct xr_trie *trie)
{
	return (struct xr_merge_root *)trie->root;
}

/* `node_bytes` is the size of a struct that starts with a struct xr_branch. */
static inline struct xr_trie *xr_merge_new_sized(size_t node_bytes)
{
	return xr_trie_new_with_root(node_bytes, MAX(node_bytes, sizeof(struct xr_merge_root)));
}

static inline struct xr_trie *xr_merge_new(void)
{
	return xr_merge_new_sized(sizeof(struct xr_branch));
}

static inline uint64_t xr_merge_max_stacks(const struct xr_trace *trace)
{
	return trace->options.max_stacks ? trace->options.max_stacks : XR_MERGE_DEFAULT_STACKS;
}

static inline const struct xr_function *xr_branch_function(const struct xr_branch *branch)
{
	return branch->node.key;
}

/* Adds one branch of the tree, or of one like it, to another. Its children are not added. */
static inline void xr_merge_add_branch(const struct xr_trie *trie, struct xr_branch *into,
				       const struct xr_branch *from)
{
	into->calls += from->calls;
	into->self_ns += from->self_ns;
	into->flags |= from->flags;
	if (xr_merge_root(trie)->add_rest)
		xr_merge_root(trie)->add_rest(into, from);
}

#endif
