/* launch.h: forks a worker. Under root, the worker becomes the segment's owner before it reads a
 * byte of it, and writes to a folder of that user's own: so a damaged segment, or a path planted in
 * one, reaches nothing that its owner could not. */
#ifndef XR_COLLECTOR_SUPERVISOR_LAUNCH_H
#define XR_COLLECTOR_SUPERVISOR_LAUNCH_H

#include "collector/worker/settings.h"
#include "tracee/directory.h"

/* `segment_fd` has XR_LOCK_COLLECTOR, and stays the caller's to close. `counts` is a shared page.
 * Returns the worker's pid, or -errno with a message. */
pid_t xr_launch_worker(const struct xr_settings *settings, const struct xr_segment_name *listing,
		       int segment_fd, uid_t owner, struct xr_worker_counts *counts,
		       GError **error);

#endif
