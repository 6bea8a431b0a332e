#include "util/switches.h"

#include "common/units.h"

#include <string.h>

/* Whether the help lists the flag, with `ending` after its long name. The help is the only list of
 * its flags that a GOptionContext gives. */
static bool is_listed(const char *help, const char *flag, const char *ending)
{
	g_autofree char *name = g_regex_escape_string(flag, (int)strcspn(flag, "="));
	g_autofree char *line = g_strdup_printf(
		flag[1] == '-' ? "^  (-., )?%s%s" : "^  %s, --[\\w-]+%s", name, ending);

	return g_regex_match_simple(line, help, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool is_on_or_off(const char *word)
{
	return strcmp(word, "on") == 0 || strcmp(word, "off") == 0;
}

bool xr_switches_resolve(GOptionContext *context, int *argc, char **argv, GError **error)
{
	g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);

	for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0; i++) {
		const char *equals = strchr(argv[i], '=');
		bool is_on = true;

		if (argv[i][0] != '-' && g_option_context_get_strict_posix(context))
			break;
		if (argv[i][0] != '-' || !g_str_is_ascii(argv[i]))
			continue;
		if (!equals && is_listed(help, argv[i], "=\\[on") &&
		    (i + 1 == *argc || !is_on_or_off(argv[i + 1]))) {
			g_autofree char *with_value = g_strconcat(argv[i], "=on", NULL);

			argv[i] = (char *)g_intern_string(with_value);
		} else if (!equals) {
			i += is_listed(help, argv[i], "="); /* the next word is its value */
		} else if (is_listed(help, argv[i], " ") && xr_parse_switch(equals + 1, &is_on)) {
			g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
				    "%.*s takes on or off, or no value, not '%s'",
				    (int)(equals - argv[i]), argv[i], equals + 1);
			return false;
		} else if (!is_on) {
			memmove(argv + i, argv + i + 1, (size_t)(*argc - i) * sizeof(*argv));
			--*argc;
			i--;
		}
	}
	return true;
}
