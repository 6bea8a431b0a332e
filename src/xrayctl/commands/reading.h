/* reading.h: what every command that reads traces shares: its inputs and its selectors.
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
 * Each int is an enum xr_exit, and a failure has been reported. */
#ifndef XR_XRAYCTL_COMMANDS_READING_H
#define XR_XRAYCTL_COMMANDS_READING_H

#include "analysis/profile.h"
#include "symbols/symbols.h"
#include "trace/calls.h"
#include "util/output.h"
#include "xrayctl/ui/cli.h"

struct xr_reading {
	struct xr_trace *trace; /* the last that was opened */

	/* May be set before xr_reading_open(). */
	struct xr_trace_options options;
	enum xr_log_format log_format;
	enum xr_map_format map_format;
	char *map_path;
	char *linker_map_path;

	/* The flags as typed. */
	char **processes, **threads, **functions, **under, **skipped;
	char *from, *to, *min_duration, *depth;
	bool prepared;
};

/* --instr-map and --linker-map, and the selectors. */
void xr_reading_add_options(struct xr_reading *reading, GOptionContext *context);

/* The selectors alone, with no short flags. */
void xr_reading_add_selectors(struct xr_reading *reading, GOptionContext *context);

/* Only --process and --thread, for a command that reads events rather than calls. */
void xr_reading_add_thread_selectors(struct xr_reading *reading, GOptionContext *context);

/* `inputs` is a NULL-terminated list of files, folders and "-"; an empty one means the newest run
 * in ./xray.data. It may be called again for another trace, which closes the last. */
int xr_reading_open(struct xr_reading *reading, char *const *inputs);

/* For a command that reads only the map: it sets options.symbols, as xr_reading_open() does. */
int xr_reading_open_map(struct xr_reading *reading);

/* NULL or "-" is stdout; an input is refused. Closing keeps the result only if `status` is good,
 * takes NULL, and returns the status to go on with. */
int xr_reading_open_output(const struct xr_reading *reading, const char *path,
			   struct xr_output **out);
int xr_reading_close_output(struct xr_output *out, int status);

/* One pass over reading->trace. The first refuses a selector that matches nothing. */
int xr_reading_calls(struct xr_reading *reading, const struct xr_call_visitor *visitor, void *data);
int xr_reading_profile(struct xr_reading *reading, struct xr_profile *profile);

/* For a pass made otherwise: takes its result, and frees the error. */
int xr_reading_check(struct xr_reading *reading, bool good, GError *error);

/* After a pass: fails, suggesting near names, unless some function matches the glob. */
int xr_reading_need_function(const struct xr_reading *reading, const char *glob);

/* Prints the trace's warnings on stderr, frees everything, and returns `status`. */
int xr_reading_finish(struct xr_reading *reading, int status);

#endif
