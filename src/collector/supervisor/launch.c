#include "collector/supervisor/launch.h"

#include "collector/worker/family.h"
#include "collector/worker/scheduler.h"
#include "tracee/namespace.h"
#include "tracee/procfs.h"
#include "util/errors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_user_folder(const char *out, const char *path, uid_t owner, GError **error)
{
	struct stat status;

	if (g_mkdir_with_parents(out, 0755) || (mkdir(path, 0700) && errno != EEXIST))
		return xr_fail_errno(error, "cannot make the folder %s", path);

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return xr_fail_errno(error, "cannot open the folder %s", path);
	/* Give the folder to the user only if it looks newly made: root's, private and empty. */
	if (fstat(fd, &status) == 0 &&
	    (status.st_uid == owner || (status.st_uid == 0 && (status.st_mode & 0777) == 0700 &&
					status.st_nlink <= 2 && fchown(fd, owner, (gid_t)-1) == 0)))
		return fd;
	close(fd);
	return xr_fail(error, EPERM, "the folder %s does not belong to user %u", path, owner);
}

/* Closes the inherited descriptors, so that a worker does not keep a dead supervisor's locks.
 * `second` may be negative. */
static void close_all_but(int first, int second)
{
	unsigned low = (unsigned)(second < 0 ? first : MIN(first, second));
	unsigned high = (unsigned)MAX(first, second);

	close_range(STDERR_FILENO + 1, low - 1, 0);
	close_range(low + 1, high - 1, 0);
	close_range(high + 1, ~0U, 0);
}

/* A worker keeps each module's file open, and the usual soft limit is 1,024. */
static void allow_more_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Returns the id, in our PID namespace, of the traced process that is `inner_pid` in its own; or 0.
 */
static uint32_t find_parent(uint32_t inner_pid)
{
	int dir_fd = xr_directory_open(NULL);
	g_autoptr(GArray) segments = xr_directory_list(dir_fd);
	uint32_t pid = 0;
	uid_t owner;

	for (guint i = 0; !pid && i < segments->len; i++) {
		const struct xr_segment_name *segment =
			&g_array_index(segments, struct xr_segment_name, i);
		int fd = segment->pid == inner_pid
				 ? xr_directory_open_segment(dir_fd, segment->name, &owner)
				 : -1;

		if (fd < 0)
			continue;
		pid = xr_owner_lives(fd) ? xr_namespace_find_process(inner_pid, fd) : 0;
		close(fd);
	}
	if (dir_fd >= 0)
		close(dir_fd);
	return pid;
}

static enum xr_worker_exit become_worker(const struct xr_launch *launch,
					 struct xr_worker_args *args, pid_t supervisor)
{
	const struct xr_segment_name *segment = launch->segment;
	g_autoptr(GError) error = NULL;

	if (!segment)
		dup2(launch->names_fd, STDIN_FILENO);
	close_all_but(args->segment_fd, args->folder.fd);
	allow_more_files();
	/* The terminal's signals are for the program, whose last events we have yet to write. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A family's members have ended, but their files can be reached through their parent. */
	args->pid = segment ? xr_namespace_find_process(segment->pid, args->segment_fd)
			    : find_parent(launch->ppid);
	if (xr_procfs_become_owner(segment ? args->pid : 0, args->segment_fd, &args->memory_fd,
				   &error)) {
		xr_log("%s: %s", args->segment_path, error->message);
		return XR_WORKER_REFUSED;
	}
	/* A family's worker ends with its pipe. */
	if (!segment) {
		close(args->segment_fd);
		return xr_family_run(args);
	}
	/* xrayd's workers end with it, so that the next xrayd can take over. Nothing replaces a
	 * private collector or `xrayctl record`, so their workers keep running. */
	if (!args->settings->collector) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (getppid() != supervisor)
			return XR_WORKER_LEFT;
	}
	return xr_worker_run(args);
}

static pid_t fork_worker(const struct xr_launch *launch, struct xr_worker_counts *counts,
			 GError **error)
{
	const struct xr_settings *settings = launch->settings;
	const struct xr_segment_name *segment = launch->segment;
	g_autofree char *segment_path =
		g_build_filename(xr_rendezvous_dir(), segment ? segment->name : NULL, NULL);
	g_autofree char *user_folder = g_strdup_printf("%s/%u", settings->out, launch->owner);
	struct xr_worker_args args = {
		.settings = settings,
		.segment_path = segment_path,
		.segment_fd = launch->segment_fd,
		.memory_fd = -1,
		.folder = { settings->out, -1 },
		.counts = counts,
	};
	pid_t supervisor = getpid();

	if (segment)
		args.recording = xr_recording_of(settings, segment->name, segment->collector);
	if (launch->owner != geteuid()) {
		args.folder = (struct xr_folder){ user_folder,
						  open_user_folder(settings->out, user_folder,
								   launch->owner, error) };
		if (args.folder.fd < 0)
			return args.folder.fd;
	}

	xr_scheduler_prepare();

	pid_t pid = fork();

	if (pid == 0)
		_exit((int)become_worker(launch, &args, supervisor));
	if (pid < 0)
		pid = xr_fail_errno(error, "cannot start a worker");
	if (args.folder.fd >= 0)
		close(args.folder.fd);
	return pid;
}

pid_t xr_launch_worker(const struct xr_launch *launch, struct xr_worker_counts **counts,
		       GError **error)
{
	void *page = mmap(NULL, sizeof(**counts), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	*counts = NULL;
	if (page == MAP_FAILED)
		return xr_fail_errno(error, "cannot start a worker");

	pid_t pid = fork_worker(launch, page, error);

	if (pid < 0) {
		xr_launch_free_counts(page);
		return pid;
	}
	/* Later workers may run as other users, so they must not inherit this page. */
	madvise(page, sizeof(**counts), MADV_DONTFORK);
	*counts = page;
	return pid;
}

void xr_launch_free_counts(struct xr_worker_counts *counts)
{
	if (counts)
		munmap(counts, sizeof(*counts));
}
