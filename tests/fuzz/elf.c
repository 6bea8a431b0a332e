/* ELF files: their sleds, symbols and source lines. And linker maps. */
#include "memory_file.h"
#include "symbols/abbreviate.h"
#include "symbols/linker_map.h"
#include "symbols/miss.h"
#include "symbols/names.h"
#include "symbols/symbols.h"
#include "util/text.h"

/* Takes the function's shortened name as a pattern, and looks for that. */
static void match_own_name(struct xr_binary *binary, struct xr_function_names *names)
{
	g_autofree char *safe = xr_text_safe(xr_names_full(names));
	g_autofree char *shown = xr_name_abbreviate(safe, 12);
	struct xr_pattern *pattern = xr_pattern_new(shown, XR_BY_SHORT_NAME);
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(xr_names_unref);
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();

	g_ptr_array_add(functions, names);
	g_ptr_array_add(binaries, binary);
	xr_names_variant(names);
	xr_pattern_resolve(pattern, functions);
	g_free(xr_miss_explain(pattern, binaries, g_get_monotonic_time() + G_TIME_SPAN_SECOND));
	xr_pattern_free(pattern);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = memory_file(data, size);
	struct xr_symbols *symbols = xr_symbols_open(path, XR_MAP_ELF, NULL);
	GHashTable *names = xr_linker_map_read(path, NULL, NULL);
	uint64_t address;

	for (uint32_t id = 1; symbols && xr_symbols_address(symbols, id, &address); id++) {
		const char *symbol = xr_symbols_symbol(symbols, id);
		struct xr_source source;

		assert(address == xr_binary_function_address(symbols->binary, id));
		if (symbol)
			g_free(xr_name_demangle(symbol));
		if (symbol && id == 1)
			match_own_name(symbols->binary, xr_symbols_names(symbols, id));
		if (xr_binary_source(symbols->binary, address, &source))
			g_free(g_strdup(source.file));
	}
	g_clear_pointer(&names, g_hash_table_unref);
	xr_symbols_close(symbols);
	return 0;
}
