#include "trace/naming.h"

#include "symbols/binary_finder.h"
#include "symbols/symbols.h"
#include "util/errors.h"

#include <inttypes.h>
#include <string.h>

static const struct xr_module *module_of(const struct xr_process *process, uint32_t id)
{
	for (unsigned i = 0; i < process->modules->len; i++) {
		const struct xr_module *module = process->modules->pdata[i];

		if (id - module->first_id < module->ids)
			return module;
	}
	return NULL;
}

/* A YAML map does not say what it is the map of, so it is taken for the executable's. */
static bool is_map_of(const struct xr_symbols *symbols, const struct xr_module *module)
{
	if (!symbols || !symbols->binary)
		return symbols && module->is_executable;
	if (module->is_executable && symbols->is_executable)
		return strcmp(module->build_id, xr_binary_build_id(symbols->binary)) == 0;
	return xr_binary_is_module(symbols->binary, symbols->path, module->path, module->build_id);
}

static bool have_same_base_name(const char *a, const char *b)
{
	return strcmp(basename(a), basename(b)) == 0;
}

bool xr_naming_add_module(struct xr_process *process, const struct xr_note *note, GError **error)
{
	const struct xr_symbols *symbols = process->trace->options.symbols;
	struct xr_module module = { (char *)xr_note_string(note, 0),
				    (char *)xr_note_string(note, 1),
				    (uint32_t)xr_note_number(note, XR_MODULE_FIRST_ID),
				    (uint32_t)xr_note_number(note, XR_MODULE_IDS),
				    .is_executable =
					    xr_note_number(note, XR_MODULE_IS_EXECUTABLE) };
	bool is_mapped = is_map_of(symbols, &module);

	process->trace->is_map_used |= is_mapped;
	process->trace->has_other_modules |= symbols && !is_mapped;
	if (!is_mapped && symbols && symbols->binary &&
	    (symbols->is_executable ? module.is_executable
				    : have_same_base_name(symbols->path, module.path)))
		return XR_FAIL(error,
			       "%s has the build id '%s', but the trace is of %s with the build id "
			       "'%s'; leave the map out, as this trace carries its own names",
			       symbols->path, xr_binary_build_id(symbols->binary), module.path,
			       module.build_id);
	for (unsigned i = 0; i < process->modules->len; i++) {
		struct xr_module *known = process->modules->pdata[i];
		bool is_same_path = strcmp(known->path, module.path) == 0;

		if (known->first_id == module.first_id && is_same_path) {
			known->ids = module.ids;
			return true;
		}
		module.is_name_taken |= !is_same_path && !known->is_name_taken &&
					have_same_base_name(known->path, module.path);
	}
	module.path = g_strdup(module.path);
	module.build_id = g_strdup(module.build_id);
	g_ptr_array_add(process->modules, g_memdup2(&module, sizeof(module)));
	return true;
}

/* Takes over the reference to `names`. `module` may be NULL. */
static struct xr_function *name_function(struct xr_process *process, uint32_t id,
					 struct xr_function_names *names,
					 const struct xr_module *module, uint64_t address)
{
	struct xr_trace *trace = process->trace;
	/* With no build id, any two modules may be different builds. */
	g_autofree char *build =
		module && !*module->build_id
			? g_strdup_printf("%u %u", process->index, module->first_id)
			: g_strdup(module ? module->build_id : "");

	xr_names_set_place(names, module ? module->path : "", address);
	if (module && module->is_name_taken)
		names->module = names->module_path;

	struct xr_function *function = xr_function_table_add(&trace->table, id, names, build);

	if (function->names == names)
		function->module = module;
	xr_names_unref(names);
	function->matches = xr_selection_match_function(&trace->options.selection, function);
	g_hash_table_insert(process->functions_by_id, GUINT_TO_POINTER(id), function);
	return function;
}

/* The note's strings are the name, the symbol, the source file, and then the aliases. */
static struct xr_function_names *names_in_note(const struct xr_note *note)
{
	enum {
		FIRST_ALIAS = 3
	};
	const char *name = xr_note_string(note, 0), *symbol = xr_note_string(note, 1), *alias;
	/* An earlier release's collector demangled less, and kept the suffixes of LTO. */
	bool is_outdated = *symbol && (strcmp(name, symbol) == 0 || strchr(symbol, '.'));
	struct xr_function_names *names = xr_names_new(symbol, is_outdated ? NULL : name);

	xr_names_set_file(names, xr_note_string(note, 2));
	for (unsigned i = 0; i < XR_MAX_ALIASES && *(alias = xr_note_string(note, FIRST_ALIAS + i));
	     i++)
		xr_names_add_alias(names, alias);
	return names;
}

/* Looks in the module's files. *address is 0 if the collector could not open the module either. */
static struct xr_function_names *names_in_files(const struct xr_trace *trace,
						const struct xr_module *module, uint32_t id,
						uint64_t *address)
{
	const struct xr_symbols *symbols = trace->options.symbols;
	struct xr_function_names *names = NULL;
	uint32_t id_in_map = id - module->first_id + 1;

	if (is_map_of(symbols, module) && (names = xr_symbols_names(symbols, id_in_map)))
		*address = names->address;
	if (names || !trace->options.finder)
		return names;

	const GPtrArray *files =
		xr_binary_finder_find(trace->options.finder, module->path, module->build_id);

	for (unsigned i = 0; !*address && i < files->len; i++)
		*address = xr_binary_function_address(files->pdata[i], id_in_map);
	for (unsigned i = 0; *address && !names && i < files->len; i++)
		names = xr_names_from_binary(files->pdata[i], *address);
	return names;
}

static struct xr_function_names *names_by_place(const struct xr_module *module, uint32_t id,
						uint64_t address)
{
	g_autofree char *file = module ? g_path_get_basename(module->path) : g_strdup("?");
	g_autofree char *name = address || !module
					? g_strdup_printf("%s+0x%" PRIx64, file, address)
					: g_strdup_printf("%s#%u", file, id - module->first_id + 1);

	return xr_names_new("", name);
}

/* The functions of this build of the module, by address. NULL if addresses do not identify them, or
 * if the trace cannot name them twice. */
static GHashTable *functions_of_build(struct xr_trace *trace, const struct xr_module *module)
{
	if (!module || !*module->build_id || trace->options.by_id ||
	    (module->is_executable && trace->series->len == 1))
		return NULL;

	g_autofree char *name =
		module->is_name_taken ? g_strdup(module->path) : g_path_get_basename(module->path);
	g_autofree char *key = g_strconcat(module->build_id, " ", name, NULL);
	GHashTable *functions = g_hash_table_lookup(trace->table.by_place, key);

	if (!functions) {
		functions = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(trace->table.by_place, g_steal_pointer(&key), functions);
	}
	return functions;
}

void xr_naming_add_function(struct xr_process *process, const struct xr_note *note)
{
	struct xr_trace *trace = process->trace;
	uint32_t id = (uint32_t)xr_note_number(note, XR_FUNCTION_ID);
	uint64_t address = xr_note_number(note, XR_FUNCTION_ADDRESS);
	struct xr_function_names *names = NULL;

	if (xr_process_find_function(process, id))
		return;

	const struct xr_module *module = module_of(process, id);
	GHashTable *known = address ? functions_of_build(trace, module) : NULL;
	void *key = GSIZE_TO_POINTER(address);
	struct xr_function *function = known ? g_hash_table_lookup(known, key) : NULL;

	/* Another process of this build has named it. That saves demangling it again, and helps if
	 * this process's collector could not read the module. */
	if (function) {
		g_hash_table_insert(process->functions_by_id, GUINT_TO_POINTER(id), function);
		return;
	}
	if (*xr_note_string(note, 0))
		names = names_in_note(note);
	else if (module)
		names = names_in_files(trace, module, id, &address);
	function = name_function(process, id, names ? names : names_by_place(module, id, address),
				 module, address);
	if (known && *function->symbol)
		g_hash_table_insert(known, key, function);
}

struct xr_function *xr_process_resolve_function(struct xr_process *process, uint32_t id)
{
	struct xr_function *function = xr_process_find_function(process, id);
	const struct xr_symbols *symbols = process->trace->options.symbols;

	if (function)
		return function;

	const struct xr_module *module = module_of(process, id);

	/* A library's map numbers its functions in its own way. */
	if (module && !(module->is_executable && is_map_of(symbols, module)))
		symbols = NULL;

	struct xr_function_names *names = symbols ? xr_symbols_names(symbols, id) : NULL;
	uint64_t address = 0;
	bool is_in_map = symbols && xr_symbols_address(symbols, id, &address);
	g_autofree char *place = is_in_map ? g_strdup_printf("@(%" PRIx64 ")", address)
					   : g_strdup_printf("#%d", (int32_t)id);

	if (symbols && !is_in_map)
		xr_trace_warn(
			process->trace,
			g_strdup_printf("the log has function ids that %s lacks, shown as #ID: "
					"they are of a library, or the map is of another build",
					symbols->path));
	return name_function(process, id, names ? names : xr_names_new("", place), module, address);
}
