/* supervisor.h: the collector's main loop, for xrayd, `xrayctl record` and the private collector.
 * It watches $XRAYD_DIR, keeps one worker on each segment, and enforces --max-total. It reads no
 * segment itself, and starts no thread, since it forks. */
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
	uint64_t command_ended_ns; /* 0 once we have said why we are still here */

	uint64_t kept_bytes; /* at the last look at the traces */
	uint64_t written_bytes_then;
	uint64_t kept_ns;
	bool has_deleted;
	struct xr_metrics published;
	uint64_t published_ns;
	bool metrics_fail;
};

/* Takes over `dir_fd`, and the run file `run_fd`; for xrayd that is -1, and it takes the lock. Once
 * it returns, programs find this collector. Close it even if it fails. */
int xr_supervisor_open(struct xr_supervisor *supervisor, const struct xr_settings *settings,
		       int dir_fd, int run_fd, GError **error);

/* Returns after SIGTERM or SIGINT, or when a run's processes have all ended; in either case once
 * every worker has finished. */
void xr_supervisor_run(struct xr_supervisor *supervisor);

void xr_supervisor_close(struct xr_supervisor *supervisor);

#endif
