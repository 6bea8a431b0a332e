/* browse.c: xrayctl browse: explores a trace in the terminal. */
#include "xrayctl/browse/keys.h"
#include "xrayctl/browse/terminal.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"

#include <unistd.h>

/* A message on stderr would be wiped with the screen, so the terminal is given back for the check
 * that can print one: of a failed pass, or of a filter that selects nothing. */
static int browse(struct xr_browser *browser, struct xr_reading *reading)
{
	GError *error = NULL;
	bool good = xr_terminal_open(&error) && xr_browser_load(browser, &error);

	if (!good || *browser->filter)
		xr_terminal_pause();

	int status =
		good || error ? xr_reading_check(reading, good, error) : xr_cli_fail("interrupted");

	if (status == XR_EXIT_OK)
		xr_keys_run(browser);
	xr_terminal_close();
	return status;
}

int xr_cmd_browse(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	struct xr_browser browser = { 0 };
	GOptionContext *context = xr_cli_options("[TRACE...]",
						 "Explore a trace in the terminal: functions, "
						 "callers, the call tree, slow calls and\n"
						 "threads. Press ? for the keys.",
						 NULL);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv))
		status =
			isatty(STDOUT_FILENO)
				? xr_reading_open(&reading, argv + 1)
				: xr_cli_fail("the output is not a terminal: use 'xrayctl report', "
					      "'tree' or 'slowest', or 'ssh -t'");
	browser.trace = reading.trace;
	if (status == XR_EXIT_OK)
		status = browse(&browser, &reading);
	xr_browser_fini(&browser);
	return xr_reading_finish(&reading, status);
}
