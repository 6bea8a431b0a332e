/* trie.h: a tree of distinct stacks, fast enough to step through at every call. A node is the first
 * member of a struct of the caller's, which starts as zeroes and never moves. The key is what
 * tells siblings apart, such as a struct xr_function's address. */
#ifndef XR_UTIL_TRIE_H
#define XR_UTIL_TRIE_H

#include <glib.h>
#include <stdint.h>

enum {
	XR_TRIE_CACHE_BITS = 12,
};

struct xr_node {
	struct xr_node *parent;
	const void *key;
	struct xr_node *last_child; /* the newest; then each older one by `previous` */
	struct xr_node *previous;
	uint32_t index; /* in `nodes` */
	uint32_t depth; /* the root's is 0 */
};

struct xr_trie {
	struct xr_node *root;
	GPtrArray *nodes; /* the root, then the others as they were made: parents first */

	size_t node_bytes;
	GHashTable *all;
	struct xr_node *recent[1 << XR_TRIE_CACHE_BITS];
};

struct xr_trie *xr_trie_new(size_t node_bytes);
void xr_trie_free(struct xr_trie *trie);

static inline uint64_t xr_trie_hash(const struct xr_node *parent, const void *key)
{
	return ((uintptr_t)parent * 31 + (uintptr_t)key) * UINT64_C(0x9e3779b97f4a7c15);
}

struct xr_node *xr_trie_find_or_add(struct xr_trie *trie, struct xr_node *parent, const void *key);

/* Makes it if need be. */
static inline void *xr_trie_child(struct xr_trie *trie, struct xr_node *parent, const void *key)
{
	struct xr_node **recent =
		&trie->recent[xr_trie_hash(parent, key) >> (64 - XR_TRIE_CACHE_BITS)];

	if (G_UNLIKELY(!*recent || (*recent)->parent != parent || (*recent)->key != key))
		*recent = xr_trie_find_or_add(trie, parent, key);
	return *recent;
}

/* Walks all that is below `top`, parents first and with no recursion: start from `top` itself.
 * NULL at the end. */
void *xr_trie_next(const struct xr_node *top, const struct xr_node *node);

#endif
