/* value_text.h: puts a call's captured values (trace/values.h) into words and into JSON, in the
 * same way for every command and export. */
#ifndef XR_ANALYSIS_VALUE_TEXT_H
#define XR_ANALYSIS_VALUE_TEXT_H

#include "trace/values.h"

#include <json.h>

/* The name of the value's enumerator, or NULL if it has none. */
const char *xr_value_enumerator(const struct xr_value *value);

/* Appends text that is safe for a terminal: 7, true, RED, 0x7f00, null or unavailable. A string is
 * bare, and a cut one is not marked. */
void xr_value_append_plain(GString *out, const struct xr_value *value);

/* The same, but a string is in quotes, with "..." after them if it was cut. */
void xr_value_append(GString *out, const struct xr_value *value);

/* Safe text for g_free(), such as: id=7, path="/a" -> 0. It is "" for NULL. */
char *xr_values_describe(const struct xr_values *values);

/* A new JSON value. NULL, which is JSON's null, if the value could not be read. */
json_object *xr_value_json(const struct xr_value *value);

/* Adds "args", "result" if the function has one, and lists of the names of values that are
 * "unavailable" or "cut", if any are. Adds nothing for NULL. */
void xr_values_add_json(const struct xr_values *values, json_object *object);

/* Returns the JSON on one line, safe for a terminal, for g_free(). */
char *xr_json_line(json_object *json);

#endif
