/* place.h: shows where a function is defined, in a table or in JSON. Call xr_sources_find() first.
 */
#ifndef XR_XRAYCTL_UI_PLACE_H
#define XR_XRAYCTL_UI_PLACE_H

#include "trace/sources.h"
#include "xrayctl/ui/json.h"
#include "xrayctl/ui/table.h"

/* The GOptionEntry of --source, which sets a gboolean. */
#define XR_PLACE_OPTION(wanted)                                                                    \
	{                                                                                          \
		"source", 0, 0, G_OPTION_ARG_NONE, wanted,                                         \
			"Show where each function is defined, as path:line", NULL                  \
	}

/* Adds a cell with path:line, or "-" if that is not known. With no function, the cell is empty. */
void xr_place_add_cell(const struct xr_function *function, struct xr_table *table);

/* Adds the members "file", "line", "source", "unit" and "module". */
void xr_place_add_json(const struct xr_function *function, json_object *object);

#endif
