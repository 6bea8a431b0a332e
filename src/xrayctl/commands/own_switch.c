#include "xrayctl/commands/own_switch.h"

#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/patcher.h"
#include "tracee/procfs.h"
#include "util/errors.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/ui/cli.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct timed_switch {
	uint64_t key;	  /* the segment's */
	uint64_t run;	  /* which forked children share */
	uint64_t time_ns; /* CLOCK_REALTIME, before the switch */
	uint32_t number;  /* of the selection that we published */
};

/* What the child of patch_as_owner() hands back. */
struct owner_outcome {
	int result;
	char text[XR_MESSAGE_BYTES]; /* the error, or else any remarks */
};

/* Runs a patcher, and closes `memory_fd`. It publishes no time limit, which the worker could not
 * keep. */
static int patch(struct xr_client *client, int memory_fd, const struct xr_switch_request *request,
		 GString *remarks, GError **error)
{
	struct xr_switch_result result = xr_switch_result_new();
	bool on = request->flags & XR_REQUEST_ON;
	struct xr_module_table modules;
	struct xr_patch_state state;

	xr_module_table_init(&modules, &client->view, false);
	xr_patch_state_init(&state, &modules, memory_fd);

	int status = xr_patch_state_select(&state, on, request->words, 0, error);

	if (!status)
		status = xr_patcher_run(&state, 0, &result, error);
	if (!status && on)
		xr_filter_check(&state.filter, &modules, remarks);
	xr_switch_result_remark(&result, remarks);
	xr_view_wake_worker(&client->view);
	xr_switch_result_fini(&result);
	xr_patch_state_fini(&state);
	xr_module_table_fini(&modules);
	return status;
}

static G_NORETURN void run_as_owner(struct xr_client *client,
				    const struct xr_switch_request *request, GString *remarks,
				    struct owner_outcome *outcome)
{
	GError *error = NULL;
	int memory_fd;
	int result =
		xr_procfs_become_owner(client->listing.pid, client->view.fd, &memory_fd, &error);

	if (!result)
		result = patch(client, memory_fd, request, remarks, &error);
	g_strlcpy(outcome->text, result ? error->message : remarks->str, sizeof(outcome->text));
	outcome->result = result;
	_exit(0);
}

/* A child gives up root's rights, because we may need them again for the next process. */
static int patch_as_owner(struct xr_client *client, const struct xr_switch_request *request,
			  GString *remarks, GError **error)
{
	struct owner_outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
					     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (outcome == MAP_FAILED)
		return xr_fail_errno(error, "cannot allocate memory");
	*outcome = (struct owner_outcome){ -EINTR, "the switch was interrupted; try again" };

	pid_t child = fork();
	int result = child < 0 ? xr_fail_errno(error, "cannot fork") : 0;

	if (child == 0)
		run_as_owner(client, request, remarks, outcome);
	if (child > 0) {
		waitpid(child, NULL, 0);

		g_autofree char *text = xr_view_text(outcome->text);

		if (outcome->result)
			result =
				xr_fail(error, outcome->result == -EBUSY ? EBUSY : EIO, "%s", text);
		else
			g_string_assign(remarks, text);
	}
	munmap(outcome, sizeof(*outcome));
	return result;
}

/* If we are refused access too, the message is that of `refusal`, unless that is NULL. */
static int patch_with_least_rights(struct xr_client *client,
				   const struct xr_switch_request *request, const GError *refusal,
				   GString *remarks, GError **error)
{
	uint32_t pid = client->listing.pid;
	int memory_fd = xr_procfs_open_memory(pid, client->view.fd, refusal ? NULL : error);
	gid_t gid;

	if (memory_fd < 0)
		return refusal ? xr_fail(error, EACCES, "%s", refusal->message) : memory_fd;
	/* Root keeps its rights only where the segment's owner would not do: the process is not
	 * wholly that user's, or the patcher must become its tracer, which Yama may refuse. */
	if (geteuid() != 0 || client->owner == 0 || !xr_procfs_forces_writes() ||
	    !xr_procfs_is_wholly_owned(pid, client->owner, &gid))
		return patch(client, memory_fd, request, remarks, error);
	close(memory_fd);
	return patch_as_owner(client, request, remarks, error);
}

static void block_endings(sigset_t *signals)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;

	sigemptyset(signals);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(signals, endings[i]);
	}
	sigprocmask(SIG_BLOCK, signals, NULL);
}

int xr_own_switch(struct xr_client *client, const struct xr_switch_request *request,
		  const GError *refusal, struct xr_timed_switches *timed, GString *remarks,
		  GError **error)
{
	const struct xr_identity *identity = &client->view.identity;
	struct timed_switch ours = { identity->key, identity->run, xr_clock_ns(CLOCK_REALTIME),
				     client->view.header->selection_number + 1 };
	struct xr_options options = { 0 };

	if (request->for_ns)
		block_endings(&timed->endings);

	int result = patch_with_least_rights(client, request, refusal, remarks, error);

	xr_options_parse(&options, request->words, NULL);
	if (!result && (options.budget_ppm || request->flags & XR_REQUEST_STACKS))
		g_string_append_printf(remarks,
				       "%s--budget and --stacks have no effect: they need a "
				       "collector that may patch the process",
				       remarks->len ? "; " : "");
	/* After a failure with one module, the others are on and must be switched off too. */
	if (!request->for_ns || client->view.header->selection_number != ours.number)
		return result;
	if (!timed->switches)
		timed->switches = g_array_new(FALSE, FALSE, sizeof(ours));
	g_array_append_val(timed->switches, ours);
	timed->end_ns = xr_clock_ns(CLOCK_MONOTONIC) + MIN(request->for_ns, INT64_MAX);
	return result;
}

/* Being stopped and continued cuts a wait short too. */
static void sleep_until_end(const struct xr_timed_switches *timed)
{
	for (uint64_t now_ns; (now_ns = xr_clock_ns(CLOCK_MONOTONIC)) < timed->end_ns;) {
		struct timespec left = { (time_t)((timed->end_ns - now_ns) / XR_NS_PER_S),
					 (long)((timed->end_ns - now_ns) % XR_NS_PER_S) };

		if (sigtimedwait(&timed->endings, NULL, &left) > 0)
			return;
	}
}

/* Returns our switch of this process, or the one that it inherited at its fork, or NULL. */
static const struct timed_switch *find_switch(const GArray *switches, const struct xr_view *view)
{
	const struct xr_header *header = view->header;
	const struct timed_switch *inherited = NULL;

	for (guint i = 0; i < switches->len; i++) {
		const struct timed_switch *ours = &g_array_index(switches, struct timed_switch, i);

		if (ours->key == view->identity.key)
			return ours;
		if (view->identity.flags & XR_SEGMENT_FORKED && view->identity.run == ours->run &&
		    view->identity.start_ns >= ours->time_ns &&
		    header->selection[header->selection_number % 2].words_number == ours->number)
			inherited = ours;
	}
	return inherited;
}

/* If the program is patching itself, this waits for that, or for another signal. */
static int switch_off(struct xr_client *client, const sigset_t *endings, GError **error)
{
	const struct xr_switch_request off = { .words = "" };
	g_autoptr(GString) remarks = g_string_new(NULL);
	uint32_t pid = client->listing.pid;
	g_autofree char *answer = NULL;
	int result;

	/* The worker normally refuses again, and so knows that we are about to patch. */
	if (xr_client_request(client, 0, "", 0, &answer, NULL) == 0)
		return 0;
	for (int tries = 0;
	     (result = patch_with_least_rights(client, &off, NULL, remarks, error)) == -EBUSY ||
	     (result && tries > 0 && !xr_owner_lives(client->view.fd));
	     tries++) {
		g_clear_error(error);
		if (tries == 0)
			xr_cli_say("waiting to switch it off: process %u is patching itself", pid);
		if (!xr_owner_lives(client->view.fd))
			return xr_fail(error, ESRCH, "process %u has ended", pid);
		if (sigtimedwait(endings, NULL, &(struct timespec){ 0 }) > 0)
			return xr_fail(error, EINTR, "tracing is still on; run xrayctl off %u",
				       pid);
	}
	return result;
}

struct undo_pass {
	const struct xr_timed_switches *timed;
	GHashTable *done; /* the names of segments */
};

static int undo_switch(struct xr_client *client, void *user)
{
	struct undo_pass *pass = user;
	const struct xr_header *header = client->view.header;
	const struct timed_switch *ours = find_switch(pass->timed->switches, &client->view);
	g_autoptr(GError) error = NULL;

	if (!ours || !xr_owner_lives(client->view.fd) ||
	    !g_hash_table_add(pass->done, g_strdup(client->listing.name)))
		return XR_EXIT_OK;
	if (xr_client_lock(client, &error))
		return xr_cli_fail("%s", error->message);

	bool is_replaced =
		header->selection[header->selection_number % 2].words_number != ours->number;

	if (!is_replaced && switch_off(client, &pass->timed->endings, &error))
		return xr_cli_fail("%s", error->message);
	xr_live_print_state(client);
	if (is_replaced)
		xr_cli_say("process %u has been switched since, and stays as it is",
			   client->listing.pid);
	return XR_EXIT_OK;
}

int xr_timed_switches_finish(struct xr_timed_switches *timed)
{
	g_autoptr(GHashTable) done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct undo_pass pass = { timed, done };
	int status = XR_EXIT_OK;
	guint done_before;

	if (!timed->switches)
		return XR_EXIT_OK;
	xr_cli_say("staying to switch it off again, since its collector may not");
	sleep_until_end(timed);
	/* A process may fork again before we reach it, so go on until a pass finds nothing new. */
	do {
		done_before = g_hash_table_size(done);
		if (xr_live_each(undo_switch, &pass, XR_EXIT_OK) != XR_EXIT_OK)
			status = XR_EXIT_FAILED;
	} while (g_hash_table_size(done) > done_before);
	g_clear_pointer(&timed->switches, g_array_unref);
	return status;
}
