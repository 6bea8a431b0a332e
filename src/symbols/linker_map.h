/* linker_map.h: the function names in a map file that GNU ld, gold or lld wrote (-Wl,-Map=FILE). */
#ifndef XR_SYMBOLS_LINKER_MAP_H
#define XR_SYMBOLS_LINKER_MAP_H

#include "symbols/binary.h"

#include <glib.h>

/* Returns a table from address (a pointer-sized key) to name. GNU ld lists static functions only
 * if they were compiled with -ffunction-sections. If `binary` is given and its
 * sections lie elsewhere than the map file says, the map is from another link, and is refused. */
GHashTable *xr_linker_map_read(const char *path, struct xr_binary *binary, GError **error);

#endif
