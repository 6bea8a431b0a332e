#include "gcc_sleds/attr_list.h"

#include "util/errors.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"
#define FUNCTION_PREFIX "fun:"

struct attr_rule {
	char *glob;
	enum xr_attr attr;
};

static void clear_rule(void *rule)
{
	g_free(((struct attr_rule *)rule)->glob);
}

GArray *xr_attr_list_new(void)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct attr_rule));

	g_array_set_clear_func(list, clear_rule);
	return list;
}

/* Returns NULL, or what is wrong with the line. */
static const char *add_rule(GArray *list, const char *line, enum xr_attr section)
{
	if (!g_str_has_prefix(line, FUNCTION_PREFIX))
		return "expected [always], [never] or fun:GLOB";
	if (section == XR_ATTR_UNLISTED)
		return "put [always] or [never] before the first function";

	const char *glob = line + strlen(FUNCTION_PREFIX);
	const char *category = strchrnul(glob, '=');

	glob += strspn(glob, " \t");
	if (glob == category)
		return "expected a glob after fun:";
	if (*category && (section != XR_ATTR_ALWAYS || strcmp(category, "=arg1") != 0))
		return "only =arg1 may follow a glob, and only under [always]";

	struct attr_rule rule = { g_strndup(glob, (size_t)(category - glob)),
				  *category ? XR_ATTR_ALWAYS_WITH_ARGUMENT : section };

	g_array_append_val(list, rule);
	return NULL;
}

int xr_attr_list_read(GArray *list, const char *path, GError **error)
{
	enum xr_attr section = XR_ATTR_UNLISTED;
	g_autofree char *text = NULL;
	size_t size_bytes;

	if (!g_file_get_contents(path, &text, &size_bytes, error))
		return -EIO;
	if (strlen(text) != size_bytes)
		return xr_fail(error, EINVAL, "%s is not UTF-8 text: it has NUL bytes", path);

	g_auto(GStrv) lines = g_regex_split_simple(
		"\r\n?|\n", text + (g_str_has_prefix(text, UTF8_BOM) ? 3 : 0), G_REGEX_RAW, 0);

	for (size_t i = 0; lines[i]; i++) {
		const char *line = g_strstrip(lines[i]);
		const char *problem = NULL;

		if (strcmp(line, "[always]") == 0)
			section = XR_ATTR_ALWAYS;
		else if (strcmp(line, "[never]") == 0)
			section = XR_ATTR_NEVER;
		else if (*line && *line != '#')
			problem = add_rule(list, line, section);
		if (problem)
			return xr_fail(error, EINVAL, "%s:%zu: '%.80s': %s", path, i + 1, line,
				       problem);
	}
	return 0;
}

enum xr_attr xr_attr_list_find(const GArray *list, const char *symbol)
{
	g_autofree char *original = g_strndup(symbol, strcspn(symbol, "."));
	bool is_copy = strcmp(original, symbol) != 0;
	enum xr_attr attr = XR_ATTR_UNLISTED;

	for (guint i = 0; i < list->len; i++) {
		const struct attr_rule *rule = &g_array_index(list, struct attr_rule, i);

		if (rule->attr > attr && (fnmatch(rule->glob, symbol, 0) == 0 ||
					  (is_copy && fnmatch(rule->glob, original, 0) == 0)))
			attr = rule->attr;
	}
	return attr;
}
