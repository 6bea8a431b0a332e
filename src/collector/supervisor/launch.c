#include "collector/supervisor/launch.h"

#include "collector/worker/scheduler.h"
#include "collector/worker/worker.h"
#include "tracee/namespace.h"
#include "tracee/procfs.h"
#include "util/errors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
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

static enum xr_worker_exit become_worker(struct xr_worker_args *args, uint32_t inner_pid,
					 pid_t supervisor)
{
	g_autoptr(GError) error = NULL;

	close_all_but(args->segment_fd, args->folder.fd);
	/* The terminal's signals are for the program, whose last events we have yet to write. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	args->pid = xr_namespace_find_process(inner_pid, args->segment_fd);
	if (xr_procfs_become_owner(args->pid, args->segment_fd, &args->memory_fd, &error)) {
		xr_log("%s: %s", args->segment_path, error->message);
		return XR_WORKER_REFUSED;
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

pid_t xr_launch_worker(const struct xr_settings *settings, const struct xr_segment_name *segment,
		       int segment_fd, uid_t owner, struct xr_worker_counts *counts, GError **error)
{
	g_autofree char *segment_path = g_build_filename(xr_rendezvous_dir(), segment->name, NULL);
	g_autofree char *user_folder = g_strdup_printf("%s/%u", settings->out, owner);
	struct xr_worker_args args = {
		.settings = settings,
		.segment_path = segment_path,
		.segment_fd = segment_fd,
		.memory_fd = -1,
		.folder = { settings->out, -1 },
		.counts = counts,
	};
	pid_t supervisor = getpid();

	if (settings->recording && (segment->collector == settings->collector ||
				    xr_recording_holds(settings->recording, segment->name)))
		args.recording = settings->recording;
	if (owner != geteuid()) {
		args.folder = (struct xr_folder){
			user_folder, open_user_folder(settings->out, user_folder, owner, error)
		};
		if (args.folder.fd < 0)
			return args.folder.fd;
	}

	xr_scheduler_prepare();

	pid_t pid = fork();

	if (pid == 0)
		_exit((int)become_worker(&args, segment->pid, supervisor));
	if (pid < 0)
		pid = xr_fail_errno(error, "cannot start a worker");
	if (args.folder.fd >= 0)
		close(args.folder.fd);
	return pid;
}
