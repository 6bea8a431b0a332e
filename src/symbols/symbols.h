/* symbols.h: names function ids from an instrumentation map that the user supplies (--instr-map):
 * a binary with sleds, or the YAML that `extract` prints. Logs from LLVM's runtime hold only ids.
 */
#ifndef XR_SYMBOLS_SYMBOLS_H
#define XR_SYMBOLS_SYMBOLS_H

#include "symbols/function_names.h"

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
	bool is_executable;	  /* the binary is known not to be a library */

	GHashTable *first_sleds; /* id to the position of its first sled in `sleds`, from 1 */
	GHashTable *names;	 /* id to name, from a YAML map or a linker map */
};

/* `path` is a binary with sleds, or the YAML that `extract` prints. */
struct xr_symbols *xr_symbols_open(const char *path, enum xr_map_format format, GError **error);
void xr_symbols_close(struct xr_symbols *symbols);

/* Adds names from the linker's map file for the functions that have none, as in a stripped binary.
 */
bool xr_symbols_add_linker_map(struct xr_symbols *symbols, const char *path, GError **error);

/* Finds a function's link-time address. Returns false if the map lacks the id. */
bool xr_symbols_address(const struct xr_symbols *symbols, uint32_t id, uint64_t *address);

/* The function's symbol as the binary or the map spells it, or NULL if it has none. */
const char *xr_symbols_symbol(const struct xr_symbols *symbols, uint32_t id);

/* The same with its file, address and aliases, as one reference. NULL if it has no symbol. */
struct xr_function_names *xr_symbols_names(const struct xr_symbols *symbols, uint32_t id);

#endif
