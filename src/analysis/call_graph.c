#include "analysis/call_graph.h"

#include "util/slots.h"

enum {
	RECENT_BITS = 14,
};

struct function_edges {
	GPtrArray *from_callers;
	GPtrArray *to_callees;
};

struct xr_call_graph {
	GHashTable *edges;
	GArray *functions; /* struct function_edges, by index */
	struct xr_call_edge *recent[1 << RECENT_BITS];
};

static guint hash_edge(const void *key)
{
	const struct xr_call_edge *edge = key;
	uint64_t pair = (uintptr_t)edge->caller * 31 + (uintptr_t)edge->callee;

	return (guint)(pair * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean is_same_edge(const void *left, const void *right)
{
	const struct xr_call_edge *a = left, *b = right;

	return a->caller == b->caller && a->callee == b->callee;
}

static void clear_function(void *slot)
{
	struct function_edges *edges = slot;

	g_clear_pointer(&edges->from_callers, g_ptr_array_unref);
	g_clear_pointer(&edges->to_callees, g_ptr_array_unref);
}

struct xr_call_graph *xr_call_graph_new(void)
{
	struct xr_call_graph *graph = g_new0(struct xr_call_graph, 1);

	graph->edges = g_hash_table_new_full(hash_edge, is_same_edge, g_free, NULL);
	graph->functions = xr_slots_new(sizeof(struct function_edges), clear_function);
	return graph;
}

void xr_call_graph_free(struct xr_call_graph *graph)
{
	if (!graph)
		return;
	g_hash_table_unref(graph->edges);
	g_array_unref(graph->functions);
	g_free(graph);
}

static struct function_edges *edges_of(const struct xr_call_graph *graph,
				       const struct xr_function *function)
{
	struct function_edges *edges =
		XR_SLOT(graph->functions, struct function_edges, function->index);

	if (!edges->from_callers)
		*edges = (struct function_edges){ g_ptr_array_new(), g_ptr_array_new() };
	return edges;
}

static struct xr_call_edge *find_or_add(struct xr_call_graph *graph, const struct xr_call_edge *key)
{
	struct xr_call_edge *edge = g_hash_table_lookup(graph->edges, key);

	if (edge)
		return edge;
	edge = g_memdup2(key, sizeof(*key));
	g_hash_table_add(graph->edges, edge);
	g_ptr_array_add(edges_of(graph, edge->callee)->from_callers, edge);
	if (edge->caller)
		g_ptr_array_add(edges_of(graph, edge->caller)->to_callees, edge);
	return edge;
}

/* Whether the same caller has a call of the same callee open further out, which holds this one's
 * time. The search ends at the outermost call of either function. */
static bool is_inside_same_edge(const struct xr_call *call, const struct xr_call *parent)
{
	if (!parent || !(call->flags & parent->flags & XR_CALL_RECURSIVE))
		return false;
	for (const struct xr_call *inner = parent, *outer; (outer = xr_call_parent(inner));
	     inner = outer) {
		bool is_callee = inner->function == call->function;

		if (is_callee && outer->function == parent->function)
			return true;
		if ((is_callee || inner->function == parent->function) &&
		    !(inner->flags & XR_CALL_RECURSIVE))
			break;
	}
	return false;
}

void xr_call_graph_add_exit(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			    struct xr_call *call)
{
	struct xr_call_graph *graph = data;
	const struct xr_call *parent = xr_call_parent(call);
	const struct xr_call_edge key = { parent ? parent->function : NULL,
					  .callee = call->function };
	struct xr_call_edge **recent = &graph->recent[hash_edge(&key) >> (32 - RECENT_BITS)];

	if (G_UNLIKELY(!*recent || !is_same_edge(*recent, &key)))
		*recent = find_or_add(graph, &key);

	struct xr_call_edge *edge = *recent;

	edge->calls += !(call->flags & XR_CALL_REOPENED);
	if (is_inside_same_edge(call, parent))
		return;
	edge->total_ns += xr_call_duration_ns(call);
	if ((call->flags & (XR_CALL_RESUMED | XR_CALL_ABANDONED)) == XR_CALL_RESUMED)
		edge->total_ns += call->suspended_ns;
}

static void *fork_graph(void *data G_GNUC_UNUSED, unsigned helpers G_GNUC_UNUSED)
{
	return xr_call_graph_new();
}

static void join_graph(void *graph, void *forked, const struct xr_trace *trace G_GNUC_UNUSED)
{
	GHashTableIter walk;

	g_hash_table_iter_init(&walk, ((struct xr_call_graph *)forked)->edges);
	for (void *key; g_hash_table_iter_next(&walk, &key, NULL);) {
		const struct xr_call_edge *from = key;
		struct xr_call_edge *edge = find_or_add(
			graph, &(struct xr_call_edge){ from->caller, .callee = from->callee });

		edge->calls += from->calls;
		edge->total_ns += from->total_ns;
	}
	xr_call_graph_free(forked);
}

static void reset_graph(void *data)
{
	struct xr_call_graph *graph = data;

	memset(graph->recent, 0, sizeof(graph->recent));
	g_array_set_size(graph->functions, 0);
	g_hash_table_remove_all(graph->edges);
}

bool xr_call_graph_read(struct xr_call_graph *graph, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_sharing sharing = { fork_graph, .join = join_graph,
							.reset = reset_graph };
	static const struct xr_call_visitor visitor = { .exit = xr_call_graph_add_exit,
							.sharing = &sharing };

	return xr_calls_read(trace, &visitor, graph, error);
}

static uint32_t rank_of(const struct xr_function *function)
{
	return function ? function->index + 1 : 0;
}

/* Ties are broken, since edges are found in no fixed order. One of the two ends is always equal. */
static int longest_first(const void *left, const void *right)
{
	const struct xr_call_edge *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->total_ns != b->total_ns)
		return a->total_ns < b->total_ns ? 1 : -1;
	return (int)(rank_of(a->caller) + rank_of(a->callee) - rank_of(b->caller) -
		     rank_of(b->callee));
}

static GPtrArray *sorted_copy(GPtrArray *edges)
{
	GPtrArray *copy = g_ptr_array_copy(edges, NULL, NULL);

	g_ptr_array_sort(copy, longest_first);
	return copy;
}

GPtrArray *xr_call_graph_callers(const struct xr_call_graph *graph,
				 const struct xr_function *function)
{
	return sorted_copy(edges_of(graph, function)->from_callers);
}

GPtrArray *xr_call_graph_callees(const struct xr_call_graph *graph,
				 const struct xr_function *function)
{
	return sorted_copy(edges_of(graph, function)->to_callees);
}
