/* switch.c: xrayctl on and off. The process's worker runs the patcher. If the kernel refuses it
 * access to the process, we run one with the caller's rights, and the worker notes the switch. */
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/patcher.h"
#include "tracee/procfs.h"
#include "util/errors.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct switch_request {
	uint32_t flags;
	const char *words;
	uint64_t for_ns;
};

/* Unlocks first, since printing can block. */
static int print_state(struct xr_client *client, const char *remarks)
{
	struct xr_module_table modules;

	xr_module_table_init(&modules, &client->view, false);

	struct xr_patch_summary summary = xr_patch_summarize(&modules);

	xr_module_table_fini(&modules);
	xr_client_unlock(client);
	if (*remarks)
		xr_cli_say("%s", remarks);
	printf("process %u: tracing %" PRIu64 " of %" PRIu64 " functions\n", client->listing.pid,
	       summary.patched, summary.functions);
	return fflush(stdout) ? XR_EXIT_FAILED : XR_EXIT_OK;
}

/* Runs a patcher with our own rights. It publishes no time limit, which the worker could not keep.
 */
static int patch_here(struct xr_client *client, int memory_fd, const struct switch_request *request,
		      GString *remarks, GError **error)
{
	struct xr_switch_result result = xr_switch_result_new();
	bool on = request->flags & XR_REQUEST_ON;
	struct xr_module_table modules;
	struct xr_patch_state state;

	xr_module_table_init(&modules, &client->view, false);
	xr_patch_state_init(&state, &modules, dup(memory_fd));

	int status = xr_patch_state_select(&state, on, request->words, 0, error);

	if (!status)
		status = xr_patcher_run(&state, 0, &result, error);
	if (!status && on)
		xr_filter_check(&state.filter, &modules, remarks);
	xr_view_wake_worker(&client->view);
	xr_switch_result_fini(&result);
	xr_patch_state_fini(&state);
	xr_module_table_fini(&modules);
	return status;
}

/* Blocks the signals that would end us, and returns them. */
static sigset_t block_endings(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

/* Being stopped and continued cuts a wait short too. */
static void sleep_until_signal(const sigset_t *signals, uint64_t for_ns)
{
	uint64_t start_ns = xr_clock_ns(CLOCK_MONOTONIC);

	for (uint64_t slept_ns = 0; slept_ns < for_ns;
	     slept_ns = xr_clock_ns(CLOCK_MONOTONIC) - start_ns) {
		struct timespec left = { (time_t)((for_ns - slept_ns) / XR_NS_PER_S),
					 (long)((for_ns - slept_ns) % XR_NS_PER_S) };

		if (sigtimedwait(signals, NULL, &left) > 0)
			return;
	}
}

/* Switches tracing off when the time is up or a signal comes, unless a later request has replaced
 * ours. If the program is patching itself by then, it waits for that, or for another signal. */
static int switch_off_later(struct xr_client *client, int memory_fd, uint32_t number,
			    const sigset_t *endings, uint64_t for_ns)
{
	const struct switch_request off = { .words = "" };
	uint32_t pid = client->listing.pid;
	g_autoptr(GError) error = NULL;
	g_autofree char *remarks = NULL;

	xr_cli_say("staying to switch it off again, since its collector may not");
	sleep_until_signal(endings, for_ns);
	if (xr_client_lock(client, &error))
		return xr_cli_fail("%s", error->message);
	if (client->view.header->selection_number != number)
		return print_state(client, "it has been switched since, and stays as it is");
	/* The worker refuses again, and so knows that we are about to patch. */
	xr_client_request(client, 0, "", 0, &remarks, NULL);
	for (int tries = 0; patch_here(client, memory_fd, &off, NULL, &error) == -EBUSY; tries++) {
		g_clear_error(&error);
		if (tries == 0)
			xr_cli_say("waiting to switch it off: process %u is patching itself", pid);
		if (!xr_owner_lives(client->view.fd))
			return xr_cli_fail("process %u has ended", pid);
		if (sigtimedwait(endings, NULL, &(struct timespec){ 0 }) > 0)
			return xr_cli_fail("tracing is still on; run xrayctl off %u", pid);
	}
	return error ? xr_cli_fail("%s", error->message) : print_state(client, "");
}

static int switch_here(struct xr_client *client, const struct switch_request *request,
		       const GError *refusal)
{
	uint32_t pid = client->listing.pid;
	int memory_fd = xr_procfs_open_memory(pid, client->view.fd, NULL);
	g_autoptr(GError) error = NULL;
	struct xr_options options = { 0 };
	gid_t gid;

	if (memory_fd < 0)
		return xr_cli_fail("%s", refusal->message);
	/* Root keeps its rights only where the segment's owner would not do. */
	if (geteuid() == 0 && client->owner != 0 &&
	    xr_procfs_is_wholly_owned(pid, client->owner, &gid)) {
		close(memory_fd);
		if (xr_procfs_become_owner(pid, client->view.fd, &memory_fd, &error))
			return xr_cli_fail("%s", error->message);
	}
	xr_options_parse(&options, request->words, NULL);
	if (options.budget_ppm || request->flags & XR_REQUEST_STACKS)
		xr_cli_say("--budget and --stacks have no effect: they need a collector that may "
			   "patch the process");

	sigset_t endings = request->for_ns ? block_endings() : (sigset_t){ 0 };
	uint32_t number = client->view.header->selection_number + 1; /* that we will publish */
	g_autoptr(GString) remarks = g_string_new(NULL);
	int status = patch_here(client, memory_fd, request, remarks, &error)
			     ? xr_cli_fail("%s", error->message)
			     : print_state(client, remarks->str);

	if (status == XR_EXIT_OK && request->for_ns)
		status = switch_off_later(client, memory_fd, number, &endings, request->for_ns);
	close(memory_fd);
	return status;
}

static int send_request(int argc, char **argv, const struct switch_request *request)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *remarks = NULL;
	struct xr_client client;
	int status = xr_live_open(&client, argc, argv);

	if (status != XR_EXIT_OK)
		return status;

	int result = xr_client_lock(&client, &error);

	if (!result)
		result = xr_client_request(&client, request->flags, request->words, request->for_ns,
					   &remarks, &error);
	if (result == -EACCES || result == -EPERM)
		status = switch_here(&client, request, error);
	else
		status = result ? xr_cli_fail("%s", error->message) : print_state(&client, remarks);
	xr_live_close(&client);
	return status;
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
	g_autofree char *duration = NULL;
	g_autofree char *budget = NULL;
	gboolean stacks = FALSE;
	const GOptionEntry entries[] = {
		{ "only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &only,
		  "Trace only these functions; repeatable", "GLOB|@FILE" },
		{ "skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &skip,
		  "Leave these functions unpatched; repeatable", "GLOB|@FILE" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &duration, "Switch off again after this long",
		  "TIME" },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME, &budget,
		  "Unpatch the hottest functions to hold this cost", "PERCENT%" },
		{ "stacks", 0, 0, G_OPTION_ARG_NONE, &stacks,
		  "Show the calls that are already open; this stops the threads briefly", NULL },
		{ 0 },
	};
	g_autoptr(GString) words = g_string_new(NULL);
	struct switch_request request = { 0 };

	if (!xr_cli_parse(
		    xr_cli_options("PID",
				   "Switch tracing on in a running process, which does not pause.",
				   entries),
		    &argc, &argv) ||
	    !xr_cli_duration("--for", duration, &request.for_ns))
		return XR_EXIT_USAGE;
	if (duration && !request.for_ns)
		return xr_cli_usage("--for takes a time above 0");

	int status = add_globs(words, "only", only);

	if (status == XR_EXIT_OK)
		status = add_globs(words, "skip", skip);
	if (status == XR_EXIT_OK && budget)
		status = xr_live_add_option(words, "budget", budget);
	if (status != XR_EXIT_OK)
		return status;
	request.flags = XR_REQUEST_ON | (stacks ? XR_REQUEST_STACKS : 0);
	request.words = words->str;
	return send_request(argc, argv, &request);
}

int xr_cmd_off(int argc, char **argv)
{
	if (!xr_cli_parse(
		    xr_cli_options("PID",
				   "Switch tracing off in a running process, which does not pause.",
				   NULL),
		    &argc, &argv))
		return XR_EXIT_USAGE;
	return send_request(argc, argv, &(struct switch_request){ .words = "" });
}
