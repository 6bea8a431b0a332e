#include "collector/worker/family.h"

#include "tracee/directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Another collector may have the segment, or have finished and deleted it since we opened it. */
static bool take_segment(int fd)
{
	struct stat status;

	return xr_lock_take(fd, XR_LOCK_COLLECTOR, F_WRLCK) == 0 && fstat(fd, &status) == 0 &&
	       status.st_nlink && status.st_uid == geteuid() && !xr_owner_lives(fd);
}

static enum xr_worker_exit finish_member(struct xr_worker_args args, int dir_fd,
					 const struct xr_segment_name *segment)
{
	g_autofree char *path = g_build_filename(xr_rendezvous_dir(), segment->name, NULL);
	uid_t owner;

	args.segment_path = path;
	args.segment_fd = xr_directory_open_segment(dir_fd, segment->name, &owner);
	args.recording = xr_recording_of(args.settings, segment->name, segment->collector);
	if (args.segment_fd < 0)
		return XR_WORKER_DONE;

	enum xr_worker_exit outcome =
		take_segment(args.segment_fd) ? xr_worker_finish_next(&args) : XR_WORKER_DONE;

	close(args.segment_fd);
	return outcome;
}

enum xr_worker_exit xr_family_run(const struct xr_worker_args *args)
{
	int dir_fd = xr_directory_open(NULL);
	enum xr_worker_exit outcome = dir_fd < 0 ? XR_WORKER_STUCK : XR_WORKER_DONE;
	/* Not `stdin`, whose buffer may hold what the supervisor has read. */
	FILE *names = fdopen(STDIN_FILENO, "r");
	struct xr_segment_name segment;
	char name[XR_NAME_BYTES + 1];

	/* After a failure we must append nothing more: whoever retries that segment cuts the file.
	 */
	while (names && outcome == XR_WORKER_DONE && fgets(name, sizeof(name), names)) {
		if (xr_directory_parse_name(g_strchomp(name), &segment) && !strchr(name, '/'))
			outcome = finish_member(*args, dir_fd, &segment);
	}
	return outcome;
}
