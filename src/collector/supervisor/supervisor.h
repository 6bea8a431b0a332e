/* supervisor.h: the main loop of a collector: xrayd, `xrayctl record` or a private collector.
 * It watches $XRAYD_DIR for segments (the traced processes' shared memory files), forks one worker
 * process for each, and enforces --max-total. Of a segment it reads only what families.h needs.
 * Because it forks, it starts no thread. */
#ifndef XR_COLLECTOR_SUPERVISOR_SUPERVISOR_H
#define XR_COLLECTOR_SUPERVISOR_SUPERVISOR_H

#include "collector/supervisor/worker_table.h"

#include <signal.h>

struct xr_supervisor {
	const struct xr_settings *settings;
	struct xr_worker_table workers;
	int dir_fd;
	int lock_fd; /* xrayd's lock file, or the run file */
	int signal_fd;
	int inotify_fd;
	sigset_t old_mask; /* from before it blocked its signals */
	bool is_stopping;
	uint64_t active_ns; /* when a worker last did something, or we began to stop */

	pid_t command; /* the caller may set it: a child that signals are passed on to */
	int command_status;
	uint64_t command_ended_ns; /* reset to 0 once the wait for its children is reported */

	uint64_t scanned_bytes; /* the traces' size at the last scan for --max-total */
	uint64_t written_bytes_at_scan;
	uint64_t scanned_ns;
	bool has_deleted;
	struct xr_metrics published;
	uint64_t published_ns;
	bool metrics_failed;
};

/* For a run's collector. Takes ownership of `dir_fd` and of the run file `run_fd`. Once this
 * returns, programs can find the collector. Call xr_supervisor_close() even if it fails. */
int xr_supervisor_open(struct xr_supervisor *supervisor, const struct xr_settings *settings,
		       int dir_fd, int run_fd, GError **error);

/* The same for xrayd, which takes its user's lock file, unless its predecessor has that. */
int xr_supervisor_open_daemon(struct xr_supervisor *supervisor, const struct xr_settings *settings,
			      int dir_fd, const struct xr_upgrade *upgrade, GError **error);

/* Returns after SIGTERM or SIGINT, or when a run's processes have all ended; in either case once
 * every worker has finished. */
void xr_supervisor_run(struct xr_supervisor *supervisor);

void xr_supervisor_close(struct xr_supervisor *supervisor);

#endif
