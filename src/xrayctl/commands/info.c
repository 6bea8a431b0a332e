/* info.c: xrayctl info: what a trace holds, and what it lacks. */
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/table.h"

#include <stdio.h>

static const char *const format_names[] = { "", "basic", "fdr", "yaml" };
static const char *const state_names[] = { "open", "closed", "final" };

static bool is_listed(const struct xr_thread *thread)
{
	return thread->selected && (thread->events || thread->lost_events);
}

static const char *mode_of(const struct xr_process *process)
{
	if (!process->numbers[XR_PROCESS_START_NS])
		return NULL;
	return process->numbers[XR_PROCESS_MODE] ? "flight" : "stream";
}

static void add_lists(const struct xr_process *process, json_object *parent)
{
	json_object *threads = xr_json_array(parent, "threads");
	json_object *modules = xr_json_array(parent, "modules");
	json_object *files = xr_json_array(parent, "files");

	for (unsigned i = 0; i < process->threads->len; i++) {
		const struct xr_thread *thread = process->threads->pdata[i];

		if (!is_listed(thread))
			continue;

		json_object *object = xr_json_object(threads, NULL);

		xr_json_number(object, "tid", thread->tid);
		xr_json_string(object, "name", thread->name);
		xr_json_number(object, "events", thread->events);
		xr_json_number(object, "lost_events", thread->lost_events);
		xr_json_number(object, "first_ns", thread->first_ns);
		xr_json_number(object, "last_ns", thread->last_ns);
	}
	for (unsigned i = 0; i < process->modules->len; i++) {
		const struct xr_module *module = process->modules->pdata[i];
		json_object *object = xr_json_object(modules, NULL);

		xr_json_string(object, "path", module->path);
		xr_json_string(object, "build_id", module->build_id);
		xr_json_number(object, "first_id", module->first_id);
		xr_json_number(object, "functions", module->ids);
	}
	for (unsigned i = 0; i < process->logs->len; i++) {
		const struct xr_log *log = process->logs->pdata[i];
		json_object *object = xr_json_object(files, NULL);

		xr_json_string(object, "path", log->path);
		xr_json_string(object, "format", format_names[log->format]);
		xr_json_number(object, "version", log->header.version);
		xr_json_number(object, "size_bytes", log->size_bytes);
		xr_json_number(object, "skipped_bytes", log->damage.skipped_bytes);
	}
}

static void add_process(const struct xr_process *process, json_object *object)
{
	const uint64_t *numbers = process->numbers;

	xr_json_number(object, "pid", process->pid);
	xr_json_string(object, "program", process->program);
	if (mode_of(process)) {
		xr_json_number(object, "ppid", numbers[XR_PROCESS_PPID]);
		xr_json_number(object, "uid", numbers[XR_PROCESS_UID]);
		xr_json_string(object, "host", process->host);
		xr_json_string(object, "command_line", process->command_line);
		xr_json_string(object, "options", process->options);
		xr_json_string(object, "started", xr_format_utc(numbers[XR_PROCESS_START_NS]).text);
		xr_json_string(object, "mode", mode_of(process));
		xr_json_string(object, "clock", numbers[XR_PROCESS_CLOCK] ? "monotonic" : "tsc");
		xr_json_string(object, "state", state_names[process->state]);
		xr_json_number(object, "events_before", numbers[XR_PROCESS_EVENTS_BEFORE]);
		xr_json_number(object, "lost_events_before", numbers[XR_PROCESS_LOST_BEFORE]);
	}
	xr_json_number(object, "ticks_per_second", process->ticks_per_second);
	xr_json_number(object, "first_ns", process->first_ns);
	xr_json_number(object, "last_ns", process->last_ns);
	xr_caveats_add_counts(&process->counts, object);
	xr_json_number(object, "missing_parts", process->missing_parts);
	add_lists(process, object);
}

static void print_json(const struct xr_trace *trace)
{
	json_object *root = json_object_new_object();

	xr_caveats_add_json(trace, root);

	json_object *processes = xr_json_array(root, "processes");

	for (unsigned i = 0; i < trace->processes->len; i++)
		if (((struct xr_process *)trace->processes->pdata[i])->selected)
			add_process(trace->processes->pdata[i], xr_json_object(processes, NULL));
	xr_json_finish(root);
}

G_GNUC_PRINTF(2, 3) static void print_fact(const char *label, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *value = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *safe = xr_text_safe(value);

	if (*safe)
		printf("%s%-9s%s %s\n", xr_cli_style(XR_STYLE_BOLD), label,
		       xr_cli_style(XR_STYLE_PLAIN), safe);
}

static void print_threads(const struct xr_process *process)
{
	struct xr_table *table = xr_table_new(">thread|>events|>lost|>first|>last|name");

	for (unsigned i = 0; i < process->threads->len; i++) {
		const struct xr_thread *thread = process->threads->pdata[i];

		if (!is_listed(thread))
			continue;
		xr_table_addf(table, "%u", thread->tid);
		xr_table_add_count(table, thread->events);
		xr_table_add_count(table, thread->lost_events);
		xr_table_add_ns(table, thread->first_ns);
		xr_table_add_ns(table, thread->last_ns);
		xr_table_add(table, *thread->name ? thread->name : "-");
	}
	putchar('\n');
	xr_table_finish(table);
}

static void print_process(const struct xr_process *process)
{
	const uint64_t *numbers = process->numbers;
	uint64_t span_ns = process->counts.events ? process->last_ns - process->first_ns : 0;

	print_fact("process", "%s, pid %u", process->program, process->pid);
	print_fact("command", "%s", process->command_line);
	if (mode_of(process)) {
		print_fact("started", "%s on %s, by pid %" G_GUINT64_FORMAT,
			   xr_format_utc(numbers[XR_PROCESS_START_NS]).text, process->host,
			   numbers[XR_PROCESS_PPID]);
		print_fact("mode", "%s", mode_of(process));
	}
	print_fact("options", "%s", process->options);
	print_fact("clock", "%.6g GHz%s", (double)process->ticks_per_second / 1e9,
		   numbers[XR_PROCESS_CLOCK] ? " (CLOCK_MONOTONIC)" : "");
	print_fact("events", "%s in %s, %s lost", xr_format_count(process->counts.events).text,
		   xr_format_ns(span_ns).text, xr_format_count(process->counts.lost_events).text);
	if (numbers[XR_PROCESS_PART] && mode_of(process))
		print_fact("earlier", "%s events and %s lost, in parts that are not here",
			   xr_format_count(numbers[XR_PROCESS_EVENTS_BEFORE]).text,
			   xr_format_count(numbers[XR_PROCESS_LOST_BEFORE]).text);
	for (unsigned i = 0; i < process->modules->len; i++) {
		const struct xr_module *module = process->modules->pdata[i];

		print_fact("module", "%s, %s functions, build id %s", module->path,
			   xr_format_count(module->ids).text,
			   *module->build_id ? module->build_id : "unknown");
	}
	for (unsigned i = 0; i < process->logs->len; i++) {
		const struct xr_log *log = process->logs->pdata[i];

		print_fact("file", "%s, %s, %s version %u", log->path,
			   xr_format_bytes(log->size_bytes).text, format_names[log->format],
			   log->header.version);
	}
	print_threads(process);
}

static void print_text(const struct xr_trace *trace)
{
	unsigned printed = 0;

	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (process->selected && printed++)
			putchar('\n');
		if (process->selected)
			print_process(process);
	}
	if (printed != 1)
		printf("%s%u processes: %s events, %s lost\n", printed ? "\n" : "", printed,
		       xr_format_count(trace->counts.events).text,
		       xr_format_count(trace->counts.lost_events).text);
	xr_caveats_print(trace);
}

int xr_cmd_info(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	gboolean json = FALSE;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Show a trace's processes, threads and files, and what it lacks.",
		entries);

	xr_reading_add_options(&reading, context);

	int status = xr_cli_parse(context, &argc, &argv) ? xr_reading_open(&reading, argv + 1)
							 : XR_EXIT_USAGE;

	if (status == XR_EXIT_OK)
		status = xr_reading_calls(&reading, &(struct xr_call_visitor){ 0 }, NULL);
	if (status == XR_EXIT_OK)
		(json ? print_json : print_text)(reading.trace);
	return xr_reading_finish(&reading, status);
}
