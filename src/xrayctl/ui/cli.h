/* cli.h: what every subcommand of xrayctl needs: parsing flags, printing messages on stderr, exit
 * statuses, and the width and colours of the terminal. */
#ifndef XR_XRAYCTL_UI_CLI_H
#define XR_XRAYCTL_UI_CLI_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum xr_exit {
	XR_EXIT_OK = 0,
	XR_EXIT_FAILED = 1,
	XR_EXIT_USAGE = 2,
	XR_EXIT_UNDECIDED = 3, /* of `diff --strict` */
};

/* Returns a GLib option context whose --help shows `arguments` and `summary`.
 * Take users' text as G_OPTION_ARG_FILENAME, which passes any bytes in any locale. */
GOptionContext *xr_cli_options(const char *arguments, const char *summary,
			       const GOptionEntry *entries);

/* Parses and frees the context, leaving the arguments in argv[1] to argv[*argc - 1], then NULL.
 * --help exits. Returns false after saying what is wrong: return XR_EXIT_USAGE then. */
bool xr_cli_parse(GOptionContext *context, int *argc, char ***argv);

/* Each parses `text`, the value given to `flag`. NULL means that the flag was not given, and leaves
 * the result as it was. Each returns false after printing a usage error. */
bool xr_cli_duration(const char *flag, const char *text, uint64_t *duration_ns);
bool xr_cli_count(const char *flag, const char *text, uint64_t *count);

/* The same for one of the NULL-terminated `choices`; the result is its index. */
bool xr_cli_choice(const char *flag, const char *text, const char *const *choices, int *choice);

/* Prints one line on stderr, after "xrayctl: " and with control characters escaped, and returns
 * `status`. With XR_EXIT_USAGE, a second line points to --help. */
int xr_cli_message(enum xr_exit status, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define xr_cli_say(...) ((void)xr_cli_message(XR_EXIT_OK, __VA_ARGS__))
#define xr_cli_fail(...) xr_cli_message(XR_EXIT_FAILED, __VA_ARGS__)
#define xr_cli_usage(...) xr_cli_message(XR_EXIT_USAGE, __VA_ARGS__)

/* The width of stdout, in columns, or 0 if it is not a terminal. */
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
