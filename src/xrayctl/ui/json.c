#include "xrayctl/ui/json.h"

#include "util/quote.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	FORMAT = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE,
	INDENT = 2,
};

struct xr_json_stream {
	void (*fill)(struct xr_json_stream *stream, void *data);
	void *data;
	void (*free_data)(void *data);
	int level;
	json_object *element; /* that is not yet printed */
};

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

/* Prints JSON text, with each line after its first `level` levels further in. */
static void print_text(const char *json, int level)
{
	g_autofree char *text = xr_quote_json_controls(json);
	g_autoptr(GString) indented = g_string_sized_new(2 * strlen(text));

	for (const char *at = text; *at; at++) {
		g_string_append_c(indented, *at);
		for (int i = 0; *at == '\n' && i < INDENT * level; i++)
			g_string_append_c(indented, ' ');
	}
	fputs(indented->str, stdout);
}

static void print_element(struct xr_json_stream *stream, const char *after)
{
	if (!stream->element)
		return;
	print_text("\n", stream->level + 1);
	print_text(json_object_to_json_string_ext(stream->element, FORMAT), stream->level + 1);
	fputs(after, stdout);
	g_clear_pointer(&stream->element, json_object_put);
}

json_object *xr_json_next(struct xr_json_stream *stream)
{
	print_element(stream, ",");
	return stream->element = json_object_new_object();
}

/* json-c calls this with the text so far, which must be printed before the elements. */
static int print_stream(json_object *array, struct printbuf *text, int level,
			int flags G_GNUC_UNUSED)
{
	struct xr_json_stream *stream = json_object_get_userdata(array);

	print_text(text->buf, 0);
	printbuf_reset(text);
	stream->level = level;
	putchar('[');
	stream->fill(stream, stream->data);
	print_element(stream, "");
	print_text("\n]", level);
	return 0;
}

static void free_stream(json_object *array G_GNUC_UNUSED, void *pointer)
{
	struct xr_json_stream *stream = pointer;

	if (stream->free_data)
		stream->free_data(stream->data);
	g_free(stream);
}

void xr_json_fill_later(json_object *array, void (*fill)(struct xr_json_stream *stream, void *data),
			void *data, void (*free_data)(void *data))
{
	const struct xr_json_stream stream = { fill, data, .free_data = free_data };

	json_object_set_serializer(array, print_stream, g_memdup2(&stream, sizeof(stream)),
				   free_stream);
}

void xr_json_finish(json_object *root)
{
	print_text(json_object_to_json_string_ext(root, FORMAT), 0);
	putchar('\n');
	json_object_put(root);
}
