#include "util/trie.h"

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

struct xr_trie *xr_trie_new(size_t node_bytes)
{
	return xr_trie_new_with_root(node_bytes, node_bytes);
}

struct xr_trie *xr_trie_new_with_root(size_t node_bytes, size_t root_bytes)
{
	struct xr_trie *trie = g_new0(struct xr_trie, 1);

	trie->root = g_malloc0(root_bytes);
	trie->nodes = g_ptr_array_new_with_free_func(g_free);
	trie->node_bytes = node_bytes;
	trie->all = g_hash_table_new(hash_node, same_node);
	g_ptr_array_add(trie->nodes, trie->root);
	return trie;
}

void xr_trie_free(struct xr_trie *trie)
{
	if (!trie)
		return;
	g_hash_table_unref(trie->all);
	g_ptr_array_unref(trie->nodes);
	g_free(trie);
}

struct xr_node *xr_trie_find_or_add(struct xr_trie *trie, struct xr_node *parent, const void *key)
{
	struct xr_node wanted = { parent,	    key, NULL, parent->last_child, trie->nodes->len,
				  parent->depth + 1 };
	struct xr_node *node = g_hash_table_lookup(trie->all, &wanted);

	if (node)
		return node;
	node = g_malloc0(trie->node_bytes);
	*node = wanted;
	parent->last_child = node;
	g_ptr_array_add(trie->nodes, node);
	g_hash_table_add(trie->all, node);
	return node;
}

void xr_trie_retain(struct xr_trie *trie, const bool *kept)
{
	unsigned count = 1;

	memset(trie->recent, 0, sizeof(trie->recent));
	g_hash_table_remove_all(trie->all);
	trie->root->last_child = NULL;
	for (unsigned i = 1; i < trie->nodes->len; i++) {
		struct xr_node *node = g_steal_pointer(&trie->nodes->pdata[i]);

		if (!kept[i]) {
			g_free(node);
			continue;
		}
		node->index = count;
		node->last_child = NULL;
		node->previous = node->parent->last_child;
		node->parent->last_child = node;
		trie->nodes->pdata[count++] = node;
		g_hash_table_add(trie->all, node);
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
