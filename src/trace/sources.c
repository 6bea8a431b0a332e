#include "trace/sources.h"

#include "symbols/binary_finder.h"
#include "symbols/definition.h"
#include "symbols/symbols.h"

/* Different builds can share a function. It keeps the line of the first. */
static void set_source(struct xr_function *function, const char *path, uint32_t line)
{
	if (!function || function->source_path || !path || !*path || !line)
		return;
	function->source_path = g_string_chunk_insert_const(function->table->labels, path);
	function->source_line = line;
}

void xr_sources_add(struct xr_process *process, const struct xr_note *note)
{
	uint32_t id = (uint32_t)xr_note_number(note, XR_SOURCE_FUNCTION);

	set_source(xr_process_find_function(process, id), xr_note_string(note, 0),
		   (uint32_t)xr_note_number(note, XR_SOURCE_LINE));
}

static void find_in(struct xr_binary *binary, struct xr_function *function)
{
	uint32_t line = 0;
	g_autofree char *path = xr_definition_find(binary, function->names->address, &line);

	set_source(function, path, line);
}

static void find_source(const struct xr_trace_options *options, struct xr_function *function)
{
	const struct xr_module *module = function->module;
	const struct xr_symbols *map = options->symbols;

	/* With no module, the log is LLVM's, and the function's address came from the map. */
	if (map && map->binary &&
	    (!module ||
	     xr_binary_is_module(map->binary, map->path, module->path, module->build_id)))
		find_in(map->binary, function);
	if (!module || !options->finder)
		return;

	const GPtrArray *files =
		xr_binary_finder_find(options->finder, module->path, module->build_id);

	for (unsigned i = 0; !function->source_path && i < files->len; i++)
		find_in(files->pdata[i], function);
}

void xr_sources_find(struct xr_trace *trace)
{
	for (unsigned i = 0; i < trace->functions->len; i++) {
		struct xr_function *function = trace->functions->pdata[i];

		if (trace->options.cancel &&
		    atomic_load_explicit(trace->options.cancel, memory_order_relaxed))
			return;
		if (!function->source_path && function->names->address)
			find_source(&trace->options, function);
	}
}

char *xr_function_source(const struct xr_function *function)
{
	const char *path = function->source_path;

	if (!path)
		return NULL;

	g_autofree char *here = g_get_current_dir();
	size_t length = strlen(here);

	if (strncmp(path, here, length) == 0 && path[length] == '/')
		path += length + 1;
	return g_strdup_printf("%s:%u", path, function->source_line);
}
