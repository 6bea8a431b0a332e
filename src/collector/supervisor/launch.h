/* launch.h: forks a worker, the process that copies one traced process's events from its segment
 * (its shared memory file) to trace files.
 *
 * Root's worker changes to the user who owns the segment before it reads the segment, and writes to
 * a folder of that user's. So a damaged or malicious segment gives its owner no new access. */
#ifndef XR_COLLECTOR_SUPERVISOR_LAUNCH_H
#define XR_COLLECTOR_SUPERVISOR_LAUNCH_H

#include "collector/worker/settings.h"
#include "tracee/directory.h"

/* The caller closes the descriptors. */
struct xr_launch {
	const struct xr_settings *settings;
	int segment_fd; /* of a family, any member's */
	uid_t owner;
	/* The segment, on which the caller holds XR_LOCK_COLLECTOR; or NULL for a family's worker.
	 */
	const struct xr_segment_name *segment;
	int names_fd;  /* the pipe from which a family's worker reads its segments' names */
	uint32_t ppid; /* of a family's member, in its own PID namespace */
};

/* Returns the worker's pid, or -errno with a message. Sets *counts to a page that the worker
 * shares, or on failure to NULL. */
pid_t xr_launch_worker(const struct xr_launch *launch, struct xr_worker_counts **counts,
		       GError **error);

/* Accepts NULL. */
void xr_launch_free_counts(struct xr_worker_counts *counts);

#endif
