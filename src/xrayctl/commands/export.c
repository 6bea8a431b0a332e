/* export.c: the flags of `xrayctl export`, which writes a trace for a viewer, a profiler or a SQL
 * engine. The formats are listed in export/export.c. */
#include "export/export.h"

#include "wording/filter.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/progress.h"

#include <unistd.h>

enum {
	MOST_NAMED_INPUTS = 8,
};

/* Returns NULL after printing what is wrong. `names` lists all the formats. */
static const struct xr_export_format *choose_format(const char *name, const char *path,
						    const char *names)
{
	const struct xr_export_format *format = xr_export_find_format(name, path);

	if (!format && name)
		xr_cli_usage("--format takes %s, not '%s'", names, name);
	else if (!format)
		xr_cli_usage("choose a format with -f: %s", names);
	else if (format->binary && (!path || strcmp(path, "-") == 0) && isatty(STDOUT_FILENO))
		xr_cli_usage("%s is a binary format: add -o FILE", format->name);
	else
		return format;
	return NULL;
}

/* For the commands that a page suggests. Without its inputs, one would read ./xray.data. */
static char *spell_inputs(const struct xr_reading *reading, char **inputs)
{
	GString *text = g_string_new(NULL);

	if (reading->map_path)
		xr_add_shell_word(text, "-m", reading->map_path);
	if (reading->linker_map_path)
		xr_add_shell_word(text, "--linker-map", reading->linker_map_path);
	for (char **path = reading->debug_files; path && *path; path++)
		xr_add_shell_word(text, "--debug-file", *path);
	if (g_strv_length(inputs) > MOST_NAMED_INPUTS ||
	    g_strv_contains((const char *const *)inputs, "-"))
		xr_add_shell_word(text, NULL, "TRACE");
	else
		for (; *inputs; inputs++)
			xr_add_shell_word(text, NULL, *inputs);
	return g_strchug(g_string_free(text, FALSE));
}

static int write_export(struct xr_reading *reading, const struct xr_export_format *format,
			const char *path, enum xr_weight weight, char **inputs)
{
	g_autofree char *words = spell_inputs(reading, inputs);
	g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
	struct xr_export export = {
		reading->trace, NULL, xr_caveats_list, omissions, weight, words
	};
	int status = xr_reading_open_output(reading, path, &export.out);
	GError *error = NULL;

	if (status != XR_EXIT_OK)
		return status;
	if (!export.out->path)
		xr_progress_yield_to_stdout();

	bool good = format->write(&export, &error);

	status = xr_reading_close_output(export.out, xr_reading_check(reading, good, error));
	if (status != XR_EXIT_OK)
		return status;
	xr_caveats_say(reading->trace);
	for (unsigned i = 0; i < omissions->len; i++)
		xr_cli_say("note: %s", (char *)omissions->pdata[i]);
	return status;
}

int xr_cmd_export(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	g_autofree char *name = NULL, *path = NULL, *weight_name = NULL,
			*names = xr_export_format_names();
	const GOptionEntry entries[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &name, names, "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Write here, not to stdout; its suffix can stand for -f", "FILE" },
		{ "weight", 0, 0, G_OPTION_ARG_FILENAME, &weight_name,
		  "For folded, pprof and svg: time (the default), cpu, off-cpu, blocked or "
		  "preempted",
		  "WEIGHT" },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Write a trace for a timeline viewer, a profiler, a browser or SQL.",
		entries);
	const struct xr_export_format *format = NULL;
	int weight = XR_WEIGHT_TIME;

	xr_reading_add_stack_limit(&reading, context);
	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv) &&
	    xr_cli_choice("--weight", weight_name, xr_weight_names, &weight))
		format = choose_format(name, path, names);
	if (!format)
		return xr_reading_finish(&reading, XR_EXIT_USAGE);
	if (weight != XR_WEIGHT_TIME && !format->weighs)
		return xr_reading_finish(&reading,
					 xr_cli_usage("--weight goes with folded, pprof or svg"));

	int status = xr_reading_open(&reading, argv + 1);

	if (status == XR_EXIT_OK)
		status = write_export(&reading, format, path, (enum xr_weight)weight, argv + 1);
	return xr_reading_finish(&reading, status);
}
