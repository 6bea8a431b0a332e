/* worker_table.h: the segments that are a collector's business, and the worker that each has. */
#ifndef XR_COLLECTOR_SUPERVISOR_WORKER_TABLE_H
#define XR_COLLECTOR_SUPERVISOR_WORKER_TABLE_H

#include "collector/supervisor/metrics.h"
#include "collector/worker/settings.h"

#include <sys/types.h>

struct xr_worker_table {
	const struct xr_settings *settings;
	int dir_fd;
	GHashTable *posts;	 /* by segment name */
	struct xr_metrics ended; /* what workers that have ended counted */
	unsigned workers;
	unsigned own_segments; /* ever seen that were meant for this collector */
	unsigned unfinished;   /* that a run has had to leave */
	bool has_looked;
	bool has_waiting; /* a segment is ours, but has no worker yet */
};

void xr_worker_table_init(struct xr_worker_table *workers, const struct xr_settings *settings,
			  int dir_fd);
void xr_worker_table_fini(struct xr_worker_table *workers);

/* Starts a worker for each segment that needs one. */
void xr_worker_table_fill(struct xr_worker_table *workers);

/* For a child that has ended. */
void xr_worker_table_reap(struct xr_worker_table *workers, pid_t pid, int status);

void xr_worker_table_signal(const struct xr_worker_table *workers, int signal);
struct xr_metrics xr_worker_table_metrics(const struct xr_worker_table *workers);

#endif
