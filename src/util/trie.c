#include "util/trie.h"

/* Most nodes have few children, and walking those is faster than hashing. The children of a node
 * with more than this are all in the hash table. */
enum {
	FEW_CHILDREN = 4,
};

enum {
	SLAB_NODES = 16,
	FIRST_CACHE_BITS = 5,
	MOST_CACHE_BITS = 12,
};

static guint hash_node(const void *pointer)
{
	const struct xr_node *node = pointer;

	return (guint)(xr_trie_hash(node->parent, node->key) >> 32);
}

static gboolean same_node(const void *left, const void *right)
{
	const struct xr_node *a = left, *b = right;

	return a->parent == b->parent && a->key == b->key;
}

static void reset_cache(struct xr_trie *trie, unsigned bits)
{
	g_free(trie->recent);
	trie->recent = g_new0(struct xr_node *, (size_t)1 << bits);
	trie->recent_shift = 64 - bits;
}

struct xr_trie *xr_trie_new(size_t node_bytes)
{
	return xr_trie_new_with_root(node_bytes, node_bytes);
}

struct xr_trie *xr_trie_new_with_root(size_t node_bytes, size_t root_bytes)
{
	struct xr_trie *trie = g_new0(struct xr_trie, 1);

	trie->root = g_malloc0(root_bytes);
	trie->nodes = g_ptr_array_new();
	trie->slabs = g_ptr_array_new_with_free_func(g_free);
	trie->node_bytes = node_bytes;
	trie->hashed = g_hash_table_new(hash_node, same_node);
	reset_cache(trie, FIRST_CACHE_BITS);
	g_ptr_array_add(trie->nodes, trie->root);
	return trie;
}

void xr_trie_free(struct xr_trie *trie)
{
	if (!trie)
		return;
	g_hash_table_unref(trie->hashed);
	g_ptr_array_unref(trie->nodes);
	g_ptr_array_unref(trie->slabs);
	g_free(trie->recent);
	g_free(trie->root);
	g_free(trie);
}

/* A free place is one with no parent. They are used in the order of their addresses, so that a walk
 * through `nodes` stays quick however often nodes have been freed. */
static struct xr_node *allocate(struct xr_trie *trie)
{
	for (;;) {
		size_t slab = trie->next_place / SLAB_NODES, place = trie->next_place % SLAB_NODES;

		if (slab == trie->slabs->len)
			g_ptr_array_add(trie->slabs, g_malloc0_n(SLAB_NODES, trie->node_bytes));

		struct xr_node *node =
			(void *)((char *)trie->slabs->pdata[slab] + place * trie->node_bytes);

		trie->next_place++;
		if (!node->parent)
			return node;
	}
}

static void link_to_parent(struct xr_trie *trie, struct xr_node *node)
{
	unsigned count = 0;

	node->previous = node->parent->last_child;
	node->parent->last_child = node;
	for (const struct xr_node *at = node; at && count < FEW_CHILDREN + 2; at = at->previous)
		count++;
	if (count == FEW_CHILDREN + 1)
		for (; node; node = node->previous)
			g_hash_table_add(trie->hashed, node);
	else if (count > FEW_CHILDREN)
		g_hash_table_add(trie->hashed, node);
}

static struct xr_node *find_or_add(struct xr_trie *trie, struct xr_node *parent, const void *key)
{
	const struct xr_node wanted = { parent, key, .index = trie->nodes->len,
					.depth = parent->depth + 1 };
	struct xr_node *node = parent->last_child;

	for (unsigned i = 0; node && i < FEW_CHILDREN; i++, node = node->previous)
		if (node->key == key)
			return node;
	if (node && (node = g_hash_table_lookup(trie->hashed, &wanted)))
		return node;
	node = allocate(trie);
	*node = wanted;
	link_to_parent(trie, node);
	g_ptr_array_add(trie->nodes, node);
	return node;
}

struct xr_node *xr_trie_find_or_add(struct xr_trie *trie, struct xr_node *parent, const void *key)
{
	const unsigned bits = 64 - trie->recent_shift;
	struct xr_node *node = find_or_add(trie, parent, key);

	if (bits < MOST_CACHE_BITS && trie->nodes->len > 1U << (bits - 2))
		reset_cache(trie, bits + 1);
	trie->recent[xr_trie_hash(parent, key) >> trie->recent_shift] = node;
	return node;
}

void xr_trie_retain(struct xr_trie *trie, const bool *kept)
{
	unsigned count = 1;

	reset_cache(trie, 64 - trie->recent_shift);
	g_hash_table_remove_all(trie->hashed);
	trie->next_place = 0;
	trie->root->last_child = NULL;
	for (unsigned i = 1; i < trie->nodes->len; i++) {
		struct xr_node *node = trie->nodes->pdata[i];

		if (!kept[i]) {
			memset(node, 0, trie->node_bytes);
			continue;
		}
		node->index = count;
		node->last_child = NULL;
		link_to_parent(trie, node);
		trie->nodes->pdata[count++] = node;
	}
	g_ptr_array_set_size(trie->nodes, (int)count);
}

void *xr_trie_next(const struct xr_node *top, const struct xr_node *node)
{
	if (node->last_child)
		return node->last_child;
	while (node != top && !node->previous)
		node = node->parent;
	return node == top ? NULL : node->previous;
}
