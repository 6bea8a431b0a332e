#include "collector/supervisor/supervisor.h"

#include "collector/supervisor/retention.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/directory.h"
#include "util/errors.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RETRY_POLL_MS = 10,
	SCANNED_EACH_MS = 100, /* segments; this takes about a tenth of that time */
	BUSY_POLL_MS = 100,
	IDLE_POLL_MS = 1000,
	LOCK_TRIES = 3,
	STOP_TIMEOUT_S = 10,
	RESCAN_MS = 2000
};

/* Returns -EAGAIN if it is worth another try. */
static int try_lock(struct xr_supervisor *supervisor, const char *name)
{
	int fd = openat(supervisor->dir_fd, name,
			O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	struct stat status;

	/* Every user's programs must be able to test the lock. */
	if (fd >= 0 && xr_lock_take(fd, XR_LOCK_OWNER, F_WRLCK) == 0 && fstat(fd, &status) == 0 &&
	    S_ISREG(status.st_mode) && status.st_uid == geteuid() && status.st_nlink == 1 &&
	    fchmod(fd, 0644) == 0) {
		supervisor->lock_fd = fd;
		return 0;
	}

	int result = fd < 0 ? -errno : -EAGAIN;

	if (fd >= 0)
		close(fd);
	if (xr_daemon_runs(supervisor->dir_fd, geteuid()))
		return -EBUSY;
	/* Another user has created the file, or holds a read lock on it. */
	if (unlinkat(supervisor->dir_fd, name, 0) == 0)
		return -EAGAIN;
	return errno == ENOENT ? result : -errno;
}

static int take_lock(struct xr_supervisor *supervisor, GError **error)
{
	char name[XR_NAME_BYTES];
	int result = -EAGAIN;

	xr_daemon_lock_name(name, geteuid());
	for (int i = 0; i < LOCK_TRIES && result == -EAGAIN; i++)
		result = try_lock(supervisor, name);
	if (result == -EBUSY)
		return xr_fail(error, EBUSY, "another xrayd of this user is already running on %s",
			       xr_rendezvous_dir());
	if (result)
		return xr_fail(error, -result, "cannot lock %s/%s: %s", xr_rendezvous_dir(), name,
			       g_strerror(-result));
	return 0;
}

/* systemd-logind deletes a user's files in /dev/shm when they log out. Without its lock file, new
 * programs would not find xrayd. */
static void restore_locks(struct xr_supervisor *supervisor)
{
	int old_fd = supervisor->lock_fd;
	struct stat status;

	if (!supervisor->settings->collector && fstat(old_fd, &status) == 0 &&
	    status.st_nlink == 0 && take_lock(supervisor, NULL) == 0)
		close(old_fd);
	xr_collector_publish_pid(supervisor->lock_fd);
}

static bool publish_metrics(struct xr_supervisor *supervisor, GError **error)
{
	supervisor->published = xr_worker_table_metrics(&supervisor->workers);
	supervisor->published_ns = xr_clock_ns(CLOCK_MONOTONIC);
	return !supervisor->settings->metrics_file ||
	       xr_metrics_write(supervisor->settings->metrics_file, &supervisor->published, error);
}

static int open_supervisor(struct xr_supervisor *supervisor, const struct xr_settings *settings,
			   int dir_fd, int run_fd, const struct xr_upgrade *upgrade, GError **error)
{
	static const int handled[] = {
		SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR2, SIGPIPE
	};
	sigset_t signals;

	*supervisor = (struct xr_supervisor){ settings, .dir_fd = dir_fd, .lock_fd = run_fd };
	xr_worker_table_init(&supervisor->workers, settings, dir_fd);
	supervisor->workers.upgrade = *upgrade;
	sigemptyset(&signals);
	if (upgrade->command)
		sigaddset(&signals, SIGUSR1);
	for (size_t i = 0; i < G_N_ELEMENTS(handled); i++)
		sigaddset(&signals, handled[i]);
	sigprocmask(SIG_BLOCK, &signals, &supervisor->old_mask);
	signal(SIGCHLD, SIG_DFL);
	/* A user may have only 128 inotify instances. Without one, the loop polls more often. */
	supervisor->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (supervisor->inotify_fd >= 0 &&
	    inotify_add_watch(supervisor->inotify_fd, xr_rendezvous_dir(), IN_MOVED_TO) < 0) {
		close(supervisor->inotify_fd);
		supervisor->inotify_fd = -1;
	}
	supervisor->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	if (supervisor->signal_fd < 0)
		return xr_fail_errno(error, "cannot watch for signals");

	int result = run_fd < 0 && !upgrade->with_predecessor ? take_lock(supervisor, error) : 0;

	/* In this order, because the sweep opens and closes our own run file too. */
	xr_directory_sweep(dir_fd);
	xr_collector_publish_pid(supervisor->lock_fd);
	return result || publish_metrics(supervisor, error) ? result : -EIO;
}

int xr_supervisor_open(struct xr_supervisor *supervisor, const struct xr_settings *settings,
		       int dir_fd, int run_fd, GError **error)
{
	return open_supervisor(supervisor, settings, dir_fd, run_fd, &(struct xr_upgrade){ 0 },
			       error);
}

int xr_supervisor_open_daemon(struct xr_supervisor *supervisor, const struct xr_settings *settings,
			      int dir_fd, const struct xr_upgrade *upgrade, GError **error)
{
	return open_supervisor(supervisor, settings, dir_fd, -1, upgrade, error);
}

static void reap(struct xr_supervisor *supervisor)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == supervisor->command) {
			supervisor->command = 0;
			supervisor->command_status = status;
			supervisor->command_ended_ns = xr_clock_ns(CLOCK_MONOTONIC);
		}
		if (xr_upgrade_reap(&supervisor->workers.upgrade, pid) &&
		    !supervisor->is_stopping) {
			xr_log("the new xrayd has ended, so this one goes on");
			supervisor->workers.ended.errors++;
		}
		xr_worker_table_reap(&supervisor->workers, pid, status);
	}
}

static void on_stop_signal(struct xr_supervisor *supervisor, const struct signalfd_siginfo *info)
{
	if (supervisor->command) {
		/* A signal from the terminal has reached the command already. */
		if (info->ssi_code != SI_KERNEL)
			kill(supervisor->command, (int)info->ssi_signo);
	} else if (info->ssi_signo != SIGHUP && !supervisor->is_stopping) {
		supervisor->is_stopping = true;
		supervisor->active_ns = xr_clock_ns(CLOCK_MONOTONIC);
		/* Processes that have started since the last scan are flushed too. */
		xr_worker_table_fill(&supervisor->workers, true);
		xr_worker_table_signal(&supervisor->workers, SIGTERM);
	}
}

static void handle_signals(struct xr_supervisor *supervisor)
{
	struct signalfd_siginfo info;

	while (read(supervisor->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			reap(supervisor);
		} else if (info.ssi_signo == SIGUSR2) {
			if (!supervisor->is_stopping)
				xr_worker_table_fill(&supervisor->workers, true);
			xr_worker_table_signal(&supervisor->workers, SIGUSR2);
		} else if (info.ssi_signo == SIGUSR1) {
			if (!supervisor->is_stopping)
				xr_upgrade_start(&supervisor->workers.upgrade);
		} else if (info.ssi_signo != SIGPIPE) {
			on_stop_signal(supervisor, &info);
		}
	}
}

/* Enforces --max-total. It scans the output folder only when the bytes written since the last scan
 * could have passed the limit. */
static void enforce_total(struct xr_supervisor *supervisor, uint64_t written_bytes, bool is_last)
{
	const struct xr_settings *settings = supervisor->settings;
	uint64_t new_bytes = written_bytes - supervisor->written_bytes_at_scan;
	uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	bool was_over = supervisor->scanned_bytes > settings->max_total_bytes;
	unsigned deleted;

	if (!supervisor->scanned_ns
		    ? !new_bytes && settings->collector
		    : supervisor->scanned_bytes + new_bytes <= settings->max_total_bytes)
		return;
	if (was_over && !is_last && new_bytes < settings->max_total_bytes / 10 &&
	    now_ns - supervisor->scanned_ns < RESCAN_MS * XR_NS_PER_MS)
		return;
	supervisor->scanned_bytes =
		xr_retention_enforce(settings->out, settings->max_total_bytes, &deleted);
	supervisor->written_bytes_at_scan = written_bytes;
	supervisor->scanned_ns = now_ns;
	if (deleted && !supervisor->has_deleted)
		xr_log("%s has reached --max-total, so the oldest traces are being deleted",
		       settings->out);
	supervisor->has_deleted |= deleted != 0;
}

/* Enforces --max-total and updates the metrics. Returns whether traces are being written. */
static bool do_periodic_work(struct xr_supervisor *supervisor, bool is_last)
{
	struct xr_metrics metrics = xr_worker_table_metrics(&supervisor->workers);
	bool has_changed = memcmp(&metrics, &supervisor->published, sizeof(metrics)) != 0;
	uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	g_autoptr(GError) error = NULL;

	if (supervisor->workers.upgrade.successor)
		supervisor->published =
			metrics; /* the successor does that, and enforces the limit */
	else
		enforce_total(supervisor, metrics.bytes, is_last);
	if (has_changed)
		supervisor->active_ns = now_ns;
	if (has_changed && !supervisor->workers.upgrade.successor &&
	    (is_last || now_ns - supervisor->published_ns >= XR_NS_PER_S)) {
		if (!publish_metrics(supervisor, &error) && !supervisor->metrics_failed)
			xr_log("cannot write the metrics: %s", error->message);
		supervisor->metrics_failed = error != NULL;
	}
	/* Kill workers that are stopped or hung. The next collector resumes without loss. */
	if (supervisor->is_stopping &&
	    now_ns - supervisor->active_ns > STOP_TIMEOUT_S * XR_NS_PER_S)
		xr_worker_table_signal(&supervisor->workers, SIGKILL);
	return has_changed;
}

static void wait_for_activity(const struct xr_supervisor *supervisor, int timeout_ms)
{
	struct pollfd fds[] = { { supervisor->signal_fd, POLLIN, 0 },
				{ supervisor->inotify_fd, POLLIN, 0 } };
	char events[4096];
	bool has_members = supervisor->workers.has_members;

	/* While a program forks all the time, one scan serves many new segments. */
	if (has_members)
		poll(fds, 1,
		     RETRY_POLL_MS +
			     (int)g_hash_table_size(supervisor->workers.jobs) / SCANNED_EACH_MS);
	else
		poll(fds, G_N_ELEMENTS(fds), timeout_ms);
	while ((fds[1].revents || has_members) &&
	       read(supervisor->inotify_fd, events, sizeof(events)) > 0)
		;
}

/* Whether more segments may appear. Call it before scanning for them, or a process that makes its
 * segment and exits between the two would be missed. */
static bool expects_more(const struct xr_supervisor *supervisor)
{
	return !supervisor->settings->collector || supervisor->command ||
	       xr_lock_is_held(supervisor->lock_fd, XR_LOCK_OWNER);
}

static void explain_wait(struct xr_supervisor *supervisor)
{
	if (!supervisor->command_ended_ns ||
	    xr_clock_ns(CLOCK_MONOTONIC) - supervisor->command_ended_ns < XR_NS_PER_S)
		return;
	supervisor->command_ended_ns = 0;
	xr_log("the command has ended, but a traced child runs on; Ctrl-C stops recording it");
}

void xr_supervisor_run(struct xr_supervisor *supervisor)
{
	struct xr_worker_table *workers = &supervisor->workers;
	/* Nothing tells us when the last process of a run ends, if it never made a segment. */
	int backoff_ms = 1;

	for (;;) {
		handle_signals(supervisor);
		restore_locks(supervisor);

		bool more = expects_more(supervisor);

		if (more)
			explain_wait(supervisor);
		if (!supervisor->is_stopping)
			xr_worker_table_fill(workers, false);

		bool is_ending = workers->workers == 0 && !workers->upgrade.successor &&
				 (supervisor->is_stopping || (!more && !workers->has_waiting));

		xr_worker_table_feed_families(workers, is_ending);
		if (is_ending && workers->families->len == 0)
			break;

		int timeout_ms = do_periodic_work(supervisor, false) || supervisor->inotify_fd < 0
					 ? BUSY_POLL_MS
					 : IDLE_POLL_MS;

		backoff_ms = workers->workers ? 1 : MIN(2 * backoff_ms, IDLE_POLL_MS);
		if (supervisor->settings->collector && workers->workers == 0)
			timeout_ms = MIN(timeout_ms, backoff_ms);
		wait_for_activity(supervisor, workers->has_waiting ? RETRY_POLL_MS : timeout_ms);
	}
	do_periodic_work(supervisor, true);
}

void xr_supervisor_close(struct xr_supervisor *supervisor)
{
	const int fds[] = { supervisor->lock_fd, supervisor->signal_fd, supervisor->inotify_fd,
			    supervisor->dir_fd };
	char name[XR_NAME_BYTES];
	struct stat status;

	if (supervisor->settings->collector)
		xr_run_name(name, supervisor->settings->collector);
	else
		xr_daemon_lock_name(name, geteuid());
	/* If our file was deleted, the name may be another xrayd's by now. */
	if (supervisor->lock_fd >= 0 && fstat(supervisor->lock_fd, &status) == 0 && status.st_nlink)
		unlinkat(supervisor->dir_fd, name, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	xr_worker_table_fini(&supervisor->workers);
}
