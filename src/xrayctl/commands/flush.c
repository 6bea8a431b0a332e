/* flush.c: xrayctl flush: has the collector write a running process's buffered events to disk. */
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/commands/targets.h"
#include "xrayctl/ui/cli.h"

static int flush_and_count(struct xr_client *client, void *count)
{
	g_autoptr(GError) error = NULL;

	++*(unsigned *)count;
	return xr_client_flush(client, &error) ? xr_cli_fail("%s", error->message) : XR_EXIT_OK;
}

static int flush_target(struct xr_client *client, G_GNUC_UNUSED void *user,
			G_GNUC_UNUSED GString *remarks, GError **error)
{
	return xr_client_flush(client, error);
}

int xr_cmd_flush(int argc, char **argv)
{
	struct xr_target_action action = { .find = xr_client_find, .act = flush_target };
	const GOptionEntry entries[] = { XR_TARGETS_CHILDREN_FLAG(action), { 0 } };
	GOptionContext *context =
		xr_cli_options("[PID...]",
			       "Write every event so far to disk, for these "
			       "processes or for all, and return when it is there.",
			       entries);
	unsigned count = 0;

	if (!xr_cli_parse(context, &argc, &argv))
		return XR_EXIT_USAGE;
	if (argc > 1 || action.with_children)
		return xr_targets_run(&action, argc, argv);

	int status = xr_live_each(flush_and_count, &count, XR_EXIT_FAILED);

	if (status == XR_EXIT_OK && count == 0)
		xr_cli_say("no traced process is in %s", xr_rendezvous_dir());
	return status;
}
