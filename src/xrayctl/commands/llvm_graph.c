/* llvm_graph.c: the flags of `xrayctl graph` and `graph-diff`, which print call graphs in DOT. */
#include "llvm_compat/graph.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"
#include "xrayctl/ui/caveats.h"

struct graph_command {
	struct xr_llvm llvm;
	struct xr_graph graph;
	char *flags[XR_GRAPH_USES]; /* the names of the statistics, as typed */
};

static int start(struct graph_command *command, const char *arguments, const char *summary,
		 const GOptionEntry *entries, char **argv)
{
	static const char *const stats[] = { "none", "count", "min", "med", "90p",
					     "99p",  "max",   "sum", NULL };
	GOptionContext *context = xr_cli_options(arguments, summary, entries);

	xr_graph_init(&command->graph);
	g_option_context_set_description(context,
					 "STAT is none, count, min, med, 90p, 99p, max or sum.\n");
	xr_reading_add_selectors(&command->llvm.reading, context);
	if (!xr_llvm_parse(&command->llvm, context, entries, argv))
		return XR_EXIT_USAGE;
	for (int use = 0; use < XR_GRAPH_USES; use++)
		if (!xr_cli_choice("a label or a colour", command->flags[use], stats,
				   &command->graph.stats[use]))
			return XR_EXIT_USAGE;
	return XR_EXIT_OK;
}

static int read_side(struct graph_command *command, bool deduce_sibling_calls)
{
	struct xr_llvm *llvm = &command->llvm;

	return xr_llvm_check(llvm, xr_graph_read(&command->graph, llvm->reading.trace,
						 deduce_sibling_calls, &llvm->error));
}

static int finish(struct graph_command *command, int status)
{
	if (status == XR_EXIT_OK)
		xr_graph_write(&command->graph, command->llvm.out);
	for (int use = 0; use < XR_GRAPH_USES; use++)
		g_free(command->flags[use]);
	xr_graph_fini(&command->graph);
	return xr_llvm_finish(&command->llvm, status);
}

#define STAT_FLAGS(command, edge_colour, vertex_colour)                                            \
	XR_LLVM_VALUE("edge-label", 'e', &(command).flags[XR_EDGE_LABEL], "Label the edges",       \
		      "STAT"),                                                                     \
		XR_LLVM_VALUE("vertex-label", 'v', &(command).flags[XR_VERTEX_LABEL],              \
			      "Label the vertices", "STAT"),                                       \
		XR_LLVM_VALUE(edge_colour, 'c', &(command).flags[XR_EDGE_COLOUR],                  \
			      "Colour the edges", "STAT"),                                         \
		XR_LLVM_VALUE(vertex_colour, 'b', &(command).flags[XR_VERTEX_COLOUR],              \
			      "Colour the vertices", "STAT")

int xr_cmd_graph(int argc G_GNUC_UNUSED, char **argv)
{
	struct graph_command command = { 0 };
	struct xr_llvm *llvm = &command.llvm;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_MAP(llvm),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_DEDUCE(llvm),
		STAT_FLAGS(command, "color-edges", "color-vertices"),
		{ 0 },
	};
	int status = start(&command, "[LOG...]", "Print the call graph in DOT.", entries, argv);

	if (status == XR_EXIT_OK)
		status = xr_llvm_open(llvm);
	if (status == XR_EXIT_OK)
		status = read_side(&command, llvm->deduce_sibling_calls);
	return finish(&command, status);
}

static int read_sides(struct graph_command *command, char *const maps[XR_GRAPH_SIDES],
		      const gboolean deduce[XR_GRAPH_SIDES])
{
	struct xr_llvm *llvm = &command->llvm;
	g_autofree char *shared_map = g_strdup(llvm->reading.map_path);
	int status = XR_EXIT_OK;

	if (g_strv_length(llvm->inputs) != XR_GRAPH_SIDES)
		return xr_cli_usage("graph-diff takes two logs");
	llvm->reading.options.in_ticks = true;
	for (int side = 0; side < XR_GRAPH_SIDES && status == XR_EXIT_OK; side++) {
		if (llvm->reading.trace)
			xr_caveats_say(llvm->reading.trace);
		g_free(llvm->reading.map_path);
		llvm->reading.map_path = g_strdup(maps[side] ? maps[side] : shared_map);
		status = xr_reading_open(&llvm->reading, (char *[]){ llvm->inputs[side], NULL });
		if (status == XR_EXIT_OK)
			status = read_side(command, deduce[side] < 0 ? llvm->deduce_sibling_calls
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
		XR_LLVM_ENTRY("m" n, 0, G_OPTION_FLAG_HIDDEN, FILENAME, map, NULL, NULL),          \
		XR_LLVM_ENTRY("k" n, 0, G_OPTION_FLAG_HIDDEN, NONE, keep_going, NULL, NULL),       \
		XR_LLVM_ENTRY("d" n, 0, G_OPTION_FLAG_HIDDEN, NONE, deduce, NULL, NULL)

int xr_cmd_graph_diff(int argc G_GNUC_UNUSED, char **argv)
{
	struct graph_command command = { .graph.is_diff = true };
	struct xr_llvm *llvm = &command.llvm;
	g_autofree char *first_map = NULL, *second_map = NULL, *characters = NULL;
	gboolean deduce[XR_GRAPH_SIDES] = { -1, -1 };
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(llvm),
		XR_LLVM_VALUE("instr-map", 'm', &llvm->reading.map_path,
			      "The binary or YAML map that names the functions", "FILE"),
		XR_LLVM_KEEP_GOING(llvm),
		XR_LLVM_DEDUCE(llvm),
		SIDE_FLAGS("1", &first_map, &llvm->keep_going, &deduce[0]),
		SIDE_FLAGS("2", &second_map, &llvm->keep_going, &deduce[1]),
		STAT_FLAGS(command, "edge-color", "vertex-color"),
		XR_LLVM_VALUE("vertex-label-trun", 't', &characters,
			      "Cut names after N characters (40)", "N"),
		{ 0 },
	};
	int status =
		start(&command, "LOG1 LOG2",
		      "Print how the call graph changed, in DOT. Functions are matched by name.",
		      entries, argv);

	if (status == XR_EXIT_OK &&
	    !xr_cli_count("--vertex-label-trun", characters, &command.graph.label_characters))
		status = XR_EXIT_USAGE;
	if (status == XR_EXIT_OK)
		status = read_sides(&command, (char *[]){ first_map, second_map }, deduce);
	return finish(&command, status);
}
