/* folding.h: keeps a merged call tree (merge.h) within a limit on its nodes. When the tree is full,
 * each subtree that took little time is replaced by a share in one child of its parent, whose
 * function is xr_folded. The time and the calls of the whole tree stay as they were.
 *
 * A stack that is folded and then called again starts anew, so it lacks what was folded. The tree
 * keeps an upper bound on that. */
#ifndef XR_ANALYSIS_FOLDING_H
#define XR_ANALYSIS_FOLDING_H

#include "analysis/branch.h"

/* Folds the smallest stacks if the tree is full. Branches with open calls stay where they are. */
void xr_folding_make_room(struct xr_trie *trie, const struct xr_trace *trace);

/* The same, for use at every call. */
static inline void xr_folding_check(struct xr_trie *trie, const struct xr_thread *thread)
{
	if (G_UNLIKELY(trie->nodes->len > xr_merge_root(trie)->full_nodes))
		xr_folding_make_room(trie, thread->process->trace);
}

#endif
