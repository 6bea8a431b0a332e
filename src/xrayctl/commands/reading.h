/* reading.h: the steps that all commands that read traces share. They parse the selectors (the
 * flags that choose processes, threads, times and functions), open the input files, and report
 * errors. A command goes like this:
 *
 *	struct xr_reading reading = { 0 };
 *	GOptionContext *context = xr_cli_options("[TRACE...]", "Summary.", entries);
 *
 *	xr_reading_add_options(&reading, context);
 *	if (!xr_cli_parse(context, &argc, &argv))
 *		return xr_reading_finish(&reading, XR_EXIT_USAGE);
 *	status = xr_reading_open(&reading, argv + 1);
 *	if (status == XR_EXIT_OK)
 *		status = xr_reading_calls(&reading, &visitor, data);
 *	...print, and show the caveats (caveats.h)...
 *	return xr_reading_finish(&reading, status);
 *
 * Each function that returns an int returns an enum xr_exit, and has already printed any error. */
#ifndef XR_XRAYCTL_COMMANDS_READING_H
#define XR_XRAYCTL_COMMANDS_READING_H

#include "analysis/profile.h"
#include "symbols/symbols.h"
#include "trace/calls.h"
#include "util/output.h"
#include "xrayctl/ui/cli.h"

struct xr_reading {
	struct xr_trace *trace; /* the trace that was opened last */

	/* May be set before xr_reading_open(). */
	struct xr_trace_options options;
	enum xr_log_format log_format;
	enum xr_map_format map_format;
	char *map_path;
	char *linker_map_path;

	/* The flags as typed. */
	char **debug_files;
	char **processes, **threads, **functions, **under, **skipped;
	char *from, *to, *min_duration, *depth, *max_stacks;
	bool selectors_parsed;
};

/* Adds the flags --instr-map, --linker-map and --debug-file, and all the selectors. */
void xr_reading_add_options(struct xr_reading *reading, GOptionContext *context);

/* Adds --max-stacks, for a command that builds a merged call tree. */
void xr_reading_add_stack_limit(struct xr_reading *reading, GOptionContext *context);

/* Adds only the selectors. None of them has a one-letter flag. */
void xr_reading_add_selectors(struct xr_reading *reading, GOptionContext *context);

/* Adds only --process and --thread, for a command that reads events rather than calls. */
void xr_reading_add_thread_selectors(struct xr_reading *reading, GOptionContext *context);

/* Opens reading->trace. `inputs` is a NULL-terminated list of files, folders and "-"; an empty list
 * means the newest run in ./xray.data. A second call closes the first trace and opens another. */
int xr_reading_open(struct xr_reading *reading, char *const *inputs);

/* For a command that reads only the map: it sets options.symbols, as xr_reading_open() does. */
int xr_reading_open_map(struct xr_reading *reading);

/* Opens the output file. NULL or "-" is stdout. Refuses to overwrite one of the inputs. */
int xr_reading_open_output(const struct xr_reading *reading, const char *path,
			   struct xr_output **out);

/* Closes `out`, which may be NULL, and keeps the file only if `status` is XR_EXIT_OK. Returns
 * `status`, or a failure if the file could not be written. */
int xr_reading_close_output(struct xr_output *out, int status);

/* Runs the visitor over reading->trace, and then xr_reading_check(). */
int xr_reading_calls(struct xr_reading *reading, const struct xr_call_visitor *visitor, void *data);

/* Call it after a pass over the trace, with the pass's result. It prints and frees the error of a
 * pass that failed. After one that succeeded, it fails if a selector matched nothing. */
int xr_reading_check(struct xr_reading *reading, bool good, GError *error);

/* Before the first pass: settles what a name or a glob from the user means, as xr_reading_open()
 * does for the selectors. Fails if it is ambiguous. */
int xr_reading_resolve(struct xr_reading *reading, const char *glob);

/* Says what a resolved pattern was taken to mean, unless that is plain. Fails if it is ambiguous.
 */
int xr_reading_check_pattern(const struct xr_pattern *pattern);

/* After a pass: fails, with the cause or with near names, unless some function matches the glob. */
int xr_reading_need_function(const struct xr_reading *reading, const char *glob);

/* Prints the trace's warnings on stderr, frees everything, and returns `status`. */
int xr_reading_finish(struct xr_reading *reading, int status);

#endif
