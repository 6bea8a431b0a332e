#include "util/quote.h"

#include "util/text.h"

#include <json.h>
#include <string.h>

char *xr_quote_json_controls(const char *json)
{
	GString *safe = g_string_sized_new(strlen(json));

	for (; *json; json = g_utf8_next_char(json)) {
		gunichar c = g_utf8_get_char(json);

		if (c <= '~')
			g_string_append_c(safe, *json);
		else if (xr_text_is_unsafe(c))
			g_string_append_printf(safe, "\\u%04x", c);
		else
			g_string_append_unichar(safe, c);
	}
	return g_string_free(safe, FALSE);
}

char *xr_quote_json(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	json_object *string = json_object_new_string(valid);
	char *quoted = xr_quote_json_controls(
		json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(string);
	return quoted;
}

/* U+FFFE and U+FFFF are valid UTF-8, but XML forbids them. Folded stacks become SVG, so they
 * need this too. */
static char *safe_for_xml(const char *text)
{
	GString *safe = g_string_new(NULL);

	xr_text_append_safe(safe, text, -1);
	g_string_replace(safe, "\xef\xbf\xbe", "\\ufffe", 0);
	g_string_replace(safe, "\xef\xbf\xbf", "\\uffff", 0);
	return g_string_free(safe, FALSE);
}

char *xr_quote_folded(const char *text)
{
	char *frame = g_strdelimit(safe_for_xml(text), ";", ':');
	char *space = strrchr(frame, ' ');

	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return frame;
}

char *xr_quote_csv_field(const char *text, bool always_quote, bool guard_formula)
{
	g_autofree char *safe = xr_text_safe(text);
	GString *field = g_string_new(safe);

	if (guard_formula && strspn(safe + strspn(safe, " "), "=+-@"))
		g_string_prepend_c(field, '\'');
	/* Some spreadsheets split fields at ';', and would run a formula that follows one. */
	if (always_quote || strpbrk(safe, "\",;")) {
		g_string_replace(field, "\"", "\"\"", 0);
		g_string_append_c(g_string_prepend_c(field, '"'), '"');
	}
	return g_string_free(field, FALSE);
}

char *xr_quote_csv(const char *text)
{
	return xr_quote_csv_field(text, false, true);
}

char *xr_quote_xml(const char *text)
{
	g_autofree char *safe = safe_for_xml(text);

	return g_markup_escape_text(safe, -1);
}
