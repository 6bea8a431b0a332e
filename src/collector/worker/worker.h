/* worker.h: the process that serves one segment, from its claim until its process has ended and its
 * trace is complete. SIGUSR2 makes it flush. SIGTERM makes it flush, close and leave. */
#ifndef XR_COLLECTOR_WORKER_WORKER_H
#define XR_COLLECTOR_WORKER_WORKER_H

#include "collector/worker/part.h"
#include "collector/worker/settings.h"

struct xr_worker_args {
	const struct xr_settings *settings;
	const char *segment_path;
	int segment_fd; /* with XR_LOCK_COLLECTOR held */
	int memory_fd;	/* or negative */
	struct xr_folder folder;
	struct xr_worker_counts *counts;
};

/* As exit statuses. */
enum xr_worker_exit {
	XR_WORKER_DONE = 0,	/* the segment is gone */
	XR_WORKER_LEFT = 10,	/* as it was told to */
	XR_WORKER_STUCK = 11,	/* it cannot write; a later worker may */
	XR_WORKER_REFUSED = 12, /* the segment is for another version */
};

/* Call it with the two signals blocked. */
enum xr_worker_exit xr_worker_run(const struct xr_worker_args *assignment);

#endif
