/* symbols.h: names for the function ids of a log that carries none, from an instrumentation map. */
#ifndef XR_SYMBOLS_SYMBOLS_H
#define XR_SYMBOLS_SYMBOLS_H

#include "symbols/binary.h"

#include <glib.h>

enum xr_map_format {
	XR_MAP_ANY,
	XR_MAP_ELF,
	XR_MAP_YAML,
};

struct xr_symbols {
	char *path;
	GArray *sleds;		  /* struct xr_sled, in the map's order */
	struct xr_binary *binary; /* NULL for a YAML map */

	GHashTable *first_sleds; /* by id: its position, from 1 */
	GHashTable *names;	 /* by id, from a YAML map or a linker's */
};

/* `path` is a binary with sleds, or the YAML that `extract` prints. */
struct xr_symbols *xr_symbols_open(const char *path, enum xr_map_format format, GError **error);
void xr_symbols_close(struct xr_symbols *symbols);

/* Names what has no name yet from GNU ld's map file, for a stripped binary. */
bool xr_symbols_add_linker_map(struct xr_symbols *symbols, const char *path, GError **error);

/* False for an id that the map lacks. */
bool xr_symbols_address(const struct xr_symbols *symbols, uint32_t id, uint64_t *address);

/* As the binary or the map spells it; NULL if it has none. */
const char *xr_symbols_symbol(const struct xr_symbols *symbols, uint32_t id);

#endif
