/* merge.h: a merged call tree, in which all calls that have the same stack are added up in one
 * node, as in a flame graph. It is a trie keyed by function, whose nodes are struct xr_branch. Its
 * size follows the number of distinct stacks, not of calls, up to a limit: see folding.h. */
#ifndef XR_ANALYSIS_MERGE_H
#define XR_ANALYSIS_MERGE_H

#include "analysis/branch.h"
#include "analysis/outline.h"

enum {
	/* Deeper calls all count at this level, each under its own name. Formats that spell out
	 * every stack would otherwise grow with the square of a recursion's depth. */
	XR_MERGE_LEVELS = 1000,
};

/* Callbacks for a visitor: `data` is the trie, and each call's `user` becomes its branch. A call
 * whose parent has no branch goes below the root. */
void xr_merge_enter(void *data, struct xr_thread *thread, struct xr_call *call);
void xr_merge_exit(void *data, struct xr_thread *thread, struct xr_call *call);

/* For the visitor's `sharing`. Which stacks are folded depends on the order of the calls, so a tree
 * that needs folding is built by one thread. */
extern const struct xr_call_sharing xr_merge_sharing;

/* Adds the calls of one tree to another, which is not finished yet and stays within its limit. */
void xr_merge_add(struct xr_trie *into, const struct xr_trie *from, const struct xr_trace *trace);

/* If the tree has folded stacks, says so in trace->folded, from which every output makes a note. */
void xr_merge_note_folding(const struct xr_trie *trie, struct xr_trace *trace);

/* Adds up the totals, and makes xr_trie_next() take siblings heaviest first. */
void xr_merge_finish(struct xr_trie *trie);

/* Fills the trie in one pass over the trace, finishes it, and notes any folding. */
bool xr_merge_read(struct xr_trie *trie, struct xr_trace *trace, GError **error);

/* Returns a struct xr_line for each branch, in the order of xr_trie_next(). */
GArray *xr_merge_lines(const struct xr_trie *trie);

#endif
