/* merge.h: a merged call tree, in which all calls that have the same stack are added up in one
 * node, as in a flame graph. It is a trie keyed by function, whose nodes are struct xr_branch. Its
 * size follows the number of distinct stacks, not of calls. */
#ifndef XR_ANALYSIS_MERGE_H
#define XR_ANALYSIS_MERGE_H

#include "analysis/outline.h"
#include "util/trie.h"

enum {
	/* Deeper calls all count at this level, each under its own name. Formats that spell out
	 * every stack would otherwise grow with the square of a recursion's depth. */
	XR_MERGE_LEVELS = 1000,
};

struct xr_branch {
	struct xr_node node;
	uint64_t calls;	   /* as a profile counts them */
	uint64_t self_ns;  /* with the time in callees that are not selected */
	uint64_t total_ns; /* set by xr_merge_finish() */
	uint32_t flags;	   /* XR_CALL_PARTIAL ones, of any of the calls */
};

static inline struct xr_trie *xr_merge_new(void)
{
	return xr_trie_new(sizeof(struct xr_branch));
}

static inline const struct xr_function *xr_branch_function(const struct xr_branch *branch)
{
	return branch->node.key;
}

/* Callbacks for a visitor: `data` is the trie, and each call's `user` becomes its branch. A call
 * whose parent has no branch goes below the root. */
void xr_merge_enter(void *data, struct xr_thread *thread, struct xr_call *call);
void xr_merge_exit(void *data, struct xr_thread *thread, struct xr_call *call);

/* Adds up the totals, and makes xr_trie_next() take siblings heaviest first. */
void xr_merge_finish(struct xr_trie *trie);

/* Fills the trie in one pass over the trace, and calls xr_merge_finish(). */
bool xr_merge_read(struct xr_trie *trie, struct xr_trace *trace, GError **error);

/* Fills two new tries from the outermost calls of the functions that match `glob`: with the stacks
 * that led to them, upside down, and with what they called. */
void xr_merge_around(const struct xr_trie *trie, const char *glob, struct xr_trie *callers,
		     struct xr_trie *callees);

/* Returns a struct xr_line for each branch, in the order of xr_trie_next(). */
GArray *xr_merge_lines(const struct xr_trie *trie);

#endif
