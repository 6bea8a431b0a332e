/* llvm_graph.c: xrayctl graph and graph-diff: call graphs in DOT. */
#include "llvm_compat/palette.h"
#include "util/trie.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"
#include "xrayctl/ui/caveats.h"

#include <math.h>
#include <stdio.h>

enum {
	SIDES = 2, /* of a diff */
	LABEL_CHARACTERS = 40,
	VERTEX = 1, /* the depths in the trie */
	EDGE = 2,
};

enum {
	EDGE_LABEL,
	VERTEX_LABEL,
	EDGE_COLOUR,
	VERTEX_COLOUR,
	USES
};

/* A vertex's key is its function, or in a diff its name. Its children are its edges, each keyed by
 * the vertex that it calls. */
struct part {
	struct xr_node node;
	struct xr_histogram durations;
	double stats[SIDES][XR_STATS];
	bool present[SIDES];
	const char *name;
	uint32_t id;
	char *label; /* in DOT: "F1" */
};

struct graph {
	struct xr_llvm llvm;
	struct xr_trie *trie;
	struct part *root;   /* calls the outermost functions */
	GPtrArray *vertices; /* by function index, for the trace at hand */
	GStringChunk *names;
	bool is_diff;
	int side;
	uint32_t uncounted;
	size_t budget;
	char *flags[USES];
	int uses[USES];
	uint64_t label_characters;
};

static struct part *vertex_of(struct graph *graph, const struct xr_function *function)
{
	if (function->index >= graph->vertices->len)
		g_ptr_array_set_size(graph->vertices, (int)function->index + 1);

	struct part **vertex = (struct part **)&graph->vertices->pdata[function->index];

	if (!*vertex) {
		const char *name = g_string_chunk_insert_const(graph->names, function->name);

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

static void add_duration(struct graph *graph, struct part *part, int label, int colour,
			 const struct xr_call *call)
{
	if (is_percentile(label) || is_percentile(colour))
		xr_histogram_add(&part->durations, xr_call_duration_ns(call), &graph->budget);
	else
		xr_histogram_tally(&part->durations, xr_call_duration_ns(call));
}

static void leave_vertex(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct graph *graph = data;
	const struct xr_call *caller = xr_call_parent(call);
	struct part *vertex = (struct part *)call->user;

	if (call->flags & graph->uncounted)
		return;

	struct part *edge = xr_trie_child(
		graph->trie, caller ? (struct xr_node *)caller->user : &graph->root->node, vertex);

	edge->present[graph->side] = true;
	add_duration(graph, edge, graph->uses[EDGE_LABEL], graph->uses[EDGE_COLOUR], call);
	add_duration(graph, vertex, graph->uses[VERTEX_LABEL], graph->uses[VERTEX_COLOUR], call);
}

static int read_side(struct graph *graph, struct xr_reading *reading, bool deduce_sibling_calls)
{
	static const struct xr_call_visitor visitor = { enter_vertex, .exit = leave_vertex };

	graph->uncounted = xr_llvm_uncounted(deduce_sibling_calls);
	graph->budget = 2 * XR_HISTOGRAM_BUDGET; /* a call is in an edge and in a vertex */
	g_ptr_array_set_size(graph->vertices, 0);

	int status = xr_reading_calls(reading, &visitor, graph);

	for (unsigned i = 0; i < graph->trie->nodes->len; i++) {
		struct part *part = graph->trie->nodes->pdata[i];

		xr_llvm_stats(reading->trace, &part->durations, part->stats[graph->side]);
		xr_histogram_fini(&part->durations);
		part->durations = (struct xr_histogram){ 0 };
	}
	return status;
}

/* For a quoted DOT string; a record's label has more special characters than a plain one. */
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

/* Ids are per process, so two functions may have had one. */
static void label_vertices(const struct graph *graph)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	unsigned count = 0;

	for (unsigned i = 0; i < graph->trie->nodes->len; i++) {
		struct part *part = graph->trie->nodes->pdata[i];

		if (part->node.depth != VERTEX)
			continue;
		if (graph->is_diff)
			part->label = g_strdup_printf("F%u", count++);
		else if (g_hash_table_add(taken, GUINT_TO_POINTER(part->id)))
			part->label = g_strdup_printf("F%u", part->id);
		else
			part->label = g_strdup_printf("F%u_%u", part->id, i);
	}
}

static struct xr_formatted format_stat(const struct part *part, int stat)
{
	struct xr_formatted out = { "" };

	if (stat != XR_STAT_NONE)
		snprintf(out.text, sizeof(out.text), stat == XR_STAT_COUNT ? "%.0f" : "%e",
			 part->stats[0][stat]);
	return out;
}

static void print_graph_part(const struct graph *graph, const struct part *part, double highest)
{
	struct xr_output *out = graph->llvm.out;
	bool is_edge = part->node.depth == EDGE;
	int label = graph->uses[is_edge ? EDGE_LABEL : VERTEX_LABEL];
	int colour = graph->uses[is_edge ? EDGE_COLOUR : VERTEX_COLOUR];
	g_autofree char *name = is_edge ? NULL : escape(part->name, LABEL_CHARACTERS, label);

	if (part == graph->root)
		return;
	if (is_edge)
		xr_output_printf(out, "%s -> %s [label=\"%s\"",
				 ((struct part *)part->node.parent)->label,
				 ((const struct part *)part->node.key)->label,
				 format_stat(part, label).text);
	else if (label)
		xr_output_printf(out, "%s [label=\"{%s|%s}\"", part->label, name,
				 format_stat(part, label).text);
	else
		xr_output_printf(out, "%s [label=\"%s\"", part->label, name);
	if (colour)
		xr_output_printf(
			out, " color=\"%s\"",
			xr_palette_heat(highest > 0 ? sqrt(part->stats[0][colour] / highest) : 0)
				.text);
	xr_output_text(out, "];\n");
}

static double change_of(const struct part *part, int stat)
{
	double before = part->stats[0][stat], after = part->stats[1][stat];

	return before == after ? 0 : after / before - 1;
}

static void print_diff_part(const struct graph *graph, const struct part *part,
			    double highest G_GNUC_UNUSED)
{
	struct xr_output *out = graph->llvm.out;
	bool is_edge = part->node.depth == EDGE, in_both = part->present[0] && part->present[1];
	int label = graph->uses[is_edge ? EDGE_LABEL : VERTEX_LABEL];
	int stat = graph->uses[is_edge ? EDGE_COLOUR : VERTEX_COLOUR];
	struct xr_formatted change = { "" }, colour = { "black" };

	if (!in_both)
		g_strlcpy(colour.text, part->present[0] ? "#FF0000" : "#00FF00",
			  sizeof(colour.text));
	else if (stat)
		colour = xr_palette_change(change_of(part, stat));
	if (in_both && label)
		snprintf(change.text, sizeof(change.text), "%.2f%%", 100 * change_of(part, label));
	if (part == graph->root) {
		xr_output_printf(out, "%s [label=\"F0\"]\n", part->label);
	} else if (is_edge) {
		const struct part *from = (struct part *)part->node.parent, *to = part->node.key;
		g_autofree char *from_name = escape(from->name, UINT64_MAX, false);
		g_autofree char *to_name = escape(to->name, UINT64_MAX, false);
		double width = in_both && stat ? change_of(part, stat) : 1;

		xr_output_printf(out,
				 "%s -> %s [tooltip=\"%s -> %s\" label=\"%s\" color=\"%s\" "
				 "labelfontcolor=\"%s\" penwidth=%.2f]\n",
				 from->label, to->label, from_name, to_name, change.text,
				 colour.text, colour.text, isfinite(width) ? fmax(width, 1) : 1);
	} else {
		g_autofree char *name = escape(part->name, graph->label_characters, label);
		g_autofree char *text = *change.text ? g_strdup_printf("{%s|%s}", name, change.text)
						     : g_strdup(name);

		xr_output_printf(out, "%s [label=\"%s\" color=\"%s\"]\n", part->label, text,
				 colour.text);
	}
}

static void print_parts(const struct graph *graph, uint32_t depth, int colour)
{
	const GPtrArray *nodes = graph->trie->nodes;
	double highest = 0;

	for (unsigned i = 0; i < nodes->len; i++) {
		const struct part *part = nodes->pdata[i];

		if (part->node.depth == depth)
			highest = fmax(highest, part->stats[0][colour]);
	}
	for (unsigned i = 0; i < nodes->len; i++)
		if (((struct xr_node *)nodes->pdata[i])->depth == depth)
			(graph->is_diff ? print_diff_part
					: print_graph_part)(graph, nodes->pdata[i], highest);
}

static void print_graph(const struct graph *graph)
{
	struct xr_output *out = graph->llvm.out;

	label_vertices(graph);
	xr_output_text(out, graph->is_diff ? "digraph xrayDiff {\n" : "digraph xray {\n");
	if (graph->uses[VERTEX_LABEL])
		xr_output_text(out,
			       graph->is_diff ? "node [shape=record]\n" : "node [shape=record];\n");
	print_parts(graph, EDGE, graph->uses[EDGE_COLOUR]);
	print_parts(graph, VERTEX, graph->uses[VERTEX_COLOUR]);
	xr_output_text(out, "}\n");
}

static int start(struct graph *graph, const char *arguments, const char *summary,
		 const GOptionEntry *entries, char **argv)
{
	static const char *const stats[] = { "none", "count", "min", "med", "90p",
					     "99p",  "max",   "sum", NULL };
	GOptionContext *context = xr_cli_options(arguments, summary, entries);

	graph->trie = xr_trie_new(sizeof(struct part));
	graph->root = xr_trie_child(graph->trie, graph->trie->root, NULL);
	graph->root->name = "F0";
	graph->vertices = g_ptr_array_new();
	graph->names = g_string_chunk_new(BUFSIZ);
	g_option_context_set_description(context,
					 "STAT is none, count, min, med, 90p, 99p, max or sum.\n");
	xr_reading_add_selectors(&graph->llvm.reading, context);
	if (!xr_llvm_parse(&graph->llvm, context, entries, argv))
		return XR_EXIT_USAGE;
	for (int use = 0; use < USES; use++)
		if (!xr_cli_choice("a label or a colour", graph->flags[use], stats,
				   &graph->uses[use]))
			return XR_EXIT_USAGE;
	return XR_EXIT_OK;
}

static int finish(struct graph *graph, int status)
{
	if (status == XR_EXIT_OK)
		print_graph(graph);
	for (unsigned i = 0; i < graph->trie->nodes->len; i++)
		g_free(((struct part *)graph->trie->nodes->pdata[i])->label);
	for (int use = 0; use < USES; use++)
		g_free(graph->flags[use]);
	g_string_chunk_free(graph->names);
	g_ptr_array_unref(graph->vertices);
	xr_trie_free(graph->trie);
	return xr_llvm_finish(&graph->llvm, status);
}

#define STAT_FLAGS(graph, edge_colour, vertex_colour)                                              \
	XR_LLVM_VALUE("edge-label", 'e', &(graph).flags[EDGE_LABEL], "Label the edges", "STAT"),   \
		XR_LLVM_VALUE("vertex-label", 'v', &(graph).flags[VERTEX_LABEL],                   \
			      "Label the vertices", "STAT"),                                       \
		XR_LLVM_VALUE(edge_colour, 'c', &(graph).flags[EDGE_COLOUR], "Colour the edges",   \
			      "STAT"),                                                             \
		XR_LLVM_VALUE(vertex_colour, 'b', &(graph).flags[VERTEX_COLOUR],                   \
			      "Colour the vertices", "STAT")

int xr_cmd_graph(int argc G_GNUC_UNUSED, char **argv)
{
	struct graph graph = { 0 };
	struct xr_llvm *llvm = &graph.llvm;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_MAP(llvm),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_DEDUCE(llvm),
		STAT_FLAGS(graph, "color-edges", "color-vertices"),
		{ 0 },
	};
	int status = start(&graph, "[LOG...]", "Print the call graph in DOT.", entries, argv);

	if (status == XR_EXIT_OK)
		status = xr_llvm_open(llvm);
	if (status == XR_EXIT_OK)
		status = read_side(&graph, &llvm->reading, llvm->deduce_sibling_calls);
	return finish(&graph, status);
}

static int read_sides(struct graph *graph, char *const maps[SIDES], const gboolean deduce[SIDES])
{
	struct xr_llvm *llvm = &graph->llvm;
	g_autofree char *shared_map = g_strdup(llvm->reading.map_path);
	int status = XR_EXIT_OK;

	if (g_strv_length(llvm->inputs) != SIDES)
		return xr_cli_usage("graph-diff takes two logs");
	llvm->reading.options.in_ticks = true;
	for (int side = 0; side < SIDES && status == XR_EXIT_OK; side++) {
		if (llvm->reading.trace)
			xr_caveats_say(llvm->reading.trace);
		g_free(llvm->reading.map_path);
		llvm->reading.map_path = g_strdup(maps[side] ? maps[side] : shared_map);
		graph->side = side;
		status = xr_reading_open(&llvm->reading, (char *[]){ llvm->inputs[side], NULL });
		if (status == XR_EXIT_OK)
			status = read_side(graph, &llvm->reading,
					   deduce[side] < 0 ? llvm->deduce_sibling_calls
							    : deduce[side]);
	}
	return status ? status
		      : xr_reading_open_output(&llvm->reading, llvm->output_path, &llvm->out);
}

#define SIDE_FLAGS(n, map, keep_going, deduce)                                                     \
	XR_LLVM_VALUE("instr-map-" n, 0, map, "The map of LOG" n " alone; also -m" n, "FILE"),     \
		XR_LLVM_FLAG("keep-going-" n, 0, keep_going,                                       \
			     "The same for LOG" n " alone; also -k" n),                            \
		XR_LLVM_FLAG("deduce-sibling-calls-" n, 0, deduce,                                 \
			     "The same for LOG" n " alone; also -d" n),                            \
		{ "m" n, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, map, NULL, NULL },        \
		{ "k" n, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, keep_going, NULL, NULL },     \
	{                                                                                          \
		"d" n, 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, deduce, NULL, NULL              \
	}

int xr_cmd_graph_diff(int argc G_GNUC_UNUSED, char **argv)
{
	struct graph graph = { .is_diff = true, .label_characters = LABEL_CHARACTERS };
	struct xr_llvm *llvm = &graph.llvm;
	g_autofree char *first_map = NULL, *second_map = NULL, *characters = NULL;
	gboolean deduce[SIDES] = { -1, -1 };
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_VALUE("instr-map", 'm', &llvm->reading.map_path,
			      "The binary or YAML map that names the functions", "FILE"),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_DEDUCE(llvm),
		SIDE_FLAGS("1", &first_map, &llvm->keep_going, &deduce[0]),
		SIDE_FLAGS("2", &second_map, &llvm->keep_going, &deduce[1]),
		STAT_FLAGS(graph, "edge-color", "vertex-color"),
		XR_LLVM_VALUE("vertex-label-trun", 't', &characters,
			      "Cut names after N characters (40)", "N"),
		{ 0 },
	};
	int status =
		start(&graph, "LOG1 LOG2",
		      "Print how the call graph changed, in DOT. Functions are matched by name.",
		      entries, argv);

	if (status == XR_EXIT_OK &&
	    !xr_cli_count("--vertex-label-trun", characters, &graph.label_characters))
		status = XR_EXIT_USAGE;
	if (status == XR_EXIT_OK)
		status = read_sides(&graph, (char *[]){ first_map, second_map }, deduce);
	return finish(&graph, status);
}
