/* worker.h: a worker is the process that drains one segment into trace files, until the traced
 * process has ended. SIGUSR2 makes it flush. SIGTERM makes it flush, close its file and exit. */
#ifndef XR_COLLECTOR_WORKER_WORKER_H
#define XR_COLLECTOR_WORKER_WORKER_H

#include "collector/worker/part.h"
#include "collector/worker/settings.h"

struct xr_worker_args {
	const struct xr_settings *settings;
	const char *segment_path;
	int segment_fd; /* with XR_LOCK_COLLECTOR held */
	int memory_fd;	/* or negative */
	uint32_t pid;	/* see struct xr_view */
	struct xr_folder folder;
	struct xr_worker_counts *counts;
	/* NULL unless the process is the one that `record -p` names, or a child of that. */
	const struct xr_recording *recording;
};

/* A worker's exit status. */
enum xr_worker_exit {
	XR_WORKER_DONE = 0,	/* the trace is complete, and the segment deleted */
	XR_WORKER_LEFT = 10,	/* it got SIGTERM, or `record -p` wants the segment */
	XR_WORKER_STUCK = 11,	/* it cannot write; a later worker may */
	XR_WORKER_REFUSED = 12, /* the segment is for another version */
};

/* Call it with SIGUSR2 and SIGTERM blocked. */
enum xr_worker_exit xr_worker_run(const struct xr_worker_args *args);

/* For a family's worker: drains a segment whose process has ended. It keeps the shared trace file
 * and the modules' symbols open for the next call, which must have the same settings and folder. */
enum xr_worker_exit xr_worker_finish_next(const struct xr_worker_args *args);

#endif
