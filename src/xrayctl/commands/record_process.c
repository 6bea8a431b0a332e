/* We take each process's segment from its collector, if it has one, and fork a collector of our
 * own. Then we do what `on` and `off` do. If we are killed, that collector switches tracing off. */
#include "xrayctl/commands/record_process.h"

#include "collector/supervisor/supervisor.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "util/errors.h"
#include "util/text.h"
#include "xrayctl/commands/attaching.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/commands/switch.h"
#include "xrayctl/commands/targets.h"
#include "xrayctl/ui/cli.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HANDOVER_PATIENCE_S = 15,
	HANDOVER_POLL_US = 1000,
	END_POLL_MS = 100,
};

struct recording_session {
	struct xr_settings *settings;
	const char *words;
	GPtrArray *segments; /* their names */
	GArray *segment_fds; /* each holds XR_LOCK_RECORDING */
	GArray *pids;
	int run_fd;
	pid_t collector;
};

static bool wait_for_worker(int segment_fd, bool is_wanted)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + HANDOVER_PATIENCE_S * XR_NS_PER_S;

	while (xr_lock_is_held(segment_fd, XR_LOCK_COLLECTOR) != is_wanted &&
	       xr_owner_lives(segment_fd)) {
		if (xr_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return false;
		g_usleep(HANDOVER_POLL_US);
	}
	return true;
}

static void note_fixed_options(const struct xr_client *client, const char *words, GString *remarks)
{
	struct xr_options own = client->view.options, wanted = own;

	xr_options_parse(&wanted, words, NULL);
	if (wanted.buffer_bytes != own.buffer_bytes || wanted.clock != own.clock ||
	    wanted.exact_cpu != own.exact_cpu || wanted.own_rseq != own.own_rseq ||
	    (wanted.mode != XR_MODE_FLIGHT && wanted.when_full != own.when_full))
		g_string_append(remarks,
				"--buffer, --when-full, --clock, --cpu and --rseq stay as they "
				"were when the library was loaded");
}

static int take_segment(struct xr_client *client, void *user, GString *remarks, GError **error)
{
	struct recording_session *session = user;
	uint32_t pid = client->listing.pid;

	if (client->view.identity.flags & XR_SEGMENT_LINKED)
		return xr_fail(error, ENOTSUP,
			       "process %u is linked with the library, and opens its own logs",
			       pid);
	session->run_fd = xr_attaching_run_file(client->dir_fd, client->listing.collector,
						&session->settings->collector, error);
	if (session->run_fd < 0)
		return session->run_fd;
	if (xr_lock_take(client->view.fd, XR_LOCK_RECORDING, F_WRLCK))
		return xr_fail(error, EBUSY, "another xrayctl is recording process %u", pid);
	xr_view_wake_worker(&client->view);
	if (!wait_for_worker(client->view.fd, false))
		return xr_fail(error, ETIMEDOUT,
			       "the collector of process %u does not answer; is it stopped?", pid);

	int fd = fcntl(client->view.fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return xr_fail_errno(error, "cannot keep the segment of process %u open", pid);
	note_fixed_options(client, session->words, remarks);
	g_array_append_val(session->segment_fds, fd);
	g_ptr_array_add(session->segments, g_strdup(client->listing.name));
	g_array_append_val(session->pids, pid);
	return 0;
}

static int summarise(const struct xr_supervisor *supervisor)
{
	struct xr_metrics metrics = xr_worker_table_metrics(&supervisor->workers);

	if (metrics.events || metrics.lost)
		xr_cli_say("%s events (%s) in %s", xr_format_count(metrics.events).text,
			   xr_format_bytes(metrics.bytes).text, supervisor->settings->out);
	else if (!metrics.errors)
		xr_cli_say("no traced function was called in that time");
	return metrics.errors ? xr_cli_fail("the trace may be incomplete") : XR_EXIT_OK;
}

static int collect(const struct recording_session *session, pid_t parent)
{
	g_autoptr(GError) error = NULL;
	struct xr_supervisor supervisor;
	int dir_fd = xr_attaching_enter_folder() ? -1 : xr_directory_open(NULL);

	/* Ctrl-C is for the parent, which needs us until it has switched tracing off. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		return XR_EXIT_FAILED;
	if (dir_fd < 0)
		return xr_cli_fail("the collector cannot open " XR_DIR_VARIABLE);

	int status =
		xr_supervisor_open(&supervisor, session->settings, dir_fd, session->run_fd, &error)
			? xr_cli_fail("%s", error->message)
			: XR_EXIT_OK;

	if (status == XR_EXIT_OK) {
		xr_supervisor_run(&supervisor);
		status = summarise(&supervisor);
	}
	xr_supervisor_close(&supervisor);
	return status;
}

static bool any_process_lives(const struct recording_session *session)
{
	for (guint i = 0; i < session->segment_fds->len; i++) {
		if (xr_owner_lives(g_array_index(session->segment_fds, int, i)))
			return true;
	}
	return false;
}

static bool has_collector(const struct recording_session *session)
{
	siginfo_t ended = { 0 };

	waitid(P_PID, (id_t)session->collector, &ended, WEXITED | WNOHANG | WNOWAIT);
	return !ended.si_pid;
}

static void wait_for_end(const struct recording_session *session, const sigset_t *signals,
			 uint64_t for_ns)
{
	uint64_t start_ns = xr_clock_ns(CLOCK_MONOTONIC);

	for (uint64_t past_ns = 0; !for_ns || past_ns < for_ns;
	     past_ns = xr_clock_ns(CLOCK_MONOTONIC) - start_ns) {
		uint64_t left_ns = for_ns ? for_ns - past_ns : UINT64_MAX;
		struct timespec step = { 0, (long)MIN(left_ns, END_POLL_MS * XR_NS_PER_MS) };
		int signal = sigtimedwait(signals, NULL, &step);

		if (!any_process_lives(session)) {
			xr_cli_say("the process has ended, or has run another program");
			return;
		}
		if (!has_collector(session))
			return;
		if (signal == SIGUSR2)
			kill(session->collector, SIGUSR2);
		else if (signal > 0)
			return;
	}
}

static int switch_one(uint32_t pid, const struct xr_switch_request *request, GError **error)
{
	g_autoptr(GString) remarks = g_string_new(NULL);
	struct xr_timed_switches none = { 0 };
	struct xr_client client;
	int dir_fd = xr_directory_open(error);
	int result = dir_fd < 0 ? dir_fd : xr_client_find(&client, dir_fd, pid, error);

	if (!result) {
		result = xr_switch_client(&client, request, &none, remarks, error);
		if (!result && request->flags & XR_REQUEST_ON)
			xr_live_print_state(&client);
		xr_client_close(&client);
	}
	if (dir_fd >= 0)
		close(dir_fd);
	if (remarks->len)
		xr_cli_say("%s", remarks->str);
	return result;
}

/* Switches each process that still runs. */
static int switch_all(const struct recording_session *session, uint32_t flags)
{
	const struct xr_switch_request request = { flags, flags ? session->words : "", 0 };
	int status = XR_EXIT_OK;

	for (guint i = 0; i < session->segment_fds->len; i++) {
		int fd = g_array_index(session->segment_fds, int, i);
		g_autoptr(GError) error = NULL;

		if (xr_owner_lives(fd) &&
		    switch_one(g_array_index(session->pids, uint32_t, i), &request, &error) &&
		    xr_owner_lives(fd))
			status = xr_cli_fail("%s", error->message);
	}
	return status;
}

static int trace(const struct recording_session *session, const sigset_t *signals, uint64_t for_ns)
{
	struct xr_options options = { 0 };
	int status = XR_EXIT_OK;

	for (guint i = 0; i < session->segment_fds->len; i++) {
		if (!wait_for_worker(g_array_index(session->segment_fds, int, i), true))
			return xr_cli_fail("the collector has not started");
	}
	xr_options_parse(&options, session->words, NULL);
	if (!options.start_off)
		status = switch_all(session, XR_REQUEST_ON);
	if (status == XR_EXIT_OK && !for_ns)
		xr_cli_say("recording until Ctrl-C");
	if (status == XR_EXIT_OK)
		wait_for_end(session, signals, for_ns);
	return status | switch_all(session, 0);
}

static int record(struct recording_session *session, uint64_t for_ns)
{
	static const int handled[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2 };
	pid_t parent = getpid();
	sigset_t signals;
	int outcome = 0;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		sigaddset(&signals, handled[i]);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	session->collector = fork();
	if (session->collector == 0)
		_exit(collect(session, parent));
	if (session->collector < 0)
		return xr_cli_fail("cannot start a collector: %s", g_strerror(errno));

	int status = trace(session, &signals, for_ns);

	kill(session->collector, SIGTERM);
	waitpid(session->collector, &outcome, 0);
	if (WIFSIGNALED(outcome))
		xr_cli_say("the collector was killed, so the trace may be incomplete");
	return outcome ? XR_EXIT_FAILED : status;
}

static void close_fd(void *fd)
{
	close(*(int *)fd);
}

int xr_record_processes(const struct xr_record_targets *targets, struct xr_settings *settings,
			const char *words)
{
	g_autoptr(GPtrArray) segments = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
	g_autofree char *given = g_strjoinv(",", targets->pids);
	g_autofree char *list = g_strconcat("record,", given, NULL);
	g_auto(GStrv) arguments = g_strsplit(list, ",", 0);
	struct recording_session session = { settings, words, segments, fds, pids, -1, 0 };
	const struct xr_target_action action = { xr_attaching_find, take_segment, &session,
						 targets->with_children, .needs_no_segment = true };
	struct xr_recording recording = { segments, words, 0 };

	if (getrandom(&recording.run, sizeof(recording.run), GRND_INSECURE) < 0)
		return xr_cli_fail("cannot get a random number: %s", g_strerror(errno));
	g_array_set_clear_func(fds, close_fd);
	settings->recording = &recording;
	xr_attaching_for_record(words);

	int status = xr_targets_run(&action, (int)g_strv_length(arguments), arguments);

	if (fds->len)
		status |= record(&session, targets->for_ns);
	xr_attaching_finish();
	settings->recording = NULL;
	return status;
}
