/* launch.h: forks a worker, the process that copies one traced process's events from its segment
 * (its shared memory file) to trace files.
 *
 * Root's worker changes to the user who owns the segment before it reads the segment, and writes to
 * a folder of that user's. So a damaged or malicious segment gives its owner no new access. */
#ifndef XR_COLLECTOR_SUPERVISOR_LAUNCH_H
#define XR_COLLECTOR_SUPERVISOR_LAUNCH_H

#include "collector/worker/settings.h"
#include "tracee/directory.h"

/* The caller holds XR_LOCK_COLLECTOR on `segment_fd`, and closes it. `counts` is in shared memory.
 * Returns the worker's pid, or -errno with a message. */
pid_t xr_launch_worker(const struct xr_settings *settings, const struct xr_segment_name *segment,
		       int segment_fd, uid_t owner, struct xr_worker_counts *counts,
		       GError **error);

#endif
