/* tree.c: xrayctl tree: calls in the order of time, or merged by their stack. */
#include "analysis/around.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"
#include "xrayctl/ui/place.h"

#include <stdio.h>

enum {
	TIMED = XR_LINES_START | XR_LINES_SELF,
	CALLERS = XR_LINES_SHARE | XR_LINES_CALLS,
	MERGED = CALLERS | XR_LINES_SELF,
	DEFAULT_LINES = 100000,
};

struct tree {
	struct xr_reading reading;
	struct xr_outline outline;
	char *around;
	uint64_t ppm;
	gboolean shows_source;
	json_object *root; /* NULL for text */
	GError *error;	   /* from reading lines back while they are printed */
};

/* One thread's lines, until its JSON is printed. */
struct waiting_thread {
	struct tree *tree;
	const struct xr_thread *thread;
};

/* Where a thread's lines go: to the table, or else to the stream. */
struct line_printer {
	unsigned columns;
	struct xr_table *table;
	struct xr_json_stream *stream;
};

static unsigned with_source(const struct tree *tree, unsigned columns)
{
	return columns | (tree->shows_source ? XR_LINES_SOURCE : 0);
}

static int check_pass(struct tree *tree, bool good, GError *error)
{
	if (good && tree->shows_source)
		xr_sources_find(tree->reading.trace);
	return xr_reading_check(&tree->reading, good, error);
}

static void print_batch(const GArray *lines, void *data)
{
	const struct line_printer *printer = data;

	if (printer->table)
		xr_lines_add_rows(lines, printer->columns, 0, 0, printer->table);
	else
		xr_lines_stream_json(lines, printer->columns, 0, printer->stream);
}

static void print_lines(struct tree *tree, const struct xr_thread *thread, struct xr_table *table,
			struct xr_json_stream *stream)
{
	struct line_printer printer = { with_source(tree, TIMED), table, stream };

	if (!tree->error)
		xr_outline_visit(&tree->outline, thread, print_batch, &printer, &tree->error);
}

static void stream_thread(struct xr_json_stream *stream, void *data)
{
	const struct waiting_thread *waiting = data;

	print_lines(waiting->tree, waiting->thread, NULL, stream);
}

static void show_outline(struct tree *tree)
{
	const GPtrArray *threads = tree->reading.trace->threads;
	json_object *array = tree->root ? xr_json_array(tree->root, "threads") : NULL;
	unsigned shown = 0;

	for (unsigned i = 0; i < threads->len; i++) {
		const struct xr_thread *thread = threads->pdata[i];

		if (!xr_outline_lines(&tree->outline, thread))
			continue;
		if (array) {
			json_object *object = xr_json_object(array, NULL);
			const struct waiting_thread waiting = { tree, thread };

			xr_lines_add_thread(thread, object);
			xr_json_fill_later(xr_json_array(object, "tree"), stream_thread,
					   g_memdup2(&waiting, sizeof(waiting)), g_free);
		} else {
			struct xr_table *table = xr_lines_table_new(with_source(tree, TIMED));

			fputs(shown++ ? "\n" : "", stdout);
			xr_lines_print_thread(thread, "");
			print_lines(tree, thread, table, NULL);
			xr_table_finish(table);
		}
	}
	if (array)
		xr_json_number(tree->root, "omitted", tree->outline.omitted);
	else if (tree->outline.omitted)
		printf("\nand %s more calls and events from about %s on: narrow the selection, or "
		       "use --merge or --lines\n",
		       xr_format_count(tree->outline.omitted).text,
		       xr_lines_moment(tree->outline.full_ns).text);
	else if (!shown)
		puts("No call is selected.");
}

static int show_in_order(struct tree *tree)
{
	GError *error = NULL;
	bool good = xr_outline_read(&tree->outline, tree->reading.trace, &error);
	int status = check_pass(tree, good, error);

	if (status == XR_EXIT_OK)
		show_outline(tree);
	return status;
}

static void show_branches(const struct tree *tree, const struct xr_trie *trie, unsigned columns,
			  const char *key, const char *heading)
{
	g_autoptr(GArray) lines = xr_merge_lines(trie);
	uint64_t whole_ns = ((const struct xr_branch *)trie->root)->total_ns;

	xr_lines_prune(lines, xr_lines_cutoff_ns(whole_ns, tree->ppm));
	if (tree->root) {
		xr_lines_add_json(lines, with_source(tree, columns), whole_ns,
				  xr_json_array(tree->root, key));
	} else {
		fputs(heading, stdout);
		xr_lines_print(lines, with_source(tree, columns), whole_ns);
	}
}

static int show_around(struct tree *tree)
{
	GError *error = NULL;
	struct xr_trie *callers = xr_merge_new(), *callees = xr_merge_new();
	bool good = xr_around_read(tree->reading.trace, tree->around, callers, callees, &error);
	int status = check_pass(tree, good, error);

	if (status == XR_EXIT_OK)
		status = xr_reading_need_function(&tree->reading, tree->around);
	if (status == XR_EXIT_OK) {
		show_branches(tree, callers, CALLERS, "callers",
			      "Callers, each below what it called:\n");
		show_branches(tree, callees, MERGED, "tree", "\nCallees:\n");
	}
	xr_trie_free(callers);
	xr_trie_free(callees);
	return status;
}

static int show_merged(struct tree *tree)
{
	GError *error = NULL;
	struct xr_trie *trie = xr_merge_new();
	bool good = xr_merge_read(trie, tree->reading.trace, &error);
	int status = check_pass(tree, good, error);

	if (status == XR_EXIT_OK)
		show_branches(tree, trie, MERGED, "tree", "");
	xr_trie_free(trie);
	return status;
}

static int show(struct tree *tree, bool merge, bool json)
{
	tree->root = json ? json_object_new_object() : NULL;

	int status = tree->around ? show_around(tree)
		     : merge	  ? show_merged(tree)
				  : show_in_order(tree);

	if (status != XR_EXIT_OK) {
		json_object_put(tree->root);
	} else if (json) {
		xr_caveats_add_json(tree->reading.trace, tree->root);
		xr_json_finish(tree->root);
	} else {
		xr_caveats_print(tree->reading.trace);
	}
	if (tree->error)
		status = xr_reading_check(&tree->reading, false, tree->error);
	xr_outline_fini(&tree->outline);
	return status;
}

int xr_cmd_tree(int argc, char **argv)
{
	struct tree tree = { .outline = { .max_lines = DEFAULT_LINES, .may_spool = true } };
	gboolean json = FALSE, merge = FALSE, unfolded = FALSE;
	g_autofree char *lines = NULL, *percent = NULL;
	const GOptionEntry entries[] = {
		{ "no-fold", 0, 0, G_OPTION_ARG_NONE, &unfolded, "Give every call its own line",
		  NULL },
		{ "lines", 'n', 0, G_OPTION_ARG_FILENAME, &lines,
		  "Stop after this many lines (100000); 0 for never", "N" },
		{ "merge", 0, 0, G_OPTION_ARG_NONE, &merge, "Add up the calls that share a stack",
		  NULL },
		{ "around", 0, 0, G_OPTION_ARG_FILENAME, &tree.around,
		  "Merge, and show this function's callers and callees", "GLOB" },
		{ "min-percent", 0, 0, G_OPTION_ARG_FILENAME, &percent,
		  "When merging, leave out what is below this share (0)", "PERCENT" },
		XR_PLACE_OPTION(&tree.shows_source),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Show each thread's calls in the order of time, with repeats folded.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_stack_limit(&tree.reading, context);
	xr_reading_add_options(&tree.reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_lines_parse_percent(percent, &tree.ppm) &&
	    xr_cli_count("--lines", lines, &tree.outline.max_lines))
		status = XR_EXIT_OK;
	merge |= tree.around != NULL;
	tree.outline.fold = !unfolded;
	if (status == XR_EXIT_OK && merge && (lines || unfolded))
		status = xr_cli_usage("--lines and --no-fold do not go with --merge or --around");
	if (status == XR_EXIT_OK && !merge && percent)
		status = xr_cli_usage("--min-percent needs --merge; or try --min-duration");
	if (status == XR_EXIT_OK)
		status = xr_reading_open(&tree.reading, argv + 1);
	if (status == XR_EXIT_OK && tree.around)
		status = xr_reading_resolve(&tree.reading, tree.around);
	if (status == XR_EXIT_OK)
		status = show(&tree, merge, json);
	g_free(tree.around);
	return xr_reading_finish(&tree.reading, status);
}
