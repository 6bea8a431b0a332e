#include "collector/supervisor/worker_table.h"

#include "collector/supervisor/families.h"
#include "collector/worker/worker.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "util/errors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	RETRY_MS = 500,
	MAX_RETRY_MS = 16000,
	MAX_CRASHES = 3,
	SHORT_LIFE_MS = 1000, /* a family's member that lives longer gets a worker of its own */
};

#define NEVER UINT64_MAX

/* One segment, and the worker that collects it. */
struct job {
	struct xr_segment_name segment;
	pid_t worker; /* 0 if it has none */
	struct xr_worker_counts *counts;
	struct xr_family *family; /* whose worker it was sent to, or NULL */
	uint32_t blocks;	  /* its share of that family's backlog */
	bool needs_own_worker;
	uint64_t found_ns;
	uint64_t next_try_ns;
	unsigned delay_ms;
	unsigned crashes;
	bool is_listed;
	bool has_logged_error;
};

void xr_worker_table_init(struct xr_worker_table *workers, const struct xr_settings *settings,
			  int dir_fd)
{
	*workers = (struct xr_worker_table){
		settings, dir_fd,
		.jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		.families = g_ptr_array_new_with_free_func(xr_family_free)
	};
}

void xr_worker_table_fini(struct xr_worker_table *workers)
{
	g_clear_pointer(&workers->jobs, g_hash_table_unref);
	g_clear_pointer(&workers->families, g_ptr_array_unref);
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
	const struct xr_launch launch = { workers->settings, fd, owner, .segment = &job->segment };
	pid_t pid = xr_launch_worker(&launch, &job->counts, &error);

	job->needs_own_worker = true;
	if (pid > 0) {
		job->worker = pid;
		workers->workers++;
		return;
	}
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
	job->found_ns = xr_clock_ns(CLOCK_MONOTONIC);
	g_hash_table_insert(workers->jobs, job->segment.name, job);
	workers->ended.attached++;
	workers->own_segments += segment->collector == workers->settings->collector;
	return job;
}

/* Returns whether the segment has gone to its family's worker, or may yet do so. Makes *job if so.
 */
static bool leave_to_family(struct xr_worker_table *workers, const struct xr_segment_name *segment,
			    struct job **job, int fd, uid_t owner, bool at_once)
{
	const struct xr_family_member member = xr_family_read_member(fd);

	/* A family's worker skips a segment that another xrayd's worker has, as after an upgrade.
	 * If that one then died, nobody would try again. */
	if (!member.family || (*job && (*job)->needs_own_worker) ||
	    xr_lock_is_held(fd, XR_LOCK_COLLECTOR) ||
	    xr_recording_holds(workers->settings->recording, segment->name))
		return false;
	if (xr_owner_lives(fd)) {
		if (at_once || member.wants_worker ||
		    (*job && xr_clock_ns(CLOCK_MONOTONIC) - (*job)->found_ns >
				     SHORT_LIFE_MS * XR_NS_PER_MS))
			return false;
		*job = *job ? *job : add_job(workers, segment);
		workers->has_waiting = workers->has_members = true;
		return true;
	}

	struct xr_family *family =
		xr_family_get(workers->families, workers->settings, &member, fd, owner);

	if (!family || !xr_family_add(family, &member, segment->name))
		return false;
	*job = *job ? *job : add_job(workers, segment);
	(*job)->family = family;
	(*job)->blocks = member.blocks;
	workers->has_members = true;
	return true;
}

static void ensure_worker(struct xr_worker_table *workers, const struct xr_segment_name *segment,
			  bool at_once)
{
	struct job *job = g_hash_table_lookup(workers->jobs, segment->name);
	uint64_t self = workers->settings->collector;
	uid_t owner;

	if (job)
		job->is_listed = true;
	if (job ? job->worker || job->family || xr_clock_ns(CLOCK_MONOTONIC) < job->next_try_ns
		: self && segment->collector != self && workers->has_scanned)
		return;

	int fd = xr_directory_open_segment(workers->dir_fd, segment->name, &owner);

	if (fd < 0)
		return;
	if (is_ours(workers, segment, fd, owner) &&
	    !leave_to_family(workers, segment, &job, fd, owner, at_once)) {
		if (xr_lock_take(fd, XR_LOCK_COLLECTOR, F_WRLCK) == 0)
			start_worker(workers, job ? job : add_job(workers, segment), fd, owner);
		else if (!xr_upgrade_is_shared(&workers->upgrade))
			workers->has_waiting |= segment->collector == self;
	}
	close(fd);
}

static uint64_t share_of_total(const struct xr_worker_table *workers)
{
	return workers->settings->max_total_bytes / 2 / (workers->workers + workers->families->len);
}

static void set_part_limit(void *name, void *pointer, void *workers)
{
	struct job *job = pointer;

	(void)name;
	if (job->counts)
		job->counts->part_bytes = share_of_total(workers);
}

static gboolean is_finished(void *name, void *pointer, void *unused)
{
	struct job *job = pointer;
	bool was_listed = job->is_listed;

	(void)name;
	(void)unused;
	job->is_listed = false;
	if (!was_listed && job->family)
		job->family->backlog_blocks -= job->blocks;
	return !was_listed && !job->worker;
}

void xr_worker_table_fill(struct xr_worker_table *workers, bool at_once)
{
	g_autoptr(GArray) segments = xr_directory_list(workers->dir_fd);

	workers->has_waiting = workers->has_members = false;
	for (guint i = 0; i < segments->len; i++)
		ensure_worker(workers, &g_array_index(segments, struct xr_segment_name, i),
			      at_once);
	g_hash_table_foreach_remove(workers->jobs, is_finished, NULL);
	g_hash_table_foreach(workers->jobs, set_part_limit, workers);
	workers->has_scanned = true;
}

void xr_worker_table_feed_families(struct xr_worker_table *workers, bool is_last)
{
	for (guint i = 0; i < workers->families->len; i++) {
		struct xr_family *family = workers->families->pdata[i];

		family->counts->part_bytes = share_of_total(workers);
		workers->has_members |= xr_family_send(family, is_last);
	}
}

static void add_counts(const struct xr_worker_counts *counts, struct xr_metrics *metrics)
{
	if (!counts)
		return;
	metrics->events += counts->events;
	metrics->lost += counts->lost;
	metrics->bytes += counts->bytes;
	metrics->errors += counts->errors;
}

static void add_job_counts(void *name, void *job, void *metrics)
{
	(void)name;
	add_counts(((const struct job *)job)->counts, metrics);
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

/* If the worker was killed, a new one gets the segments that it has left. Otherwise one of them may
 * be at fault, so each gets a worker of its own. */
static void reap_family(struct xr_worker_table *workers, struct xr_family *family, int status)
{
	GHashTableIter jobs;
	struct job *job;

	g_hash_table_iter_init(&jobs, workers->jobs);
	while (g_hash_table_iter_next(&jobs, NULL, (void **)&job)) {
		if (job->family != family)
			continue;
		job->family = NULL;
		job->needs_own_worker = !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
	}
	if (WIFSIGNALED(status))
		xr_log("the worker for short-lived processes died (%s)",
		       g_strsignal(WTERMSIG(status)));
	workers->ended.errors += WIFSIGNALED(status);
	add_counts(family->counts, &workers->ended);
	g_ptr_array_remove_fast(workers->families, family);
}

void xr_worker_table_reap(struct xr_worker_table *workers, pid_t pid, int status)
{
	struct job *job = g_hash_table_find(workers->jobs, has_worker, &pid);

	for (guint i = 0; !job && i < workers->families->len; i++) {
		struct xr_family *family = workers->families->pdata[i];

		if (family->worker == pid)
			reap_family(workers, family, status);
	}
	if (!job)
		return;
	add_counts(job->counts, &workers->ended);
	xr_launch_free_counts(job->counts);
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
	for (guint i = 0; signal == SIGKILL && i < workers->families->len; i++)
		kill(((struct xr_family *)workers->families->pdata[i])->worker, signal);
	/* A successor kills its own workers if they hang. */
	if (workers->upgrade.successor && signal != SIGKILL)
		kill(workers->upgrade.successor, signal);
}

struct xr_metrics xr_worker_table_metrics(const struct xr_worker_table *workers)
{
	struct xr_metrics metrics = workers->ended;

	metrics.processes = workers->workers;
	g_hash_table_foreach(workers->jobs, add_job_counts, &metrics);
	for (guint i = 0; i < workers->families->len; i++)
		add_counts(((struct xr_family *)workers->families->pdata[i])->counts, &metrics);
	xr_upgrade_share_metrics(&workers->upgrade, &metrics);
	return metrics;
}
