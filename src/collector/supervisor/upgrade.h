/* upgrade.h: lets a running xrayd hand over to a newly installed one without losing an event.
 *
 * On SIGUSR1 the old xrayd starts the program that is now at its path, as its child: its
 * successor. The old one keeps its pid, its lock file and its workers, so no process is without a
 * collector even for a moment. The successor takes every new segment, except those of a version
 * that only an older xrayd reads: a process with the old library can still fork. The successor also
 * writes the metrics and enforces --max-total, for both. If it ends, the old xrayd does all of that
 * again. */
#ifndef XR_COLLECTOR_SUPERVISOR_UPGRADE_H
#define XR_COLLECTOR_SUPERVISOR_UPGRADE_H

#include "collector/supervisor/metrics.h"

#include <sys/types.h>

/* The last word of a successor's command line. */
#define XR_SUCCESSOR_FLAG "--successor"

struct xr_upgrade_page;

/* Initialise it to zeroes. It stays so in a collector that is not xrayd. */
struct xr_upgrade {
	char **command; /* that starts a successor */
	pid_t successor;
	struct xr_upgrade_page *with_successor;	  /* NULL while there is none */
	struct xr_upgrade_page *with_predecessor; /* NULL unless we are a successor */
};

/* Notes the program's path and arguments. Call it before the flags are parsed. */
void xr_upgrade_init(struct xr_upgrade *upgrade, char **argv);

/* In a successor: connects to the xrayd that started it. */
int xr_upgrade_join(struct xr_upgrade *upgrade, GError **error);

/* Starts a successor. If there is one already, asks that to start one. */
void xr_upgrade_start(struct xr_upgrade *upgrade);

/* Records that the child `pid` has ended. Returns whether it was the successor. */
bool xr_upgrade_reap(struct xr_upgrade *upgrade, pid_t pid);

/* Whether this xrayd shares the directory with a predecessor or a successor. */
bool xr_upgrade_is_shared(const struct xr_upgrade *upgrade);

/* Whether the segment is for the predecessor or the successor to collect. */
bool xr_upgrade_leaves(const struct xr_upgrade *upgrade, int segment_fd);

/* Adds the predecessors' counters to ours, and passes the sum on to the successor. */
void xr_upgrade_share_metrics(const struct xr_upgrade *upgrade, struct xr_metrics *metrics);

#endif
