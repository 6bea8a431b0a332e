/* cli.h: what every subcommand needs: options, messages, and facts about the terminal. */
#ifndef XR_XRAYCTL_UI_CLI_H
#define XR_XRAYCTL_UI_CLI_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum xr_exit {
	XR_EXIT_OK = 0,
	XR_EXIT_FAILED = 1,
	XR_EXIT_USAGE = 2,
};

/* A context whose --help shows `arguments` and `summary`. Add entries or groups to it at will.
 * Take users' text as G_OPTION_ARG_FILENAME, which passes any bytes in any locale. */
GOptionContext *xr_cli_options(const char *arguments, const char *summary,
			       const GOptionEntry *entries);

/* Parses and frees the context, leaving the arguments in argv[1] to argv[*argc - 1], then NULL.
 * --help exits. Returns false after saying what is wrong: return XR_EXIT_USAGE then. */
bool xr_cli_parse(GOptionContext *context, int *argc, char ***argv);

/* The value of `flag` by a parser of units.h; NULL text leaves *value alone. False as above. */
bool xr_cli_duration(const char *flag, const char *text, uint64_t *duration_ns);
bool xr_cli_count(const char *flag, const char *text, uint64_t *count);

/* The position of `text` in the NULL-terminated `choices`, in the same way. */
bool xr_cli_choice(const char *flag, const char *text, const char *const *choices, int *choice);

/* One line on stderr, after "xrayctl: ", made safe for a terminal. */
void xr_cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, returning XR_EXIT_FAILED; and with a pointer to --help, returning XR_EXIT_USAGE. */
int xr_cli_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
int xr_cli_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The width of stdout, or 0 if it is no terminal. */
unsigned xr_cli_columns(void);

enum xr_style {
	XR_STYLE_PLAIN,
	XR_STYLE_BOLD,
	XR_STYLE_DIM,
	XR_STYLE_RED,
	XR_STYLE_GREEN,
	XR_STYLE_YELLOW,
};

/* The escape sequence; "" unless stdout is a terminal that takes colour and NO_COLOR is unset. */
const char *xr_cli_style(enum xr_style style);

#endif
