#include "analysis/merge.h"

#include "analysis/folding.h"

void xr_merge_enter(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_trie *trie = data;
	const struct xr_call *caller = xr_call_parent(call);
	struct xr_node *parent =
		caller && caller->user ? (struct xr_node *)caller->user : trie->root;

	if (G_UNLIKELY(parent->depth == XR_MERGE_LEVELS))
		parent = parent->parent;

	struct xr_branch *branch = xr_trie_child(trie, parent, call->function);

	branch->open_calls++;
	call->user = (uintptr_t)branch;
	xr_folding_check(trie, thread);
}

void xr_merge_exit(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
		   struct xr_call *call)
{
	struct xr_branch *branch = (struct xr_branch *)call->user;

	branch->open_calls--;
	branch->calls += !(call->flags & XR_CALL_REOPENED);
	branch->self_ns += call->self_ns + call->hidden_ns;
	/* The slices of a call add up here, so only what the whole call lacks is marked. */
	if (call->flags & XR_CALL_RESUMED)
		branch->flags |=
			call->flags & (XR_CALL_UNFINISHED | XR_CALL_CLIPPED | XR_CALL_UNCERTAIN);
	else
		branch->flags |= call->flags & XR_CALL_PARTIAL & ~XR_CALL_SUSPENDED;
}

void xr_merge_add(struct xr_trie *into, const struct xr_trie *from, const struct xr_trace *trace)
{
	g_autofree struct xr_node **copies = g_new(struct xr_node *, from->nodes->len);

	copies[0] = into->root;
	for (unsigned i = 1; i < from->nodes->len; i++) {
		const struct xr_node *node = from->nodes->pdata[i];

		copies[i] = xr_trie_child(into, copies[node->parent->index], node->key);
		xr_merge_add_branch(into, (struct xr_branch *)copies[i],
				    (const struct xr_branch *)node);
	}
	xr_merge_root(into)->error_ns += xr_merge_root(from)->error_ns;
	xr_folding_make_room(into, trace);
}

static void *fork_tree(void *data, unsigned helpers)
{
	struct xr_trie *trie = xr_merge_new_sized(((struct xr_trie *)data)->node_bytes);

	xr_merge_root(trie)->sharers = helpers;
	return trie;
}

static void carry_call(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
		       struct xr_call *call)
{
	struct xr_branch *branch = (struct xr_branch *)call->user;

	branch->open_calls--;
	branch->self_ns += call->self_ns + call->hidden_ns;
}

static bool is_whole(const void *trie)
{
	return !xr_merge_root(trie)->has_folded;
}

static void join_tree(void *data, void *forked, const struct xr_trace *trace)
{
	if (is_whole(data) && is_whole(forked))
		xr_merge_add(data, forked, trace);
	xr_trie_free(forked);
}

static void reset_tree(void *data)
{
	struct xr_trie *trie = data;
	struct xr_merge_root *root = xr_merge_root(trie);
	g_autofree bool *kept = g_new0(bool, trie->nodes->len);

	kept[0] = true;
	xr_trie_retain(trie, kept);
	root->full_nodes = 0;
	root->has_folded = false;
	root->error_ns = 0;
}

const struct xr_call_sharing xr_merge_sharing = { fork_tree, carry_call, join_tree, is_whole,
						  reset_tree };

void xr_merge_note_folding(const struct xr_trie *trie, struct xr_trace *trace)
{
	for (unsigned i = 1; i < trie->nodes->len; i++)
		if (((const struct xr_node *)trie->nodes->pdata[i])->key == &xr_folded) {
			trace->folded.max_stacks = xr_merge_max_stacks(trace);
			trace->folded.error_ns =
				MAX(trace->folded.error_ns, xr_merge_root(trie)->error_ns);
			return;
		}
}

static int lightest_first(const void *left, const void *right)
{
	const struct xr_branch *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->total_ns != b->total_ns)
		return a->total_ns < b->total_ns ? -1 : 1;

	const struct xr_function *first = xr_branch_function(a), *second = xr_branch_function(b);
	int order = strcmp(second->name, first->name);

	return order ? order : (first->index < second->index) - (first->index > second->index);
}

void xr_merge_finish(struct xr_trie *trie)
{
	g_autoptr(GPtrArray) order = g_ptr_array_sized_new(trie->nodes->len);

	for (unsigned i = trie->nodes->len; i-- > 1;) {
		struct xr_branch *branch = trie->nodes->pdata[i];

		branch->total_ns += branch->self_ns;
		((struct xr_branch *)branch->node.parent)->total_ns += branch->total_ns;
		branch->node.parent->last_child = NULL;
		g_ptr_array_add(order, branch);
	}
	g_ptr_array_sort(order, lightest_first);
	for (unsigned i = 0; i < order->len; i++) {
		struct xr_node *node = order->pdata[i];

		node->previous = node->parent->last_child;
		node->parent->last_child = node;
	}
}

bool xr_merge_read(struct xr_trie *trie, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { xr_merge_enter, .exit = xr_merge_exit,
							.sharing = &xr_merge_sharing };

	if (!xr_calls_read(trace, &visitor, trie, error))
		return false;
	xr_merge_finish(trie);
	xr_merge_note_folding(trie, trace);
	return true;
}

GArray *xr_merge_lines(const struct xr_trie *trie)
{
	GArray *lines = xr_lines_new();

	for (const struct xr_branch *branch = xr_trie_next(trie->root, trie->root); branch;
	     branch = xr_trie_next(trie->root, &branch->node)) {
		struct xr_line line = { .function = xr_branch_function(branch),
					.calls = branch->calls,
					.total_ns = branch->total_ns,
					.self_ns = branch->self_ns,
					.flags = branch->flags,
					.depth = branch->node.depth - 1 };

		g_array_append_val(lines, line);
	}
	return lines;
}
