/* top.c: xrayctl top: a live table of a process's most called functions. It reads the event blocks
 * in the process's segment while the collector drains them, and changes nothing there. */
#include "common/units.h"
#include "trace/function_table.h"
#include "tracee/clock.h"
#include "tracee/monitor.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"
#include "xrayctl/ui/json.h"
#include "xrayctl/ui/table.h"

#include <stdio.h>
#include <unistd.h>

enum {
	POLL_MS = 5
};

struct screen {
	struct xr_client client;
	struct xr_module_table modules;
	struct xr_monitor monitor;
	struct xr_function_table functions;
	uint64_t rows;
	bool as_json;
};

static uint64_t emitted_events(const struct xr_view *view)
{
	uint64_t events = view->header->dropped;

	for (uint32_t index = xr_view_blocks(view); index--;)
		events += xr_cursor_events(view->segment.blocks[index].cursor);
	return events;
}

static const struct xr_function *function_of(struct screen *screen, uint32_t id)
{
	const struct xr_module_file *file = xr_module_table_find(&screen->modules, id);
	uint64_t address = xr_module_file_address(file, id);
	struct xr_function_names *names =
		file->binary ? xr_names_from_binary(file->binary, address) : NULL;
	g_autofree char *number = g_strdup_printf("#%u", id);

	if (!names)
		names = xr_is_wait_id(id) ? xr_names_new(xr_module_file_symbol(file, id), NULL)
					  : xr_names_new("", number);
	xr_names_set_place(names, file->path, address);

	const struct xr_function *function =
		xr_function_table_add(&screen->functions, id, names, file->build_id);

	xr_names_unref(names);
	return function;
}

/* Drained blocks are soon reused, so we may see only a sample. It is scaled to the true total. */
static void show(struct screen *screen, uint64_t events, double seconds)
{
	struct xr_monitor *monitor = &screen->monitor;
	g_autofree char *program = xr_text_safe(screen->client.view.identity.program);
	json_object *root = screen->as_json ? json_object_new_object() : NULL;
	json_object *functions = root ? xr_json_array(root, "functions") : NULL;
	struct xr_table *table = root ? NULL : xr_table_new(">calls/s|>events|function");
	double rate = (double)events / seconds;
	double seen = 0;

	xr_monitor_rank(monitor);
	for (guint i = 0; i < monitor->active->len; i++)
		seen += (double)xr_monitor_counts(monitor,
						  g_array_index(monitor->active, uint32_t, i))
				->events;
	/* A label depends on the other functions of its name, so add them all first. */
	for (guint i = 0; i < MIN(monitor->active->len, screen->rows); i++)
		function_of(screen, g_array_index(monitor->active, uint32_t, i));
	for (guint i = 0; i < MIN(monitor->active->len, screen->rows); i++) {
		uint32_t id = g_array_index(monitor->active, uint32_t, i);
		const struct xr_function_counts *counts = xr_monitor_counts(monitor, id);
		uint64_t call_rate = (uint64_t)((double)counts->calls / seen * rate + 0.5);
		const struct xr_function *named = function_of(screen, id);

		if (table) {
			xr_table_add_count(table, call_rate);
			xr_table_add(table, xr_format_percent((double)counts->events, seen).text);
			xr_table_add_label(table, "", named->label, "");
			continue;
		}

		json_object *function = xr_json_object(functions, NULL);

		xr_json_string(function, "name", named->name);
		xr_json_string(function, "label", named->label);
		xr_json_number(function, "calls_per_second", call_rate);
	}
	if (root) {
		xr_json_number(root, "events_per_second", (uint64_t)rate);
		xr_json_bool(root, "sampled", monitor->missed_some);
		xr_json_finish(root);
		return;
	}

	const struct xr_header *header = screen->client.view.header;

	printf("%s%s (%u): %s events/s%s%s\n", xr_cli_columns() ? "\033[H\033[2J" : "", program,
	       screen->client.listing.pid, xr_format_count((uint64_t)rate).text,
	       monitor->missed_some ? ", of which this is a sample" : "",
	       header->selection[header->selection_number % 2].policy == XR_POLICY_OFF
		       ? "; tracing is off, and xrayctl on starts it"
		       : "");
	xr_table_finish(table);
}

static void refresh(struct screen *screen, uint64_t interval_ns)
{
	const struct xr_view *view = &screen->client.view;
	uint64_t start_ns = xr_clock_ns(CLOCK_MONOTONIC);
	uint64_t before = emitted_events(view);
	uint64_t elapsed_ns;

	xr_monitor_skip(&screen->monitor);
	do {
		g_usleep(POLL_MS * G_TIME_SPAN_MILLISECOND);
		xr_monitor_poll(&screen->monitor);
		elapsed_ns = xr_clock_ns(CLOCK_MONOTONIC) - start_ns;
	} while (elapsed_ns < interval_ns && xr_owner_lives(view->fd));

	uint64_t after = emitted_events(view);

	show(screen, after > before ? after - before : 0, (double)elapsed_ns / XR_NS_PER_S);
}

int xr_cmd_top(int argc, char **argv)
{
	g_autofree char *interval = NULL, *count = NULL, *rows = NULL;
	gboolean as_json = FALSE;
	const GOptionEntry entries[] = {
		{ "interval", 'd', 0, G_OPTION_ARG_FILENAME, &interval, "Time between tables (1s)",
		  "TIME" },
		{ "count", 'n', 0, G_OPTION_ARG_FILENAME, &count,
		  "Stop after this many (on a terminal never, otherwise 1)", "N" },
		{ "rows", 0, 0, G_OPTION_ARG_FILENAME, &rows, "How many functions to show (20)",
		  "N" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print a JSON object for each table",
		  NULL },
		{ 0 },
	};
	static struct screen screen = { .rows = 20 };
	uint64_t interval_ns = XR_NS_PER_S;
	uint64_t left = isatty(STDOUT_FILENO) ? UINT64_MAX : 1;
	GOptionContext *context = xr_cli_options(
		"PID", "Show the functions that a traced process calls most, as it runs.", entries);

	if (!xr_cli_parse(context, &argc, &argv) ||
	    !xr_cli_duration("--interval", interval, &interval_ns) ||
	    !xr_cli_count("--count", count, &left) || !xr_cli_count("--rows", rows, &screen.rows))
		return XR_EXIT_USAGE;

	int status = xr_live_open(&screen.client, argc, argv);

	if (status != XR_EXIT_OK)
		return status;
	screen.as_json = as_json;
	xr_module_table_init(&screen.modules, &screen.client.view, false);
	xr_function_table_init(&screen.functions, false);
	xr_monitor_init(&screen.monitor, &screen.modules);
	for (; left && xr_owner_lives(screen.client.view.fd) && fflush(stdout) == 0; left--)
		refresh(&screen, interval_ns);
	if (left)
		xr_cli_say("process %u has ended", screen.client.listing.pid);
	xr_function_table_fini(&screen.functions);
	xr_monitor_fini(&screen.monitor);
	xr_module_table_fini(&screen.modules);
	xr_live_close(&screen.client);
	return XR_EXIT_OK;
}
