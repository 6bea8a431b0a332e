#include "symbols/values/request.h"

#include "util/errors.h"

#include <string.h>

#define OVERLOAD_HINT "; for one C++ overload, write 'f(TYPES)(VALUES)' or 'f(TYPES)*'"
#define NAME "[A-Za-z_$\\x80-\\xff][\\w$\\x80-\\xff]*"
#define STEP "\\s*(?:(?:\\.|->)\\s*" NAME "|\\[\\s*\\d{1,7}\\s*\\])"
#define VALUE "^\\s*((\\*?)\\s*(" NAME ")((?:" STEP ")*))\\s*(?::\\s*(str|int|hex))?\\s*$"

enum {
	TEXT_GROUP = 1,
	STAR_GROUP,
	NAME_GROUP,
	STEPS_GROUP,
	FORMAT_GROUP,
};

static void free_value(void *pointer)
{
	struct xr_value_request *value = pointer;

	g_free(value->text);
	g_free(value->name);
	g_free(value->steps);
}

static char *fetch_without_spaces(const GMatchInfo *match, int group)
{
	g_autofree char *text = g_match_info_fetch(match, group);
	g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \t\n\v\f\r", 0);

	return g_strjoinv("", words);
}

static bool looks_like_type(const char *text)
{
	return g_regex_match_simple("::|\\w \\w|[\\w>][*&]+$", text, G_REGEX_RAW, 0);
}

static bool has_open_parenthesis(const char *text)
{
	int open = 0;

	for (; *text; text++)
		open += (*text == '(') - (*text == ')');
	return open > 0;
}

static bool add_value(GArray *values, const char *text, GError **error)
{
	g_autoptr(GRegex) syntax = g_regex_new(VALUE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(syntax, text, 0, &match))
		return XR_FAIL(error,
			       "'%s' is not a value such as a, p->x, s.y, v[0], *p or arg2:str%s",
			       text, looks_like_type(text) ? OVERLOAD_HINT : "");

	g_autofree char *format = fetch_without_spaces(match, FORMAT_GROUP);
	struct xr_value_request value = {
		.text = fetch_without_spaces(match, TEXT_GROUP),
		.name = fetch_without_spaces(match, NAME_GROUP),
		.steps = fetch_without_spaces(match, STEPS_GROUP),
		.format = *format == 's'   ? XR_AS_STRING
			  : *format == 'i' ? XR_AS_INT
			  : *format == 'h' ? XR_AS_HEX
					   : XR_AS_DECLARED,
	};

	value.is_followed = value.text[0] == '*';
	g_array_append_val(values, value);
	return true;
}

/* A C++ name can have parentheses of its own, as in "(anonymous namespace)::Less::operator()". */
bool xr_capture_request_parse(const char *text, struct xr_capture_request *request, GError **error)
{
	char *function = g_strstrip(g_strdup(text));
	char *open = strrchr(function, '(');

	*request = (struct xr_capture_request){ function, NULL };
	if (open && !strchr(open, ')'))
		return XR_FAIL(error, "it lacks a ')'; in "
				      "XRAYD_OPTIONS, put quotes around a value that has spaces");
	if (!open || !g_str_has_suffix(function, ")") || g_str_has_suffix(function, "operator()"))
		return *function || XR_FAIL(error, "it names no function");
	function[strlen(function) - 1] = '\0';
	*open = '\0';
	if (has_open_parenthesis(function))
		return XR_FAIL(error, "a value cannot have a call or a cast in it; name a member, "
				      "or use :str, :int or :hex");

	g_auto(GStrv) values = g_strsplit(g_strstrip(open + 1), ",", 0);

	request->values = g_array_new(FALSE, FALSE, sizeof(struct xr_value_request));
	g_array_set_clear_func(request->values, free_value);
	for (char **value = values; *value; value++)
		if (!add_value(request->values, g_strstrip(*value), error))
			return false;
	return *g_strstrip(function) || XR_FAIL(error, "it names no function");
}

void xr_capture_request_fini(struct xr_capture_request *request)
{
	g_clear_pointer(&request->function, g_free);
	g_clear_pointer(&request->values, g_array_unref);
}
