/* ELF files: their sleds, symbols and source lines. And linker maps. */
#include "memory_file.h"
#include "symbols/linker_map.h"
#include "symbols/names.h"
#include "symbols/symbols.h"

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
		if (xr_binary_source(symbols->binary, address, &source))
			g_free(g_strdup(source.file));
	}
	g_clear_pointer(&names, g_hash_table_unref);
	xr_symbols_close(symbols);
	return 0;
}
