/* definition.h: finds where in the source code a function is defined, from the line table in its
 * binary's debug information. The first lookup in a compilation unit decodes that unit's whole
 * table, which can take tens of milliseconds. */
#ifndef XR_SYMBOLS_DEFINITION_H
#define XR_SYMBOLS_DEFINITION_H

#include "symbols/binary.h"

/* For the function that starts at `address`: returns its source file's path for g_free(), and sets
 * *line to the line that its body begins on. Returns NULL if the binary does not say. The path is
 * absolute, unless the build hid its folder, as -fdebug-prefix-map can. */
char *xr_definition_find(struct xr_binary *binary, uint64_t address, uint32_t *line);

/* How many bytes of line tables the binary has, without reading them. SIZE_MAX if they may be in a
 * separate debug file. */
size_t xr_definition_table_bytes(struct xr_binary *binary);

#endif
