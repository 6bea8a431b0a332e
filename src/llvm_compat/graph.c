#include "llvm_compat/graph.h"

#include "llvm_compat/palette.h"
#include "util/slots.h"

#include <math.h>
#include <stdio.h>

enum {
	LABEL_CHARACTERS = 40,
	VERTEX = 1, /* the depths in the trie */
	EDGE = 2,
};

/* A vertex or an edge, stored in a trie of two levels. A vertex is keyed by its function, or in a
 * diff by its name. Its children are its outgoing edges, each keyed by the callee's vertex. */
struct xr_graph_item {
	struct xr_node node;
	struct xr_histogram durations;
	double stats[XR_GRAPH_SIDES][XR_STATS];
	bool present[XR_GRAPH_SIDES];
	const char *name;
	uint32_t id;
	char dot_id[24]; /* of a vertex, such as "F1" */
};

void xr_graph_init(struct xr_graph *graph)
{
	graph->label_characters = LABEL_CHARACTERS;
	graph->trie = xr_trie_new(sizeof(struct xr_graph_item));
	graph->root = xr_trie_child(graph->trie, graph->trie->root, NULL);
	graph->root->name = "F0";
	graph->vertices = xr_slots_new(sizeof(struct xr_graph_item *), NULL);
	graph->strings = g_string_chunk_new(BUFSIZ);
}

void xr_graph_fini(struct xr_graph *graph)
{
	g_string_chunk_free(graph->strings);
	g_array_unref(graph->vertices);
	xr_trie_free(graph->trie);
}

static struct xr_graph_item *vertex_of(struct xr_graph *graph, const struct xr_function *function)
{
	struct xr_graph_item **vertex =
		XR_SLOT(graph->vertices, struct xr_graph_item *, function->index);

	if (!*vertex) {
		const char *name = g_string_chunk_insert_const(graph->strings, function->name);

		*vertex = xr_trie_child(graph->trie, graph->trie->root,
					graph->is_diff ? (const void *)name : function);
		(*vertex)->name = name;
		(*vertex)->id = function->id;
		(*vertex)->present[graph->side] = true;
	}
	return *vertex;
}

static void enter_vertex(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	call->user = (uintptr_t)vertex_of(data, call->function);
}

static bool is_percentile(int stat)
{
	return stat >= XR_STAT_MEDIAN && stat <= XR_STAT_99P;
}

static void add_duration(struct xr_graph *graph, struct xr_graph_item *item, int label, int colour,
			 const struct xr_call *call)
{
	if (is_percentile(label) || is_percentile(colour))
		xr_histogram_add(&item->durations, xr_call_duration_ns(call), &graph->budget);
	else
		xr_histogram_tally(&item->durations, xr_call_duration_ns(call));
}

static void leave_vertex(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct xr_graph *graph = data;
	const struct xr_call *caller = xr_call_parent(call);
	struct xr_graph_item *vertex = (struct xr_graph_item *)call->user;

	if (call->flags & graph->uncounted)
		return;

	struct xr_graph_item *edge = xr_trie_child(
		graph->trie, caller ? (struct xr_node *)caller->user : &graph->root->node, vertex);

	edge->present[graph->side] = true;
	add_duration(graph, edge, graph->stats[XR_EDGE_LABEL], graph->stats[XR_EDGE_COLOUR], call);
	add_duration(graph, vertex, graph->stats[XR_VERTEX_LABEL], graph->stats[XR_VERTEX_COLOUR],
		     call);
}

bool xr_graph_read(struct xr_graph *graph, struct xr_trace *trace, bool deduce_sibling_calls,
		   GError **error)
{
	static const struct xr_call_visitor visitor = { enter_vertex, .exit = leave_vertex };

	graph->uncounted = xr_llvm_uncounted(deduce_sibling_calls);
	graph->budget = 2 * XR_HISTOGRAM_BUDGET; /* each call is added to an edge and to a vertex */
	g_array_set_size(graph->vertices, 0);

	bool good = xr_calls_read(trace, &visitor, graph, error);

	for (unsigned i = 0; i < graph->trie->nodes->len; i++) {
		struct xr_graph_item *item = graph->trie->nodes->pdata[i];

		xr_llvm_stats(trace, &item->durations, item->stats[graph->side]);
		xr_histogram_fini(&item->durations);
		item->durations = (struct xr_histogram){ 0 };
	}
	graph->side++;
	return good;
}

/* Escapes a name for a quoted DOT string, and cuts it after `characters`. The label of a
 * record-shaped vertex has more special characters than a plain label. */
static char *escape(const char *name, uint64_t characters, bool in_record)
{
	g_autofree char *safe = xr_text_safe(name);
	GString *out = g_string_new(NULL);
	bool cut = (uint64_t)g_utf8_strlen(safe, -1) > characters;

	if (cut)
		*g_utf8_offset_to_pointer(safe, (glong)characters) = '\0';
	for (const char *at = safe; *at; at++) {
		if (strchr(in_record ? "\"\\{}|" : "\"\\", *at))
			g_string_append_c(out, '\\');
		if (strchr("&<>", *at))
			g_string_append(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
		else
			g_string_append_c(out, *at);
	}
	return g_string_free(g_string_append(out, cut ? "..." : ""), FALSE);
}

/* Function ids are unique only within a process, so a repeated one gets a suffix. */
static void assign_dot_ids(const struct xr_graph *graph)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	unsigned count = 0;

	for (unsigned i = 0; i < graph->trie->nodes->len; i++) {
		struct xr_graph_item *item = graph->trie->nodes->pdata[i];

		if (item->node.depth != VERTEX)
			continue;
		if (graph->is_diff)
			snprintf(item->dot_id, sizeof(item->dot_id), "F%u", count++);
		else if (g_hash_table_add(taken, GUINT_TO_POINTER(item->id)))
			snprintf(item->dot_id, sizeof(item->dot_id), "F%u", item->id);
		else
			snprintf(item->dot_id, sizeof(item->dot_id), "F%u_%u", item->id, i);
	}
}

static struct xr_formatted format_stat(const struct xr_graph_item *item, int stat)
{
	struct xr_formatted out = { "" };

	if (stat != XR_STAT_NONE)
		snprintf(out.text, sizeof(out.text), stat == XR_STAT_COUNT ? "%.0f" : "%e",
			 item->stats[0][stat]);
	return out;
}

static void print_item(const struct xr_graph *graph, struct xr_output *out,
		       const struct xr_graph_item *item, double highest)
{
	bool is_edge = item->node.depth == EDGE;
	int label = graph->stats[is_edge ? XR_EDGE_LABEL : XR_VERTEX_LABEL];
	int colour = graph->stats[is_edge ? XR_EDGE_COLOUR : XR_VERTEX_COLOUR];
	g_autofree char *name = is_edge ? NULL : escape(item->name, LABEL_CHARACTERS, label);

	if (item == graph->root)
		return;
	if (is_edge)
		xr_output_printf(out, "%s -> %s [label=\"%s\"",
				 ((struct xr_graph_item *)item->node.parent)->dot_id,
				 ((const struct xr_graph_item *)item->node.key)->dot_id,
				 format_stat(item, label).text);
	else if (label)
		xr_output_printf(out, "%s [label=\"{%s|%s}\"", item->dot_id, name,
				 format_stat(item, label).text);
	else
		xr_output_printf(out, "%s [label=\"%s\"", item->dot_id, name);
	if (colour)
		xr_output_printf(
			out, " color=\"%s\"",
			xr_palette_heat(highest > 0 ? sqrt(item->stats[0][colour] / highest) : 0)
				.text);
	xr_output_text(out, "];\n");
}

static double change_of(const struct xr_graph_item *item, int stat)
{
	double before = item->stats[0][stat], after = item->stats[1][stat];

	return before == after ? 0 : after / before - 1;
}

static void print_diff_item(const struct xr_graph *graph, struct xr_output *out,
			    const struct xr_graph_item *item, double highest G_GNUC_UNUSED)
{
	bool is_edge = item->node.depth == EDGE, in_both = item->present[0] && item->present[1];
	int label = graph->stats[is_edge ? XR_EDGE_LABEL : XR_VERTEX_LABEL];
	int stat = graph->stats[is_edge ? XR_EDGE_COLOUR : XR_VERTEX_COLOUR];
	struct xr_formatted change = { "" }, colour = { "black" };

	if (!in_both)
		g_strlcpy(colour.text, item->present[0] ? "#FF0000" : "#00FF00",
			  sizeof(colour.text));
	else if (stat)
		colour = xr_palette_change(change_of(item, stat));
	if (in_both && label)
		snprintf(change.text, sizeof(change.text), "%.2f%%", 100 * change_of(item, label));
	if (item == graph->root) {
		xr_output_printf(out, "%s [label=\"F0\"]\n", item->dot_id);
	} else if (is_edge) {
		const struct xr_graph_item *from = (struct xr_graph_item *)item->node.parent,
					   *to = item->node.key;
		g_autofree char *from_name = escape(from->name, UINT64_MAX, false);
		g_autofree char *to_name = escape(to->name, UINT64_MAX, false);
		double width = in_both && stat ? change_of(item, stat) : 1;

		xr_output_printf(out,
				 "%s -> %s [tooltip=\"%s -> %s\" label=\"%s\" color=\"%s\" "
				 "labelfontcolor=\"%s\" penwidth=%.2f]\n",
				 from->dot_id, to->dot_id, from_name, to_name, change.text,
				 colour.text, colour.text, isfinite(width) ? fmax(width, 1) : 1);
	} else {
		g_autofree char *name = escape(item->name, graph->label_characters, label);
		g_autofree char *text = *change.text ? g_strdup_printf("{%s|%s}", name, change.text)
						     : g_strdup(name);

		xr_output_printf(out, "%s [label=\"%s\" color=\"%s\"]\n", item->dot_id, text,
				 colour.text);
	}
}

static void print_items(const struct xr_graph *graph, struct xr_output *out, uint32_t depth,
			int colour)
{
	const GPtrArray *nodes = graph->trie->nodes;
	double highest = 0;

	for (unsigned i = 0; i < nodes->len; i++) {
		const struct xr_graph_item *item = nodes->pdata[i];

		if (item->node.depth == depth)
			highest = fmax(highest, item->stats[0][colour]);
	}
	for (unsigned i = 0; i < nodes->len; i++)
		if (((struct xr_node *)nodes->pdata[i])->depth == depth)
			(graph->is_diff ? print_diff_item : print_item)(graph, out, nodes->pdata[i],
									highest);
}

void xr_graph_write(const struct xr_graph *graph, struct xr_output *out)
{
	assign_dot_ids(graph);
	xr_output_text(out, graph->is_diff ? "digraph xrayDiff {\n" : "digraph xray {\n");
	if (graph->stats[XR_VERTEX_LABEL])
		xr_output_text(out,
			       graph->is_diff ? "node [shape=record]\n" : "node [shape=record];\n");
	print_items(graph, out, EDGE, graph->stats[XR_EDGE_COLOUR]);
	print_items(graph, out, VERTEX, graph->stats[XR_VERTEX_COLOUR]);
	xr_output_text(out, "}\n");
}
