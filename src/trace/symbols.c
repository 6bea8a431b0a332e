#include "trace/symbols.h"

#include "trace/error.h"

#include <errno.h>
#include <fcntl.h>

static bool read_elf(struct xr_symbols *symbols, GError **error)
{
	for (struct xr_map_walk walk = { 0 }; xr_map_next(xr_binary_map(symbols->binary), &walk);)
		g_array_append_val(symbols->sleds, walk.sled);
	return symbols->sleds->len ||
	       XR_FAIL(error,
		       "%s has no instrumentation map: build it with clang -fxray-instrument",
		       symbols->path);
}

static bool read_map(struct xr_symbols *symbols, enum xr_map_format format, GError **error)
{
	int fd = open(symbols->path, O_RDONLY | O_CLOEXEC);

	(void)format;
	if (fd < 0)
		return XR_FAIL(error, "%s: %s", symbols->path, g_strerror(errno));
	if (xr_binary_open(fd, &symbols->binary) == 0)
		return read_elf(symbols, error);
	return XR_FAIL(error, "%s is not a 64-bit little-endian ELF file", symbols->path);
}

struct xr_symbols *xr_symbols_open(const char *path, enum xr_map_format format, GError **error)
{
	struct xr_symbols *symbols = g_new0(struct xr_symbols, 1);

	symbols->path = g_strdup(path);
	symbols->sleds = g_array_new(FALSE, FALSE, sizeof(struct xr_sled));
	symbols->first_sleds = g_hash_table_new(NULL, NULL);
	symbols->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!read_map(symbols, format, error)) {
		xr_symbols_close(symbols);
		return NULL;
	}
	for (unsigned i = symbols->sleds->len; i > 0; i--)
		g_hash_table_insert(
			symbols->first_sleds,
			GUINT_TO_POINTER(g_array_index(symbols->sleds, struct xr_sled, i - 1).id),
			GUINT_TO_POINTER(i));
	return symbols;
}

void xr_symbols_close(struct xr_symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->names);
	g_hash_table_unref(symbols->first_sleds);
	g_array_unref(symbols->sleds);
	xr_binary_close(symbols->binary);
	g_free(symbols->path);
	g_free(symbols);
}

bool xr_symbols_address(const struct xr_symbols *symbols, uint32_t id, uint64_t *address)
{
	unsigned position =
		GPOINTER_TO_UINT(g_hash_table_lookup(symbols->first_sleds, GUINT_TO_POINTER(id)));

	if (position)
		*address = g_array_index(symbols->sleds, struct xr_sled, position - 1).function;
	return position != 0;
}

const char *xr_symbols_symbol(const struct xr_symbols *symbols, uint32_t id)
{
	const char *symbol = NULL;
	uint64_t address;

	if (symbols->binary && xr_symbols_address(symbols, id, &address))
		symbol = xr_binary_symbol(symbols->binary, address);
	return symbol ? symbol : g_hash_table_lookup(symbols->names, GUINT_TO_POINTER(id));
}
