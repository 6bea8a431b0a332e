/* abbreviate.h: leaves parts out of a demangled name. Free each result with g_free(). */
#ifndef XR_SYMBOLS_ABBREVIATE_H
#define XR_SYMBOLS_ABBREVIATE_H

#include <stddef.h>

/* Removes template arguments and ABI tags: "Map<int>::key[abi:cxx11]" becomes "Map::key". */
char *xr_name_without_templates(const char *name);

/* Shortens a function's label to `columns` (4 or more) by putting "..." for what matters least:
 * template arguments, then parameters, then the outer scopes. `safe` comes from xr_text_safe(). */
char *xr_name_abbreviate(const char *safe, size_t columns);

#endif
