#include "collector/supervisor/worker_table.h"

#include "collector/supervisor/launch.h"
#include "collector/worker/worker.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "util/errors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RETRY_MS = 500,
	MAX_RETRY_MS = 16000,
	MAX_CRASHES = 3
};

#define NEVER UINT64_MAX

/* One segment, and the worker that collects it. */
struct job {
	struct xr_segment_name segment;
	pid_t worker; /* 0 if it has none */
	struct xr_worker_counts *counts;
	uint64_t next_try_ns;
	unsigned delay_ms;
	unsigned crashes;
	bool is_listed;
	bool has_logged_error;
};

void xr_worker_table_init(struct xr_worker_table *workers, const struct xr_settings *settings,
			  int dir_fd)
{
	*workers = (struct xr_worker_table){ settings, dir_fd,
					     .jobs = g_hash_table_new_full(g_str_hash, g_str_equal,
									   NULL, g_free) };
}

void xr_worker_table_fini(struct xr_worker_table *workers)
{
	g_clear_pointer(&workers->jobs, g_hash_table_unref);
}

static bool is_ours(const struct xr_worker_table *workers, const struct xr_segment_name *segment,
		    int fd, uid_t owner)
{
	uint64_t self = workers->settings->collector;

	if (xr_recording_holds(workers->settings->recording, segment->name))
		return true;
	if (xr_lock_is_held(fd, XR_LOCK_RECORDING) || xr_upgrade_leaves(&workers->upgrade, fd))
		return false;
	/* A user's own xrayd comes before root's. */
	if (!self && owner != geteuid() && xr_daemon_runs(workers->dir_fd, owner))
		return false;
	if (segment->collector == self)
		return true;
	/* xrayd adopts every segment whose collector has died. Any other collector adopts those of
	 * its own user, if their process had ended when the collector started. */
	return (!self || (owner == geteuid() && !xr_owner_lives(fd))) &&
	       !xr_directory_has_collector(workers->dir_fd, segment, owner);
}

static void schedule_retry(struct xr_worker_table *workers, struct job *job)
{
	uint64_t self = workers->settings->collector;

	job->delay_ms = CLAMP(2 * job->delay_ms, RETRY_MS, MAX_RETRY_MS);
	job->next_try_ns =
		self ? NEVER : xr_clock_ns(CLOCK_MONOTONIC) + job->delay_ms * XR_NS_PER_MS;
	workers->unfinished += self && job->segment.collector == self;
}

static void start_worker(struct xr_worker_table *workers, struct job *job, int fd, uid_t owner)
{
	g_autoptr(GError) error = NULL;
	void *counts = mmap(NULL, sizeof(*job->counts), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = counts == MAP_FAILED ? xr_fail_errno(&error, "cannot start a worker")
					 : xr_launch_worker(workers->settings, &job->segment, fd,
							    owner, counts, &error);

	if (pid > 0) {
		/* Later workers may run as other users, so they must not inherit this page. */
		madvise(counts, sizeof(*job->counts), MADV_DONTFORK);
		job->worker = pid;
		job->counts = counts;
		workers->workers++;
		return;
	}
	if (counts != MAP_FAILED)
		munmap(counts, sizeof(*job->counts));
	if (!job->has_logged_error)
		xr_log("process %u: %s", job->segment.pid, error->message);
	workers->ended.errors += !job->has_logged_error;
	job->has_logged_error = true;
	schedule_retry(workers, job);
}

static struct job *add_job(struct xr_worker_table *workers, const struct xr_segment_name *segment)
{
	struct job *job = g_new0(struct job, 1);

	job->segment = *segment;
	job->is_listed = true;
	g_hash_table_insert(workers->jobs, job->segment.name, job);
	workers->ended.attached++;
	workers->own_segments += segment->collector == workers->settings->collector;
	return job;
}

static void ensure_worker(struct xr_worker_table *workers, const struct xr_segment_name *segment)
{
	struct job *job = g_hash_table_lookup(workers->jobs, segment->name);
	uint64_t self = workers->settings->collector;
	uid_t owner;

	if (job)
		job->is_listed = true;
	if (job ? job->worker || xr_clock_ns(CLOCK_MONOTONIC) < job->next_try_ns
		: self && segment->collector != self && workers->has_scanned)
		return;

	int fd = xr_directory_open_segment(workers->dir_fd, segment->name, &owner);

	if (fd < 0)
		return;
	if (is_ours(workers, segment, fd, owner)) {
		if (xr_lock_take(fd, XR_LOCK_COLLECTOR, F_WRLCK) == 0)
			start_worker(workers, job ? job : add_job(workers, segment), fd, owner);
		else if (!xr_upgrade_is_shared(&workers->upgrade))
			workers->has_waiting |= segment->collector == self;
	}
	close(fd);
}

static void set_part_limit(void *name, void *pointer, void *user)
{
	const struct xr_worker_table *workers = user;
	struct job *job = pointer;

	(void)name;
	if (job->counts)
		job->counts->part_bytes = workers->settings->max_total_bytes / 2 / workers->workers;
}

static gboolean is_finished(void *name, void *pointer, void *unused)
{
	struct job *job = pointer;
	bool was_listed = job->is_listed;

	(void)name;
	(void)unused;
	job->is_listed = false;
	return !was_listed && !job->worker;
}

void xr_worker_table_fill(struct xr_worker_table *workers)
{
	g_autoptr(GArray) segments = xr_directory_list(workers->dir_fd);

	workers->has_waiting = false;
	for (guint i = 0; i < segments->len; i++)
		ensure_worker(workers, &g_array_index(segments, struct xr_segment_name, i));
	g_hash_table_foreach_remove(workers->jobs, is_finished, NULL);
	g_hash_table_foreach(workers->jobs, set_part_limit, workers);
	workers->has_scanned = true;
}

static void add_counts(void *name, void *pointer, void *sum)
{
	const struct xr_worker_counts *counts = ((const struct job *)pointer)->counts;
	struct xr_metrics *metrics = sum;

	(void)name;
	if (!counts)
		return;
	metrics->events += counts->events;
	metrics->lost += counts->lost;
	metrics->bytes += counts->bytes;
	metrics->errors += counts->errors;
}

/* A worker that has died is replaced at once, and after repeated crashes only now and then. The
 * fault may be ours or the machine's, so the segment stays. */
static void handle_worker_death(struct xr_worker_table *workers, struct job *job, int signal)
{
	workers->ended.errors++;
	if (job->crashes < MAX_CRASHES)
		xr_log("process %u: its worker died (%s)", job->segment.pid, g_strsignal(signal));
	if (signal == SIGKILL || ++job->crashes < MAX_CRASHES)
		return;
	if (job->crashes == MAX_CRASHES)
		xr_log("process %u: its workers keep dying. Its events stay in %s/%s for a later "
		       "try; delete that file to give them up",
		       job->segment.pid, xr_rendezvous_dir(), job->segment.name);
	schedule_retry(workers, job);
}

static gboolean has_worker(void *name, void *job, void *pid)
{
	(void)name;
	return ((const struct job *)job)->worker == *(const pid_t *)pid;
}

void xr_worker_table_reap(struct xr_worker_table *workers, pid_t pid, int status)
{
	struct job *job = g_hash_table_find(workers->jobs, has_worker, &pid);

	if (!job)
		return;
	add_counts(NULL, job, &workers->ended);
	munmap(job->counts, sizeof(*job->counts));
	job->counts = NULL;
	job->worker = 0;
	workers->workers--;
	if (WIFSIGNALED(status))
		handle_worker_death(workers, job, WTERMSIG(status));
	else if (WEXITSTATUS(status) == XR_WORKER_DONE || WEXITSTATUS(status) == XR_WORKER_REFUSED)
		job->next_try_ns = NEVER;
	else if (WEXITSTATUS(status) != XR_WORKER_LEFT)
		schedule_retry(workers, job);
}

static void signal_worker(void *name, void *pointer, void *signal)
{
	const struct job *job = pointer;

	(void)name;
	if (job->worker)
		kill(job->worker, *(const int *)signal);
}

void xr_worker_table_signal(const struct xr_worker_table *workers, int signal)
{
	g_hash_table_foreach(workers->jobs, signal_worker, &signal);
	/* A successor kills its own workers if they hang. */
	if (workers->upgrade.successor && signal != SIGKILL)
		kill(workers->upgrade.successor, signal);
}

struct xr_metrics xr_worker_table_metrics(const struct xr_worker_table *workers)
{
	struct xr_metrics metrics = workers->ended;

	metrics.processes = workers->workers;
	g_hash_table_foreach(workers->jobs, add_counts, &metrics);
	xr_upgrade_share_metrics(&workers->upgrade, &metrics);
	return metrics;
}
