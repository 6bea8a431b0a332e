/* flush.c: xrayctl flush: has the collector write a running process's buffered events to disk. */
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"

static int flush(struct xr_client *client, void *count)
{
	g_autoptr(GError) error = NULL;

	++*(unsigned *)count;
	return xr_client_flush(client, &error) ? xr_cli_fail("%s", error->message) : XR_EXIT_OK;
}

int xr_cmd_flush(int argc, char **argv)
{
	GOptionContext *context = xr_cli_options("[PID]",
						 "Write every event so far to disk, for one "
						 "process or for all, and return when it is there.",
						 NULL);
	struct xr_client client;
	unsigned count = 0;

	if (!xr_cli_parse(context, &argc, &argv))
		return XR_EXIT_USAGE;

	int status = argc == 1 ? xr_live_each(flush, &count, XR_EXIT_FAILED)
			       : xr_live_open(&client, argc, argv);

	if (status != XR_EXIT_OK)
		return status;
	if (argc > 1) {
		status = flush(&client, &count);
		xr_live_close(&client);
	} else if (count == 0) {
		xr_cli_say("no traced process is in %s", xr_rendezvous_dir());
	}
	return status;
}
