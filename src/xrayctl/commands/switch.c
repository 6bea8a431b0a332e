/* switch.c: xrayctl on and off. Each process's worker runs the patcher, unless the kernel refuses
 * it access to the process: see own_switch.h. */
#include "xrayctl/commands/switch.h"

#include "util/switches.h"
#include "xrayctl/commands/attaching.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/commands/targets.h"
#include "xrayctl/ui/cli.h"

#include <errno.h>

struct switch_command {
	struct xr_switch_request request;
	struct xr_timed_switches timed;
};

int xr_switch_client(struct xr_client *client, const struct xr_switch_request *request,
		     struct xr_timed_switches *timed, GString *remarks, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	g_autofree char *answer = NULL;
	int result = xr_client_lock(client, error);

	if (result)
		return result;
	result = xr_client_request(client, request->flags, request->words, request->for_ns, &answer,
				   &refusal);
	if (result == -EACCES || result == -EPERM)
		result = xr_own_switch(client, request, refusal, timed, remarks, error);
	else if (result)
		g_propagate_error(error, g_steal_pointer(&refusal));
	else
		g_string_append(remarks, answer);
	return result;
}

static int switch_process(struct xr_client *client, void *user, GString *remarks, GError **error)
{
	struct switch_command *command = user;
	int result = xr_switch_client(client, &command->request, &command->timed, remarks, error);

	if (!result)
		xr_live_print_state(client);
	return result;
}

static int add_globs(GString *words, const char *key, char **globs)
{
	int status = XR_EXIT_OK;

	for (; globs && *globs && status == XR_EXIT_OK; globs++)
		status = xr_live_add_option(words, key, *globs);
	return status;
}

int xr_cmd_on(int argc, char **argv)
{
	g_auto(GStrv) only = NULL;
	g_auto(GStrv) skip = NULL;
	g_auto(GStrv) args = NULL;
	g_autofree char *follow_pointers = NULL;
	g_autofree char *duration = NULL;
	g_autofree char *budget = NULL;
	g_autofree char *waits = NULL;
	gboolean stacks = FALSE;
	struct switch_command command = { 0 };
	struct xr_target_action action = { xr_attaching_find, switch_process, &command,
					   .needs_no_segment = true };
	const GOptionEntry entries[] = {
		XR_TARGETS_CHILDREN_FLAG(action),
		{ "only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &only,
		  "Trace only these functions; repeatable", "GLOB|@FILE" },
		{ "skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &skip,
		  "Leave these functions unpatched; repeatable", "GLOB|@FILE" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &duration, "Switch off again after this long",
		  "TIME" },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME, &budget,
		  "Unpatch the hottest functions to hold this cost", "PERCENT%" },
		{ "waits", 0, 0, G_OPTION_ARG_FILENAME, &waits,
		  "Record blocking library calls and contended locks", XR_OPTIONAL_SWITCH },
		{ "args", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args,
		  "Record this function's arguments and result; repeatable",
		  "FUNCTION[(VALUE,...)]" },
		{ "follow-pointers", 0, 0, G_OPTION_ARG_FILENAME, &follow_pointers,
		  "For --args; auto is not under a seccomp filter", "auto|always|never" },
		{ "stacks", 0, 0, G_OPTION_ARG_NONE, &stacks,
		  "Show the calls that are already open; this stops the threads briefly", NULL },
		{ 0 },
	};
	g_autoptr(GString) words = g_string_new(NULL);

	if (!xr_cli_parse(
		    xr_cli_options("PID...",
				   "Switch tracing on in running processes. One that lacks the "
				   "library gets it first, which pauses one thread briefly.",
				   entries),
		    &argc, &argv) ||
	    !xr_cli_duration("--for", duration, &command.request.for_ns))
		return XR_EXIT_USAGE;
	if (duration && !command.request.for_ns)
		return xr_cli_usage("--for takes a time above 0");

	int status = add_globs(words, "only", only);

	if (status == XR_EXIT_OK)
		status = add_globs(words, "skip", skip);
	if (status == XR_EXIT_OK)
		status = add_globs(words, "args", args);
	if (status == XR_EXIT_OK && follow_pointers)
		status = xr_live_add_option(words, "follow_pointers", follow_pointers);
	if (status == XR_EXIT_OK && budget)
		status = xr_live_add_option(words, "budget", budget);
	if (status == XR_EXIT_OK && waits)
		status = xr_live_add_option(words, "waits", waits);
	if (status != XR_EXIT_OK)
		return status;
	command.request.flags = XR_REQUEST_ON | (stacks ? XR_REQUEST_STACKS : 0);
	command.request.words = words->str;
	xr_attaching_check_args(words->str);
	status = xr_targets_run(&action, argc, argv);
	xr_attaching_finish();
	return xr_timed_switches_finish(&command.timed) ? XR_EXIT_FAILED : status;
}

int xr_cmd_off(int argc, char **argv)
{
	struct switch_command command = { .request.words = "" };
	struct xr_target_action action = {
		xr_client_find,
		switch_process,
		&command,
		.skipped_remark = "was not switched, as it has recorded nothing since its fork. If "
				  "tracing was on then, it is still on",
	};
	const GOptionEntry entries[] = { XR_TARGETS_CHILDREN_FLAG(action), { 0 } };

	if (!xr_cli_parse(
		    xr_cli_options("PID...",
				   "Switch tracing off in running processes, which do not pause.",
				   entries),
		    &argc, &argv))
		return XR_EXIT_USAGE;
	return xr_targets_run(&action, argc, argv);
}
