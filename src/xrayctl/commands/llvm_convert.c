/* llvm_convert.c: the flags of `xrayctl extract`, `convert` and `fdr-dump`, which write a binary's
 * instrumentation map or a log in another form. */
#include "llvm_compat/convert.h"
#include "llvm_compat/fdr_dump.h"
#include "llvm_compat/yaml_writer.h"
#include "trace/series.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/llvm.h"
#include "xrayctl/ui/progress.h"

#define DEMANGLE_FLAGS(mangled)                                                                    \
	XR_LLVM_ENTRY("demangle", 0, G_OPTION_FLAG_REVERSE, NONE, mangled,                         \
		      "Demangle names (the default)", NULL),                                       \
		XR_LLVM_FLAG("no-demangle", 0, mangled, "Show symbols as they are")

int xr_cmd_extract(int argc G_GNUC_UNUSED, char **argv)
{
	struct xr_llvm llvm = { 0 };
	gboolean symbolize = FALSE, mangled = FALSE;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(&llvm),
		XR_LLVM_FLAG("symbolize", 's', &symbolize, "Add the functions' names"),
		DEMANGLE_FLAGS(&mangled),
		XR_LLVM_LINKER_MAP(&llvm),
		{ 0 },
	};
	GOptionContext *context =
		xr_cli_options("BINARY", "Print a binary's instrumentation map as YAML.", entries);

	if (!xr_llvm_parse(&llvm, context, entries, argv))
		return xr_llvm_finish(&llvm, XR_EXIT_USAGE);
	if (g_strv_length(llvm.inputs) != 1)
		return xr_llvm_finish(&llvm, xr_cli_usage("extract takes one binary"));
	llvm.reading.map_path = g_strdup(llvm.inputs[0]);

	int status = xr_reading_open_map(&llvm.reading);

	if (status == XR_EXIT_OK)
		status = xr_reading_open_output(&llvm.reading, llvm.output_path, &llvm.out);
	if (status == XR_EXIT_OK)
		xr_yaml_write_map(llvm.out, llvm.reading.options.symbols, symbolize, mangled);
	return xr_llvm_finish(&llvm, status);
}

static int convert(struct xr_llvm *llvm, struct xr_conversion conversion)
{
	bool is_binary = conversion.format == XR_CONVERT_RAW || conversion.format == XR_CONVERT_FDR;
	int status = xr_llvm_open(llvm);

	if (status != XR_EXIT_OK)
		return status;
	if (!llvm->out->path && is_binary && xr_cli_columns())
		return xr_cli_usage("a binary log is not for a terminal: add -o FILE, or -f yaml");
	if (!llvm->out->path)
		xr_progress_yield_to_stdout();
	conversion.trace = llvm->reading.trace;
	conversion.out = llvm->out;
	return xr_llvm_check(llvm, xr_convert(&conversion, &llvm->error));
}

int xr_cmd_convert(int argc G_GNUC_UNUSED, char **argv)
{
	static const char *const outputs[] = { "raw", "yaml", "trace_event", "fdr", NULL };
	static const char *const inputs[] = { "auto", "raw", "fdr", "yaml", "basic", NULL };
	static const char *const maps[] = { "auto", "elf", "yaml", NULL };
	struct xr_llvm llvm = { 0 };
	gboolean symbolize = FALSE, mangled = FALSE, sort = TRUE;
	g_autofree char *output = NULL, *input = NULL, *map = NULL;
	int output_format = XR_CONVERT_RAW, input_format = XR_FORMAT_ANY, map_format = XR_MAP_ANY;
	const GOptionEntry entries[] = {
		XR_LLVM_OUTPUT(&llvm),
		XR_LLVM_VALUE("output-format", 'f', &output,
			      "raw (a basic log; the default), yaml, trace_event or fdr", "FORMAT"),
		XR_LLVM_VALUE("input-format", 0, &input, "auto, basic (or raw), fdr or yaml",
			      "FORMAT"),
		XR_LLVM_MAP(&llvm),
		XR_LLVM_VALUE("instr-map-format", 0, &map, "auto, elf or yaml", "FORMAT"),
		XR_LLVM_FLAG("symbolize", 'y', &symbolize, "Show names, not ids"),
		XR_LLVM_FLAG("sort", 's', &sort, "Order by time (the default; =false does not)"),
		DEMANGLE_FLAGS(&mangled),
		{ 0 },
	};
	GOptionContext *context =
		xr_cli_options("[LOG...]", "Write a log in another format.", entries);

	xr_reading_add_thread_selectors(&llvm.reading, context);
	if (!xr_llvm_parse(&llvm, context, entries, argv) ||
	    !xr_cli_choice("--output-format", output, outputs, &output_format) ||
	    !xr_cli_choice("--input-format", input, inputs, &input_format) ||
	    !xr_cli_choice("--instr-map-format", map, maps, &map_format))
		return xr_llvm_finish(&llvm, XR_EXIT_USAGE);
	llvm.reading.log_format = input_format > XR_FORMAT_YAML ? XR_FORMAT_BASIC : input_format;
	llvm.reading.map_format = map_format;

	struct xr_conversion conversion = {
		.format = output_format, .sort = sort, .symbolize = symbolize, .mangled = mangled
	};

	return xr_llvm_finish(&llvm, convert(&llvm, conversion));
}

int xr_cmd_fdr_dump(int argc G_GNUC_UNUSED, char **argv)
{
	struct xr_llvm llvm = { .reading.log_format = XR_FORMAT_FDR };
	gboolean verify = FALSE;
	const GOptionEntry entries[] = {
		XR_LLVM_FLAG("verify", 0, &verify, "Group by block, and check the block grammar"),
		XR_LLVM_OUTPUT(&llvm),
		{ 0 },
	};
	GOptionContext *context =
		xr_cli_options("[LOG...]", "Print an FDR log record by record.", entries);
	int status =
		xr_llvm_parse(&llvm, context, entries, argv) ? xr_llvm_open(&llvm) : XR_EXIT_USAGE;
	struct xr_trace *trace = llvm.reading.trace;

	for (unsigned i = 0; status == XR_EXIT_OK && i < trace->series->len; i++) {
		const GPtrArray *logs = ((struct xr_series *)trace->series->pdata[i])->logs;

		for (unsigned j = 0; status == XR_EXIT_OK && j < logs->len; j++) {
			bool good = xr_fdr_dump(logs->pdata[j], llvm.out, verify, &llvm.error);

			xr_output_flush(llvm.out);
			status = xr_llvm_check(&llvm, good);
			if (good)
				xr_trace_warn(trace, xr_log_describe_damage(logs->pdata[j]));
		}
	}
	return xr_llvm_finish(&llvm, status);
}
