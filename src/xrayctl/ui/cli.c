#include "xrayctl/ui/cli.h"

#include "common/units.h"
#include "util/switches.h"
#include "util/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* GLib's help has an ellipsis, which the C locale would show as a question mark. */
static void print_help(const char *help)
{
	g_autoptr(GString) text = g_string_new(help);

	g_string_replace(text, "\u2026", "...", 0);
	fputs(text->str, stdout);
}

GOptionContext *xr_cli_options(const char *arguments, const char *summary,
			       const GOptionEntry *entries)
{
	GOptionContext *context = g_option_context_new(arguments);

	g_set_print_handler(print_help);
	g_option_context_set_summary(context, summary);
	if (entries)
		g_option_context_add_main_entries(context, entries, NULL);
	return context;
}

/* GLib does not accept "-n5". Splits the first such argument into "-n" and "5", and returns whether
 * there was one. The new argv is valid until the next call. */
static bool split_number(int *argc, char ***argv)
{
	static GPtrArray *words;
	int at = 1;

	while (at < *argc && !g_regex_match_simple("^-(-|[a-z]\\d+)$", (*argv)[at], G_REGEX_RAW, 0))
		at++;
	if (at == *argc || (*argv)[at][1] == '-')
		return false;

	GPtrArray *split = g_ptr_array_new();

	for (int i = 0; i <= *argc; i++) {
		if (i == at)
			g_ptr_array_add(split, (char *)g_intern_string(
						       (char[]){ '-', (*argv)[i][1], '\0' }));
		g_ptr_array_add(split, i == at ? (*argv)[i] + 2 : (*argv)[i]);
	}
	g_clear_pointer(&words, g_ptr_array_unref);
	words = split;
	*argv = (char **)words->pdata;
	++*argc;
	return true;
}

bool xr_cli_parse(GOptionContext *context, int *argc, char ***argv)
{
	g_autoptr(GError) error = NULL;
	bool resolved = xr_switches_resolve(context, argc, *argv, &error);
	bool parsed = resolved && g_option_context_parse(context, argc, argv, &error);

	while (resolved && !parsed && split_number(argc, argv))
		parsed = g_option_context_parse(context, argc, argv, NULL);
	g_option_context_free(context);
	if (!parsed) {
		xr_cli_usage("%s", error->message);
		return false;
	}
	/* GLib leaves the "--" in when an argument after it starts with a dash. */
	if (*argc > 1 && strcmp((*argv)[1], "--") == 0) {
		(*argv)[1] = (*argv)[0];
		++*argv;
		--*argc;
	}
	return true;
}

static bool check_value(const char *flag, const char *text, int status, const char *expected)
{
	if (status == -ERANGE)
		xr_cli_usage("%s: '%s' is too large", flag, text);
	else if (status)
		xr_cli_usage("%s takes %s, not '%s'", flag, expected, text);
	return status == 0;
}

bool xr_cli_duration(const char *flag, const char *text, uint64_t *duration_ns)
{
	return !text || check_value(flag, text, xr_parse_duration(text, duration_ns),
				    "a time such as 250us, 10ms or 1.5s");
}

bool xr_cli_count(const char *flag, const char *text, uint64_t *count)
{
	return !text || check_value(flag, text, xr_parse_count(text, count), "a whole number");
}

bool xr_cli_choice(const char *flag, const char *text, const char *const *choices, int *choice)
{
	if (!text)
		return true;
	for (int i = 0; choices[i]; i++)
		if (g_ascii_strcasecmp(text, choices[i]) == 0) {
			*choice = i;
			return true;
		}

	g_autofree char *list = g_strjoinv(", ", (char **)choices);

	xr_cli_usage("%s takes one of %s, not '%s'", flag, list, text);
	return false;
}

int xr_cli_message(enum xr_exit status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *safe = xr_text_safe(message);

	fflush(stdout);
	fprintf(stderr, "xrayctl: %s\n", safe);
	if (status == XR_EXIT_USAGE)
		fprintf(stderr, "Try '%s --help'.\n",
			g_get_prgname() ? g_get_prgname() : "xrayctl");
	return status;
}

unsigned xr_cli_columns(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
		return 0;
	return size.ws_col ? size.ws_col : 80;
}

const char *xr_cli_style(enum xr_style style)
{
	static const char *const sequences[] = { "\033[0m",  "\033[1m",	 "\033[2m",
						 "\033[31m", "\033[32m", "\033[33m" };
	static int coloured = -1;

	if (coloured < 0) {
		const char *refusal = g_getenv("NO_COLOR");

		coloured = isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
			   g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	}
	return coloured ? sequences[style] : "";
}
