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
	LONGEST_RETRY_MS = 16000,
	MOST_CRASHES = 3
};

#define NEVER UINT64_MAX

struct post {
	struct xr_segment_name listing;
	pid_t worker; /* 0 if it has none */
	struct xr_worker_counts *counts;
	uint64_t next_try_ns;
	unsigned delay_ms;
	unsigned crashes;
	bool is_listed;
	bool has_complained;
};

void xr_worker_table_init(struct xr_worker_table *workers, const struct xr_settings *settings,
			  int dir_fd)
{
	*workers = (struct xr_worker_table){ settings, dir_fd,
					     .posts = g_hash_table_new_full(g_str_hash, g_str_equal,
									    NULL, g_free) };
}

void xr_worker_table_fini(struct xr_worker_table *workers)
{
	g_clear_pointer(&workers->posts, g_hash_table_unref);
}

static bool is_ours(const struct xr_worker_table *workers, const struct xr_segment_name *listing,
		    int fd, uid_t owner)
{
	uint64_t self = workers->settings->collector;

	/* A user's own xrayd comes before root's. */
	if (!self && owner != geteuid() && xr_daemon_runs(workers->dir_fd, owner))
		return false;
	if (listing->collector == self)
		return true;
	/* xrayd adopts every orphan, and a run those of its user that it finds dead when it starts.
	 */
	return (!self || (owner == geteuid() && !xr_owner_lives(fd))) &&
	       !xr_directory_has_collector(workers->dir_fd, listing, owner);
}

static void postpone(struct xr_worker_table *workers, struct post *post)
{
	uint64_t self = workers->settings->collector;

	post->delay_ms = CLAMP(2 * post->delay_ms, RETRY_MS, LONGEST_RETRY_MS);
	post->next_try_ns =
		self ? NEVER : xr_clock_ns(CLOCK_MONOTONIC) + post->delay_ms * XR_NS_PER_MS;
	workers->unfinished += self && post->listing.collector == self;
}

static void start_worker(struct xr_worker_table *workers, struct post *post, int fd, uid_t owner)
{
	g_autoptr(GError) error = NULL;
	void *counts = mmap(NULL, sizeof(*post->counts), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = counts == MAP_FAILED ? xr_fail_errno(&error, "cannot start a worker")
					 : xr_launch_worker(workers->settings, &post->listing, fd,
							    owner, counts, &error);

	if (pid > 0) {
		/* Later workers may be other users'. */
		madvise(counts, sizeof(*post->counts), MADV_DONTFORK);
		post->worker = pid;
		post->counts = counts;
		workers->workers++;
		return;
	}
	if (counts != MAP_FAILED)
		munmap(counts, sizeof(*post->counts));
	if (!post->has_complained)
		xr_log("process %u: %s", post->listing.pid, error->message);
	workers->ended.errors += !post->has_complained;
	post->has_complained = true;
	postpone(workers, post);
}

static struct post *add_post(struct xr_worker_table *workers, const struct xr_segment_name *listing)
{
	struct post *post = g_new0(struct post, 1);

	post->listing = *listing;
	post->is_listed = true;
	g_hash_table_insert(workers->posts, post->listing.name, post);
	workers->ended.attached++;
	workers->own_segments += listing->collector == workers->settings->collector;
	return post;
}

static void consider(struct xr_worker_table *workers, const struct xr_segment_name *listing)
{
	struct post *post = g_hash_table_lookup(workers->posts, listing->name);
	uint64_t self = workers->settings->collector;
	uid_t owner;

	if (post)
		post->is_listed = true;
	if (post ? post->worker || xr_clock_ns(CLOCK_MONOTONIC) < post->next_try_ns
		 : self && listing->collector != self && workers->has_looked)
		return;

	int fd = xr_directory_open_segment(workers->dir_fd, listing->name, &owner);

	if (fd < 0)
		return;
	if (is_ours(workers, listing, fd, owner)) {
		if (xr_lock_take(fd, XR_LOCK_COLLECTOR, F_WRLCK) == 0)
			start_worker(workers, post ? post : add_post(workers, listing), fd, owner);
		else
			workers->has_waiting |= listing->collector == self;
	}
	close(fd);
}

static void give_share(void *name, void *pointer, void *user)
{
	const struct xr_worker_table *workers = user;
	struct post *post = pointer;

	(void)name;
	if (post->counts)
		post->counts->part_bytes =
			workers->settings->max_total_bytes / 2 / workers->workers;
}

static gboolean is_over(void *name, void *pointer, void *unused)
{
	struct post *post = pointer;
	bool was_listed = post->is_listed;

	(void)name;
	(void)unused;
	post->is_listed = false;
	return !was_listed && !post->worker;
}

void xr_worker_table_fill(struct xr_worker_table *workers)
{
	g_autoptr(GArray) listings = xr_directory_list(workers->dir_fd);

	workers->has_waiting = false;
	for (guint i = 0; i < listings->len; i++)
		consider(workers, &g_array_index(listings, struct xr_segment_name, i));
	g_hash_table_foreach_remove(workers->posts, is_over, NULL);
	g_hash_table_foreach(workers->posts, give_share, workers);
	workers->has_looked = true;
}

static void add_counts(void *name, void *pointer, void *sum)
{
	const struct xr_worker_counts *counts = ((const struct post *)pointer)->counts;
	struct xr_metrics *metrics = sum;

	(void)name;
	if (!counts)
		return;
	metrics->events += counts->events;
	metrics->lost += counts->lost;
	metrics->bytes += counts->bytes;
	metrics->errors += counts->errors;
}

/* A worker that was killed is replaced at once. One that keeps crashing has a segment to blame. */
static void mourn_worker(struct xr_worker_table *workers, struct post *post, int signal)
{
	workers->ended.errors++;
	xr_log("process %u: its worker died (%s)", post->listing.pid, g_strsignal(signal));
	if (signal == SIGKILL || ++post->crashes < MOST_CRASHES)
		return;
	xr_log("process %u: giving up on its segment, which must be damaged", post->listing.pid);
	unlinkat(workers->dir_fd, post->listing.name, 0);
	post->next_try_ns = NEVER;
}

static gboolean has_worker(void *name, void *post, void *pid)
{
	(void)name;
	return ((const struct post *)post)->worker == *(const pid_t *)pid;
}

void xr_worker_table_reap(struct xr_worker_table *workers, pid_t pid, int status)
{
	struct post *post = g_hash_table_find(workers->posts, has_worker, &pid);

	if (!post)
		return;
	add_counts(NULL, post, &workers->ended);
	munmap(post->counts, sizeof(*post->counts));
	post->counts = NULL;
	post->worker = 0;
	workers->workers--;
	if (WIFSIGNALED(status))
		mourn_worker(workers, post, WTERMSIG(status));
	else if (WEXITSTATUS(status) == XR_WORKER_DONE || WEXITSTATUS(status) == XR_WORKER_REFUSED)
		post->next_try_ns = NEVER;
	else if (WEXITSTATUS(status) != XR_WORKER_LEFT)
		postpone(workers, post);
}

static void signal_worker(void *name, void *pointer, void *signal)
{
	const struct post *post = pointer;

	(void)name;
	if (post->worker)
		kill(post->worker, *(const int *)signal);
}

void xr_worker_table_signal(const struct xr_worker_table *workers, int signal)
{
	g_hash_table_foreach(workers->posts, signal_worker, &signal);
}

struct xr_metrics xr_worker_table_metrics(const struct xr_worker_table *workers)
{
	struct xr_metrics metrics = workers->ended;

	metrics.processes = workers->workers;
	g_hash_table_foreach(workers->posts, add_counts, &metrics);
	return metrics;
}
