#include "xrayctl/ui/place.h"

#include "trace/function_table.h"

#include <string.h>

void xr_place_add_cell(const struct xr_function *function, struct xr_table *table)
{
	g_autofree char *source = function ? xr_function_source(function) : g_strdup("");

	xr_table_add(table, source ? source : "-");
}

/* The "file" of a static function is the file that was compiled, which tells it from its namesakes.
 * If a header defines the function, that file has no line to give. An external function with such
 * namesakes is told from them by having none, which readers of baselines rely on. */
void xr_place_add_json(const struct xr_function *function, json_object *object)
{
	const struct xr_function_names *names = function->names;
	const char *unit = *names->file ? names->file : NULL;
	g_autofree char *defined_in =
		function->source_path ? g_path_get_basename(function->source_path) : NULL;
	const char *file = unit || xr_function_is_told_by_file(function) ? unit : defined_in;

	xr_json_string(object, "file", file);
	if (defined_in && g_strcmp0(file, defined_in) == 0)
		xr_json_number(object, "line", function->source_line);
	else
		xr_json_string(object, "line", NULL);
	if (defined_in) {
		json_object *source = xr_json_object(object, "source");

		xr_json_string(source, "path", function->source_path);
		xr_json_number(source, "line", function->source_line);
	} else {
		xr_json_string(object, "source", NULL);
	}
	xr_json_string(object, "unit", unit);
	xr_json_string(object, "module", *names->module ? names->module : NULL);
}
