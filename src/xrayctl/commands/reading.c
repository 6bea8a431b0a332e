#include "xrayctl/commands/reading.h"

#include "symbols/binary_finder.h"
#include "symbols/names.h"
#include "trace/resolve.h"
#include "trace/series.h"
#include "tracee/collector_wait.h"
#include "util/text.h"
#include "xrayctl/ui/progress.h"

#include <sys/stat.h>

#define DEFAULT_FOLDER "xray.data"

void xr_reading_add_thread_selectors(struct xr_reading *reading, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->processes,
		  "Only this process; repeatable", "PID|GLOB" },
		{ "thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->threads,
		  "Only this thread; repeatable", "TID|GLOB" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

void xr_reading_add_selectors(struct xr_reading *reading, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &reading->from,
		  "Start this long into the trace", "TIME" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &reading->to, "End this long into the trace",
		  "TIME" },
		{ "function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->functions,
		  "Only calls of these functions; repeatable", "GLOB|@FILE" },
		{ "under", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->under,
		  "Only calls of these, and what they call; repeatable", "GLOB|@FILE" },
		{ "skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->skipped,
		  "Not calls of these functions; repeatable", "GLOB|@FILE" },
		{ "min-duration", 0, 0, G_OPTION_ARG_FILENAME, &reading->min_duration,
		  "Only calls that take this long", "TIME" },
		{ "depth", 0, 0, G_OPTION_ARG_FILENAME, &reading->depth,
		  "Only this many levels of calls", "N" },
		{ 0 },
	};

	xr_reading_add_thread_selectors(reading, context);
	g_option_context_add_main_entries(context, entries, NULL);
}

void xr_reading_add_options(struct xr_reading *reading, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "instr-map", 'm', 0, G_OPTION_ARG_FILENAME, &reading->map_path,
		  "The binary or YAML map that names a log's functions", "FILE" },
		{ "linker-map", 0, 0, G_OPTION_ARG_FILENAME, &reading->linker_map_path,
		  "With a stripped binary, the map file of GNU ld or lld", "FILE" },
		{ "debug-file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->debug_files,
		  "An unstripped or debug file of any module, or a folder of them; repeatable",
		  "PATH" },
		{ 0 },
	};

	xr_reading_add_selectors(reading, context);
	g_option_context_add_main_entries(context, entries, NULL);
}

void xr_reading_add_stack_limit(struct xr_reading *reading, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "max-stacks", 0, 0, G_OPTION_ARG_FILENAME, &reading->max_stacks,
		  "Past this many distinct stacks, fold the smallest; 0 for never", "N" },
		{ 0 },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

static bool parse_patterns(char **typed, bool allow_files, GPtrArray **patterns)
{
	g_autoptr(GError) error = NULL;

	*patterns = g_ptr_array_new_with_free_func(g_free);
	for (; typed && *typed; typed++) {
		unsigned before = (*patterns)->len;

		if (!allow_files)
			g_ptr_array_add(*patterns, g_strdup(*typed));
		else if (!xr_globs_add(*patterns, *typed, &error))
			return !xr_cli_fail("%s", error->message);
		else if ((*patterns)->len == before)
			return !xr_cli_fail("%s lists no function", *typed + 1);
	}
	return true;
}

int xr_reading_open_map(struct xr_reading *reading)
{
	g_autoptr(GError) error = NULL;

	g_clear_pointer(&reading->options.symbols, xr_symbols_close);
	if (!reading->map_path)
		return reading->linker_map_path
			       ? xr_cli_usage("--linker-map needs the binary too: add -m BINARY")
			       : XR_EXIT_OK;
	reading->options.symbols = xr_symbols_open(reading->map_path, reading->map_format, &error);
	if (!error && reading->linker_map_path)
		xr_symbols_add_linker_map(reading->options.symbols, reading->linker_map_path,
					  &error);
	return error ? xr_cli_fail("%s", error->message) : XR_EXIT_OK;
}

static int open_debug_files(struct xr_reading *reading)
{
	g_autoptr(GError) error = NULL;

	if (reading->options.finder)
		return XR_EXIT_OK;
	reading->options.finder = xr_binary_finder_new();
	for (char **path = reading->debug_files; path && *path; path++)
		if (!xr_binary_finder_add(reading->options.finder, *path, &error))
			return xr_cli_fail("%s", error->message);
	return XR_EXIT_OK;
}

/* Turns the selector flags, as they were typed, into reading->options.selection. */
static int parse_selectors(struct xr_reading *reading)
{
	struct xr_selection *selection = &reading->options.selection;

	reading->selectors_parsed = true;
	reading->options.progress = xr_progress_show;
	if (!xr_cli_duration("--from", reading->from, &selection->from_ns) ||
	    !xr_cli_duration("--to", reading->to, &selection->to_ns) ||
	    !xr_cli_duration("--min-duration", reading->min_duration,
			     &selection->min_duration_ns) ||
	    !xr_cli_count("--depth", reading->depth, &selection->max_depth) ||
	    !xr_cli_count("--max-stacks", reading->max_stacks, &reading->options.max_stacks))
		return XR_EXIT_USAGE;
	if (reading->max_stacks && !reading->options.max_stacks)
		reading->options.max_stacks = UINT64_MAX;
	if (reading->to && selection->to_ns <= selection->from_ns)
		return xr_cli_usage("--to must be later than %s", reading->from ? "--from" : "0");
	if (reading->depth && !selection->max_depth)
		return xr_cli_usage("--depth must be 1 or more");
	if (!parse_patterns(reading->processes, false, &selection->processes) ||
	    !parse_patterns(reading->threads, false, &selection->threads) ||
	    !parse_patterns(reading->functions, true, &selection->functions) ||
	    !parse_patterns(reading->under, true, &selection->under) ||
	    !parse_patterns(reading->skipped, true, &selection->skipped))
		return XR_EXIT_FAILED;
	return XR_EXIT_OK;
}

/* One bad file in a folder, such as one that has only just been made, does not spoil the rest. */
static int open_folder(const struct xr_reading *reading, const char *folder, GPtrArray *logs,
		       GPtrArray *warnings)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	unsigned before = logs->len;

	if (!xr_series_list(folder, paths, warnings, &error))
		return xr_cli_fail("%s", error->message);
	for (unsigned i = 0; i < paths->len; i++) {
		struct xr_log *log = xr_log_open(paths->pdata[i], reading->log_format, &error);

		if (log)
			g_ptr_array_add(logs, log);
		else
			g_ptr_array_add(warnings, g_strconcat("skipped: ", error->message, NULL));
		g_clear_error(&error);
	}
	if (logs->len > before)
		return XR_EXIT_OK;
	for (unsigned i = 0; i < warnings->len; i++)
		xr_cli_say("%s", (char *)warnings->pdata[i]);
	return xr_cli_fail("%s holds no trace", folder);
}

/* Every input of every command is opened here. */
static int open_input(const struct xr_reading *reading, const char *input, GPtrArray *logs,
		      GPtrArray *warnings)
{
	g_autoptr(GError) error = NULL;

	if (g_file_test(input, G_FILE_TEST_IS_DIR))
		return open_folder(reading, input, logs, warnings);

	struct xr_log *log = xr_log_open(input, reading->log_format, &error);

	if (!log)
		return xr_cli_fail("%s", error->message);
	g_ptr_array_add(logs, log);
	return XR_EXIT_OK;
}

/* With no input named, the user is told which run was picked. */
static void say_which_run(const GPtrArray *run)
{
	const struct xr_series *first = run->pdata[0];
	const struct xr_log *log = first->logs->pdata[0];
	g_autofree char *others = run->len > 1
					  ? g_strdup_printf(", with %u more process%s",
							    run->len - 1, run->len > 2 ? "es" : "")
					  : g_strdup("");

	xr_cli_say("reading the newest run: %s%s", log->path, others);
}

int xr_reading_check_pattern(const struct xr_pattern *pattern)
{
	g_autofree char *candidates = xr_pattern_list_candidates(pattern);

	if (pattern->is_ambiguous)
		return xr_cli_fail("'%s' is ambiguous: it could be %s", pattern->text, candidates);
	if (candidates)
		xr_cli_say("taking '%s' to mean %s", pattern->text, candidates);
	return XR_EXIT_OK;
}

static int resolve_patterns(struct xr_trace *trace, const GPtrArray *texts)
{
	g_autoptr(GError) error = NULL;
	int status = xr_trace_resolve(trace, texts, &error) ? XR_EXIT_OK
							    : xr_cli_fail("%s", error->message);

	for (unsigned i = 0; status == XR_EXIT_OK && i < texts->len; i++)
		status = xr_reading_check_pattern(
			xr_function_table_pattern(&trace->table, texts->pdata[i]));
	return status;
}

int xr_reading_resolve(struct xr_reading *reading, const char *glob)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	g_ptr_array_add(texts, (char *)glob);
	return resolve_patterns(reading->trace, texts);
}

static int resolve_selectors(struct xr_reading *reading)
{
	const struct xr_selection *selection = &reading->options.selection;
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	g_ptr_array_extend(texts, selection->functions, NULL, NULL);
	g_ptr_array_extend(texts, selection->under, NULL, NULL);
	g_ptr_array_extend(texts, selection->skipped, NULL, NULL);
	return resolve_patterns(reading->trace, texts);
}

static void close_trace(struct xr_reading *reading)
{
	if (reading->trace && reading->trace->has_other_modules && !reading->trace->is_map_used)
		xr_cli_say("warning: %s is not the same build as any module that was read",
			   reading->map_path);
	for (unsigned i = 0; reading->trace && i < reading->trace->warnings->len; i++)
		xr_cli_say("warning: %s", (char *)reading->trace->warnings->pdata[i]);
	g_clear_pointer(&reading->trace, xr_trace_close);
}

int xr_reading_open(struct xr_reading *reading, char *const *inputs)
{
	int status = reading->selectors_parsed ? XR_EXIT_OK : parse_selectors(reading);
	bool newest = !inputs[0];

	close_trace(reading);
	if (status == XR_EXIT_OK)
		status = xr_reading_open_map(reading);
	if (status == XR_EXIT_OK)
		status = open_debug_files(reading);
	if (status != XR_EXIT_OK)
		return status;
	xr_wait_for_collectors();
	if (newest && !g_file_test(DEFAULT_FOLDER, G_FILE_TEST_IS_DIR))
		return xr_cli_fail("there is no " DEFAULT_FOLDER " here: name a trace, or make one "
				   "with 'xrayctl record -- COMMAND'");

	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	GPtrArray *logs = g_ptr_array_new();

	if (newest)
		status = open_input(reading, DEFAULT_FOLDER, logs, warnings);
	for (; status == XR_EXIT_OK && *inputs; inputs++)
		status = open_input(reading, *inputs, logs, warnings);

	GPtrArray *series = xr_series_group(logs);

	if (status != XR_EXIT_OK) {
		g_ptr_array_unref(series);
		return status;
	}
	if (newest) {
		xr_series_keep_newest_run(series);
		say_which_run(series);
	}
	reading->trace = xr_trace_open(series, &reading->options);
	for (unsigned i = 0; i < warnings->len; i++)
		xr_trace_warn(reading->trace, g_strdup(warnings->pdata[i]));
	return resolve_selectors(reading);
}

static bool is_file(const char *path, const struct stat *file)
{
	struct stat other;

	return path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static bool is_input(const struct xr_reading *reading, const char *path)
{
	struct stat file;

	if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return false;
	for (unsigned i = 0; reading->trace && i < reading->trace->series->len; i++) {
		const GPtrArray *logs =
			((struct xr_series *)reading->trace->series->pdata[i])->logs;

		for (unsigned j = 0; j < logs->len; j++)
			if (is_file(((struct xr_log *)logs->pdata[j])->path, &file))
				return true;
	}
	return is_file(reading->map_path, &file) || is_file(reading->linker_map_path, &file);
}

int xr_reading_open_output(const struct xr_reading *reading, const char *path,
			   struct xr_output **out)
{
	g_autoptr(GError) error = NULL;

	if (is_input(reading, path))
		return xr_cli_fail("%s is an input: write to another file", path);
	*out = xr_output_open(path, &error);
	return *out ? XR_EXIT_OK : xr_cli_fail("%s", error->message);
}

int xr_reading_close_output(struct xr_output *out, int status)
{
	g_autoptr(GError) error = NULL;

	if (out && !xr_output_close(out, status == XR_EXIT_OK, &error))
		return xr_cli_fail("%s", error->message);
	return status;
}

static bool has_function(const struct xr_trace *trace, const char *glob)
{
	for (unsigned i = 0; i < trace->functions->len; i++)
		if (xr_function_matches(trace->functions->pdata[i], glob))
			return true;
	return false;
}

int xr_reading_need_function(const struct xr_reading *reading, const char *glob)
{
	const GPtrArray *functions = reading->trace->functions;

	if (has_function(reading->trace, glob))
		return XR_EXIT_OK;

	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (unsigned i = 0; i < functions->len; i++)
		g_ptr_array_add(names,
				((struct xr_function *)functions->pdata[i])->names->short_name);

	g_autofree char *cause = xr_trace_explain_miss(reading->trace, glob);
	g_autofree char *near = xr_name_suggest(glob, names);

	if (cause)
		return xr_cli_fail("no function in the trace matches '%s': %s", glob, cause);
	if (near)
		return xr_cli_fail("no function in the trace matches '%s'; did you mean %s?", glob,
				   near);
	return xr_cli_fail("no function in the trace matches '%s'; if the program has it, it was "
			   "inlined, has no sled, or was not called",
			   glob);
}

static int need_some_function(const struct xr_reading *reading, GPtrArray *globs)
{
	if (!xr_selection_has(globs))
		return XR_EXIT_OK;
	for (unsigned i = 0; i < reading->trace->functions->len; i++)
		if (xr_function_matches_any(reading->trace->functions->pdata[i], globs))
			return XR_EXIT_OK;
	return xr_reading_need_function(reading, globs->pdata[0]);
}

static int nothing_matches(const char *kind, const char *pattern)
{
	return xr_cli_fail("no %s in the trace matches '%s'; 'xrayctl info' lists them", kind,
			   pattern);
}

/* Fails if a selector matched nothing, which is known only after a pass over the trace. */
static int check_selectors(const struct xr_reading *reading)
{
	const struct xr_trace *trace = reading->trace;
	bool any_process = false, any_thread = false;

	for (unsigned i = 0; i < trace->processes->len; i++)
		any_process |= ((struct xr_process *)trace->processes->pdata[i])->selected;
	for (unsigned i = 0; i < trace->threads->len; i++)
		any_thread |= ((struct xr_thread *)trace->threads->pdata[i])->selected;
	if (reading->processes && !any_process)
		return nothing_matches("process", reading->processes[0]);
	if (reading->threads && !any_thread)
		return nothing_matches("thread", reading->threads[0]);

	int status = need_some_function(reading, reading->options.selection.functions);

	return status ? status : need_some_function(reading, reading->options.selection.under);
}

int xr_reading_check(struct xr_reading *reading, bool good, GError *error)
{
	if (good)
		return check_selectors(reading);
	xr_cli_say("%s", error->message);
	g_error_free(error);
	return XR_EXIT_FAILED;
}

int xr_reading_calls(struct xr_reading *reading, const struct xr_call_visitor *visitor, void *data)
{
	GError *error = NULL;
	bool good = xr_calls_read(reading->trace, visitor, data, &error);

	return xr_reading_check(reading, good, error);
}

int xr_reading_finish(struct xr_reading *reading, int status)
{
	struct xr_selection *selection = &reading->options.selection;
	GPtrArray *arrays[] = { selection->processes, selection->threads, selection->functions,
				selection->under, selection->skipped };
	char **lists[] = { reading->processes, reading->threads, reading->functions, reading->under,
			   reading->skipped };
	char *texts[] = { reading->from,      reading->to,	 reading->min_duration,
			  reading->depth,     reading->map_path, reading->linker_map_path,
			  reading->max_stacks };
	const char *unused;

	close_trace(reading);
	if (status == XR_EXIT_OK && reading->debug_files &&
	    (unused = xr_binary_finder_unused(reading->options.finder)))
		xr_cli_say("warning: %s named no function: no stripped module in the trace is that "
			   "build",
			   unused);
	xr_binary_finder_free(reading->options.finder);
	g_strfreev(reading->debug_files);
	xr_symbols_close(reading->options.symbols);
	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
		g_clear_pointer(&arrays[i], g_ptr_array_unref);
		g_strfreev(lists[i]);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	return status;
}
