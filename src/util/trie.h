/* trie.h: a prefix tree of call stacks, with a child lookup that is fast enough for every call.
 * struct xr_node is the first member of the caller's own node struct, which starts as zeroes and
 * never moves. A node's key tells it from its siblings: the address of a function, for example. */
#ifndef XR_UTIL_TRIE_H
#define XR_UTIL_TRIE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
	GPtrArray *slabs; /* the memory of all nodes but the root */
	size_t next_place;
	GHashTable *hashed;
	struct xr_node **recent; /* a cache, which grows with the trie: there can be thousands */
	unsigned recent_shift;	 /* from a hash to its place there */
};

struct xr_trie *xr_trie_new(size_t node_bytes);

/* The same with a larger root, in which the caller keeps what it knows of the whole trie. */
struct xr_trie *xr_trie_new_with_root(size_t node_bytes, size_t root_bytes);
void xr_trie_free(struct xr_trie *trie);

static inline uint64_t xr_trie_hash(const struct xr_node *parent, const void *key)
{
	return ((uintptr_t)parent * 31 + (uintptr_t)key) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The slow path of xr_trie_child(). */
struct xr_node *xr_trie_find_or_add(struct xr_trie *trie, struct xr_node *parent, const void *key);

/* Returns the child of `parent` with this key, and creates it if there is none. */
static inline void *xr_trie_child(struct xr_trie *trie, struct xr_node *parent, const void *key)
{
	struct xr_node *recent = trie->recent[xr_trie_hash(parent, key) >> trie->recent_shift];

	return G_LIKELY(recent && recent->parent == parent && recent->key == key)
		       ? recent
		       : xr_trie_find_or_add(trie, parent, key);
}

/* Frees the nodes for whose index `kept` is false, and gives the others new indexes. The root and
 * the parent of each kept node must be kept. */
void xr_trie_retain(struct xr_trie *trie, const bool *kept);

/* Iterates over the descendants of `top`, parents first, without recursion. Pass `top` as the first
 * `node`. Returns NULL at the end. */
void *xr_trie_next(const struct xr_node *top, const struct xr_node *node);

#endif
