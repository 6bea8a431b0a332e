/* export.c: xrayctl export: a trace in the format of a viewer, a profiler or a SQL engine. */
#include "export/export.h"

#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/progress.h"

#include <unistd.h>

static const struct format {
	const char *name;
	bool (*write)(const struct xr_export *export, GError **error);
	bool binary;
	const char *suffixes[3];
} formats[] = {
	{ "perfetto", xr_export_perfetto, true, { ".pftrace", ".perfetto-trace", ".perfetto" } },
	{ "chrome", xr_export_chrome, false, { ".json" } },
	{ "folded", xr_export_folded, false, { ".folded" } },
	{ "pprof", xr_export_pprof, true, { ".pprof" } },
	{ "svg", xr_export_svg, false, { ".svg" } },
	{ "html", xr_export_html, false, { ".html" } },
	{ "csv", xr_export_csv, false, { ".csv" } },
};

#define FORMAT_NAMES "perfetto, chrome, folded, pprof, svg, html or csv"

static bool suits(const struct format *format, const char *name, const char *path)
{
	if (name)
		return strcmp(name, format->name) == 0;
	for (size_t i = 0; path && i < G_N_ELEMENTS(format->suffixes) && format->suffixes[i]; i++)
		if (g_str_has_suffix(path, format->suffixes[i]))
			return true;
	return false;
}

/* NULL after saying what is wrong. */
static const struct format *choose_format(const char *name, const char *path)
{
	for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
	     format++) {
		if (!suits(format, name, path))
			continue;
		if (!format->binary || (path && strcmp(path, "-") != 0) || !isatty(STDOUT_FILENO))
			return format;
		xr_cli_usage("%s is a binary format: add -o FILE", format->name);
		return NULL;
	}
	if (name)
		xr_cli_usage("--format takes " FORMAT_NAMES ", not '%s'", name);
	else
		xr_cli_usage("choose a format with -f: " FORMAT_NAMES);
	return NULL;
}

static int write_export(struct xr_reading *reading, const struct format *format, const char *path)
{
	struct xr_export export = { reading->trace, .list_caveats = xr_caveats_list };
	int status = xr_reading_open_output(reading, path, &export.out);
	GError *error = NULL;

	if (status != XR_EXIT_OK)
		return status;
	if (!export.out->path)
		xr_progress_yield_to_stdout();

	bool good = format->write(&export, &error);

	status = xr_reading_close_output(export.out, xr_reading_check(reading, good, error));
	if (status == XR_EXIT_OK)
		xr_caveats_say(reading->trace);
	return status;
}

int xr_cmd_export(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	g_autofree char *name = NULL, *path = NULL;
	const GOptionEntry entries[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &name, FORMAT_NAMES, "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Write here, not to stdout; its suffix can stand for -f", "FILE" },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Write a trace for a timeline viewer, a profiler, a browser or SQL.",
		entries);
	const struct format *format = NULL;

	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv))
		format = choose_format(name, path);
	if (!format)
		return xr_reading_finish(&reading, XR_EXIT_USAGE);

	int status = xr_reading_open(&reading, argv + 1);

	if (status == XR_EXIT_OK)
		status = write_export(&reading, format, path);
	return xr_reading_finish(&reading, status);
}
