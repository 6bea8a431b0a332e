/* worker_table.h: a collector's table of the segments (traced processes' shared memory files) that
 * it is responsible for, and of the worker process of each. It starts and restarts the workers. */
#ifndef XR_COLLECTOR_SUPERVISOR_WORKER_TABLE_H
#define XR_COLLECTOR_SUPERVISOR_WORKER_TABLE_H

#include "collector/supervisor/upgrade.h"
#include "collector/worker/settings.h"

#include <sys/types.h>

struct xr_worker_table {
	const struct xr_settings *settings;
	int dir_fd;
	struct xr_upgrade upgrade; /* xrayd's predecessor and successor, which take some segments */
	GHashTable *jobs;	   /* by segment name */
	GPtrArray *families;	   /* struct xr_family */
	struct xr_metrics ended;   /* the totals of the workers that have ended */
	unsigned workers;	   /* of one process each */
	unsigned own_segments;	   /* segments seen so far that name this collector */
	unsigned unfinished; /* of those, how many are left for the next collector to finish */
	bool has_scanned;
	bool has_waiting; /* a segment is ours, but has no worker yet */
	bool has_members; /* the last scan found work for a family's worker, now or soon */
};

void xr_worker_table_init(struct xr_worker_table *workers, const struct xr_settings *settings,
			  int dir_fd);
void xr_worker_table_fini(struct xr_worker_table *workers);

/* Starts a worker for each segment that needs one. With `at_once`, so does a family's member that
 * has only just started. */
void xr_worker_table_fill(struct xr_worker_table *workers, bool at_once);

/* Sends the families' workers the segments that xr_worker_table_fill() has found for them. With
 * `is_last`, they exit when they have finished those. */
void xr_worker_table_feed_families(struct xr_worker_table *workers, bool is_last);

/* Records that the child `pid` has ended with this wait status. Ignores one that is no worker. */
void xr_worker_table_reap(struct xr_worker_table *workers, pid_t pid, int status);

void xr_worker_table_signal(const struct xr_worker_table *workers, int signal);
struct xr_metrics xr_worker_table_metrics(const struct xr_worker_table *workers);

#endif
