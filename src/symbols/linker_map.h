/* linker_map.h: the function names in a map file that GNU ld wrote (-Wl,-Map=FILE). */
#ifndef XR_SYMBOLS_LINKER_MAP_H
#define XR_SYMBOLS_LINKER_MAP_H

#include "symbols/binary.h"

#include <glib.h>

/* A table of names by address (a pointer-sized key). It holds the global symbols, and the static
 * functions too if they were compiled with -ffunction-sections. Given `binary`, a map file that
 * lays out its sections otherwise is refused, since it is of another link. */
GHashTable *xr_linker_map_read(const char *path, struct xr_binary *binary, GError **error);

#endif
