#include "xrayctl/ui/json.h"

#include "util/quote.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static json_object *add(json_object *parent, const char *key, json_object *value)
{
	if (key)
		json_object_object_add(parent, key, value);
	else
		json_object_array_add(parent, value);
	return value;
}

void xr_json_string(json_object *parent, const char *key, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	add(parent, key, valid ? json_object_new_string(valid) : NULL);
}

void xr_json_number(json_object *parent, const char *key, uint64_t number)
{
	add(parent, key, json_object_new_uint64(number));
}

void xr_json_fraction(json_object *parent, const char *key, double fraction)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(text, sizeof(text), "%.6g", fraction);
	add(parent, key, isfinite(fraction) ? json_object_new_double_s(fraction, text) : NULL);
}

void xr_json_bool(json_object *parent, const char *key, bool value)
{
	add(parent, key, json_object_new_boolean(value));
}

json_object *xr_json_object(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_object());
}

json_object *xr_json_array(json_object *parent, const char *key)
{
	return add(parent, key, json_object_new_array());
}

void xr_json_numbers(json_object *parent, const char *key, const double *numbers, unsigned count)
{
	json_object *array = xr_json_array(parent, key);

	for (unsigned i = 0; i < count; i++)
		add(array, NULL,
		    isnan(numbers[i]) ? NULL : json_object_new_uint64((uint64_t)numbers[i]));
	json_object_set_serializer(array, json_object_userdata_to_json_string,
				   strdup(json_object_to_json_string(array)),
				   json_object_free_userdata);
}

void xr_json_finish(json_object *root)
{
	g_autofree char *text = xr_quote_json_controls(json_object_to_json_string_ext(
		root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
			      JSON_C_TO_STRING_NOSLASHESCAPE));

	puts(text);
	json_object_put(root);
}
