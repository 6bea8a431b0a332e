/* last.c: xrayctl last: where each thread was when the trace ended, and what it had just done. */
#include "analysis/last.h"

#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"
#include "xrayctl/ui/place.h"

#include <stdio.h>

enum {
	DEFAULT_LINES = 20,
	MAX_LINES = 100000,
};

static void print_ending(const struct xr_ending *ending, unsigned columns)
{
	g_autofree char *when = g_strdup_printf(": last event at %s, %s before the end",
						xr_lines_moment(ending->last_ns).text,
						xr_format_ns(ending->silent_ns).text);

	xr_lines_print_thread(ending->thread, when);
	puts(ending->stack->len ? "Open calls, the innermost first:" : "No call is open.");
	if (ending->stack->len)
		xr_lines_print(ending->stack, columns, 0);
	if (ending->recent->len) {
		puts("Final calls:");
		xr_lines_print(ending->recent, columns, 0);
	}
}

static void add_ending(const struct xr_ending *ending, unsigned columns, json_object *object)
{
	xr_lines_add_thread(ending->thread, object);
	xr_json_number(object, "last_ns", ending->last_ns);
	xr_json_number(object, "silent_ns", ending->silent_ns);
	xr_lines_add_json(ending->stack, columns, 0, xr_json_array(object, "stack"));
	xr_lines_add_json(ending->recent, columns, 0, xr_json_array(object, "tree"));
}

static void print_text(const GArray *endings, unsigned columns, const struct xr_trace *trace)
{
	for (unsigned i = 0; i < endings->len; i++) {
		fputs(i ? "\n" : "", stdout);
		print_ending(&g_array_index(endings, struct xr_ending, i), columns);
	}
	if (endings->len == 0)
		puts("No call is selected.");
	xr_caveats_print(trace);
}

static void print_json(const GArray *endings, unsigned columns, const struct xr_trace *trace)
{
	json_object *root = json_object_new_object();
	json_object *threads = xr_json_array(root, "threads");

	for (unsigned i = 0; i < endings->len; i++)
		add_ending(&g_array_index(endings, struct xr_ending, i), columns,
			   xr_json_object(threads, NULL));
	xr_caveats_add_json(trace, root);
	xr_json_finish(root);
}

static int show(struct xr_reading *reading, uint64_t max_lines, bool json, bool shows_source)
{
	GError *error = NULL;
	g_autoptr(GArray) endings = xr_endings_read(reading->trace, max_lines, &error);
	int status = xr_reading_check(reading, endings != NULL, error);
	unsigned columns = XR_LINES_START | (shows_source ? XR_LINES_SOURCE : 0);

	if (shows_source)
		xr_sources_find(reading->trace);
	if (endings && status == XR_EXIT_OK)
		(json ? print_json : print_text)(endings, columns, reading->trace);
	return status;
}

int xr_cmd_last(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	uint64_t max_lines = DEFAULT_LINES;
	gboolean json = FALSE, source = FALSE;
	g_autofree char *lines = NULL;
	const GOptionEntry entries[] = {
		{ "lines", 'n', 0, G_OPTION_ARG_FILENAME, &lines,
		  "Show this many final calls and events of each thread (20)", "N" },
		XR_PLACE_OPTION(&source),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]",
		"Show each thread's open calls and final calls, for a crash or a hang.", entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--lines", lines, &max_lines))
		status = max_lines <= MAX_LINES
				 ? xr_reading_open(&reading, argv + 1)
				 : xr_cli_usage("--lines must be at most %d", MAX_LINES);
	if (status == XR_EXIT_OK)
		status = show(&reading, max_lines, json, source);
	return xr_reading_finish(&reading, status);
}
