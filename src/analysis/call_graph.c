#include "analysis/call_graph.h"

#include "util/slots.h"

enum {
	FIRST_TABLE_BITS = 8,
	PENDING_CALLS = 32,
};

struct function_edges {
	GPtrArray *from_callers;
	GPtrArray *to_callees;
};

struct xr_call_graph {
	/* A hash table with linear probing, in which a free slot has no callee. Each call looks up
	 * its edge, and a GHashTable would take three cache misses for that where this takes one.
	 */
	struct xr_call_edge *edges;
	unsigned table_bits;
	size_t count;

	/* Calls wait here while the processor fetches their slots. */
	struct xr_call_edge pending[PENDING_CALLS];
	unsigned pending_count;

	GArray *functions; /* struct function_edges, by index; filled after the pass */
};

static void clear_function(void *slot)
{
	struct function_edges *edges = slot;

	g_clear_pointer(&edges->from_callers, g_ptr_array_unref);
	g_clear_pointer(&edges->to_callees, g_ptr_array_unref);
}

static size_t slots_of(const struct xr_call_graph *graph)
{
	return (size_t)1 << graph->table_bits;
}

static void reset_graph(void *data)
{
	struct xr_call_graph *graph = data;

	g_free(graph->edges);
	*graph = (struct xr_call_graph){ g_new0(struct xr_call_edge, 1 << FIRST_TABLE_BITS),
					 FIRST_TABLE_BITS, .functions = graph->functions };
}

struct xr_call_graph *xr_call_graph_new(void)
{
	struct xr_call_graph *graph = g_new0(struct xr_call_graph, 1);

	graph->functions = xr_slots_new(sizeof(struct function_edges), clear_function);
	reset_graph(graph);
	return graph;
}

void xr_call_graph_free(struct xr_call_graph *graph)
{
	if (!graph)
		return;
	g_free(graph->edges);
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

static size_t first_slot(const struct xr_call_graph *graph, const struct xr_call_edge *edge)
{
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	const uint64_t caller = (uintptr_t)edge->caller * golden;

	return (caller ^ caller >> 32 ^ (uintptr_t)edge->callee) * golden >>
	       (64 - graph->table_bits);
}

/* Returns the slot of the edge between the same functions, or the free one where it belongs. */
static struct xr_call_edge *find_slot(const struct xr_call_graph *graph,
				      const struct xr_call_edge *key)
{
	for (size_t slot = first_slot(graph, key);; slot = (slot + 1) & (slots_of(graph) - 1)) {
		struct xr_call_edge *edge = &graph->edges[slot];

		if (!edge->callee || (edge->callee == key->callee && edge->caller == key->caller))
			return edge;
	}
}

static void grow(struct xr_call_graph *graph)
{
	g_autofree struct xr_call_edge *old = graph->edges;
	const size_t old_slots = slots_of(graph);

	graph->table_bits++;
	graph->edges = g_new0(struct xr_call_edge, slots_of(graph));
	for (size_t i = 0; i < old_slots; i++)
		if (old[i].callee)
			*find_slot(graph, &old[i]) = old[i];
}

static void add_to_edge(struct xr_call_graph *graph, const struct xr_call_edge *calls)
{
	struct xr_call_edge *edge = find_slot(graph, calls);

	if (G_LIKELY(edge->callee)) {
		edge->calls += calls->calls;
		edge->total_ns += calls->total_ns;
		return;
	}
	*edge = *calls;
	if (++graph->count > slots_of(graph) / 6 * 5)
		grow(graph);
}

static void add_pending(struct xr_call_graph *graph)
{
	for (unsigned i = 0; i < graph->pending_count; i++)
		add_to_edge(graph, &graph->pending[i]);
	graph->pending_count = 0;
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

static void take_exit(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct xr_call_graph *graph = data;
	const struct xr_call *parent = xr_call_parent(call);
	struct xr_call_edge edge = { parent ? parent->function : NULL, call->function,
				     !(call->flags & XR_CALL_REOPENED), xr_call_duration_ns(call) };

	if ((call->flags & (XR_CALL_RESUMED | XR_CALL_ABANDONED)) == XR_CALL_RESUMED)
		edge.total_ns += call->suspended_ns;
	if (is_inside_same_edge(call, parent))
		edge.total_ns = 0;
	if (graph->pending_count == PENDING_CALLS)
		add_pending(graph);
	__builtin_prefetch(&graph->edges[first_slot(graph, &edge)]);
	graph->pending[graph->pending_count++] = edge;
}

static void *fork_graph(void *data G_GNUC_UNUSED, unsigned helpers G_GNUC_UNUSED)
{
	return xr_call_graph_new();
}

static void join_graph(void *data, void *forked, const struct xr_trace *trace G_GNUC_UNUSED)
{
	struct xr_call_graph *graph = data, *other = forked;

	add_pending(other);
	/* Edges that come in the order of their slots would crowd the start of a smaller table. */
	while (graph->table_bits < other->table_bits)
		grow(graph);
	for (size_t i = 0; i < slots_of(other); i++)
		if (other->edges[i].callee)
			add_to_edge(graph, &other->edges[i]);
	xr_call_graph_free(other);
}

bool xr_call_graph_read(struct xr_call_graph *graph, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_sharing sharing = { fork_graph, .join = join_graph,
							.reset = reset_graph };
	static const struct xr_call_visitor visitor = { .exit = take_exit, .sharing = &sharing };

	if (!xr_calls_read(trace, &visitor, graph, error))
		return false;
	add_pending(graph);
	for (size_t i = 0; i < slots_of(graph); i++) {
		struct xr_call_edge *edge = &graph->edges[i];

		if (edge->callee)
			g_ptr_array_add(edges_of(graph, edge->callee)->from_callers, edge);
		if (edge->caller)
			g_ptr_array_add(edges_of(graph, edge->caller)->to_callees, edge);
	}
	return true;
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
