#include "analysis/value_text.h"

#include "util/quote.h"
#include "util/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define RESULT_PREFIX "result."

const char *xr_value_enumerator(const struct xr_value *value)
{
	return value->state == XR_VALUE_PRESENT && value->type->enumerators
		       ? g_hash_table_lookup(value->type->enumerators, (void *)value->number)
		       : NULL;
}

/* With the fewest digits that give the same number back. */
static struct xr_formatted format_real(const struct xr_value *value)
{
	bool is_float = value->type->size_bytes == sizeof(float);
	struct xr_formatted out;

	for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(out.text, sizeof(out.text), "%.*g", digits, value->real);

		double back = is_float ? (double)strtof(out.text, NULL) : strtod(out.text, NULL);

		if (!islessgreater(back, value->real))
			break;
	}
	return out;
}

void xr_value_append_plain(GString *out, const struct xr_value *value)
{
	const char *enumerator = xr_value_enumerator(value);
	enum xr_value_kind kind = value->type->kind;

	if (value->state >= XR_VALUE_NULL)
		g_string_append(out, value->state == XR_VALUE_NULL ? "null" : "unavailable");
	else if (kind == XR_VALUE_STRING)
		xr_text_append_safe(out, value->text, (ssize_t)value->text_bytes);
	else if (enumerator)
		xr_text_append_safe(out, enumerator, -1);
	else if (kind == XR_VALUE_BOOL)
		g_string_append(out, value->number ? "true" : "false");
	else if (kind == XR_VALUE_FLOAT)
		g_string_append(out, format_real(value).text);
	else if (kind == XR_VALUE_SIGNED)
		g_string_append_printf(out, "%" PRId64, (int64_t)value->number);
	else
		g_string_append_printf(out, kind == XR_VALUE_POINTER ? "0x%" PRIx64 : "%" PRIu64,
				       value->number);
}

/* Quotes and backslashes are escaped too, so that no string can pass for another, or for several
 * values. */
void xr_value_append(GString *out, const struct xr_value *value)
{
	size_t from = 0;

	if (value->type->kind != XR_VALUE_STRING || value->state >= XR_VALUE_NULL) {
		xr_value_append_plain(out, value);
		return;
	}
	g_string_append_c(out, '"');
	for (size_t at = 0; at < value->text_bytes; at++) {
		if (value->text[at] != '"' && value->text[at] != '\\')
			continue;
		xr_text_append_safe(out, value->text + from, (ssize_t)(at - from));
		g_string_append_c(out, '\\');
		from = at;
	}
	xr_text_append_safe(out, value->text + from, (ssize_t)(value->text_bytes - from));
	g_string_append(out, value->state == XR_VALUE_CUT ? "\"..." : "\"");
}

/* The name of a member of a struct result, or NULL if the value is no such member. */
static const char *result_member(const struct xr_value_type *type)
{
	return type->side == XR_RESULT &&
			       strncmp(type->name, RESULT_PREFIX, strlen(RESULT_PREFIX)) == 0
		       ? type->name + strlen(RESULT_PREFIX)
		       : NULL;
}

char *xr_values_describe(const struct xr_values *values)
{
	GString *text = g_string_new(NULL);
	struct xr_value_list list;

	xr_values_decode(values, &list);
	for (unsigned i = 0; i < list.count; i++) {
		const struct xr_value_type *type = list.values[i].type;
		const char *name = type->side == XR_RESULT ? result_member(type) : type->name;

		/* The call's state says why it has no result. */
		if (type->side == XR_RESULT && !values->stored[XR_RESULT])
			break;
		if (type->side == XR_RESULT &&
		    (i == 0 || list.values[i - 1].type->side != XR_RESULT))
			g_string_append(text, i ? " -> " : "-> ");
		else if (i)
			g_string_append(text, ", ");
		if (name) {
			xr_text_append_safe(text, name, -1);
			g_string_append_c(text, '=');
		}
		xr_value_append(text, &list.values[i]);
	}
	return g_string_free(text, FALSE);
}

static json_object *new_string(const char *text, ssize_t size_bytes)
{
	g_autofree char *valid = g_utf8_make_valid(text, size_bytes);

	return json_object_new_string(valid);
}

json_object *xr_value_json(const struct xr_value *value)
{
	const char *enumerator = xr_value_enumerator(value);
	enum xr_value_kind kind = value->type->kind;

	if (value->state >= XR_VALUE_NULL)
		return NULL;
	if (kind == XR_VALUE_STRING)
		return new_string(value->text, (ssize_t)value->text_bytes);
	if (enumerator)
		return new_string(enumerator, -1);
	if (kind == XR_VALUE_BOOL)
		return json_object_new_boolean(value->number != 0);
	if (kind == XR_VALUE_SIGNED)
		return json_object_new_int64((int64_t)value->number);
	if (kind == XR_VALUE_UNSIGNED)
		return json_object_new_uint64(value->number);
	if (kind == XR_VALUE_FLOAT && isfinite(value->real))
		return json_object_new_double_s(value->real, format_real(value).text);

	/* JSON has no infinity or NaN, and people read addresses in hex. */
	g_autoptr(GString) text = g_string_new(NULL);

	xr_value_append_plain(text, value);
	return json_object_new_string(text->str);
}

/* Returns the object's member of that name, which `make` makes if it is missing. */
static json_object *member_of(json_object *object, const char *key, json_object *(*make)(void))
{
	if (!json_object_object_get(object, key))
		json_object_object_add(object, key, make());
	return json_object_object_get(object, key);
}

void xr_values_add_json(const struct xr_values *values, json_object *object)
{
	json_object *args = values ? member_of(object, "args", json_object_new_object) : NULL;
	struct xr_value_list list;

	xr_values_decode(values, &list);
	for (const struct xr_value *value = list.values; value < list.values + list.count;
	     value++) {
		const char *member = result_member(value->type);
		g_autofree char *key = g_utf8_make_valid(member ? member : value->type->name, -1);

		if (value->type->side == XR_ARGUMENTS)
			json_object_object_add(args, key, xr_value_json(value));
		else if (!member)
			json_object_object_add(object, "result", xr_value_json(value));
		else if (json_object_is_type(member_of(object, "result", json_object_new_object),
					     json_type_object))
			json_object_object_add(json_object_object_get(object, "result"), key,
					       xr_value_json(value));
		if (value->state == XR_VALUE_CUT || value->state == XR_VALUE_UNAVAILABLE)
			json_object_array_add(
				member_of(object,
					  value->state == XR_VALUE_CUT ? "cut" : "unavailable",
					  json_object_new_array),
				new_string(value->type->name, -1));
	}
}

char *xr_json_line(json_object *json)
{
	return xr_quote_json_controls(
		json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
}
