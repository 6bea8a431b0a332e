/* drain.h: moves a segment's events to its trace files. Each event is written exactly once, even
 * if the worker is killed at any point.
 *
 * For each batch the worker writes the file, then commits the file's length and the blocks' new
 * positions in the segment with one store, and only then releases the blocks for reuse. The next
 * worker cuts the file back to the committed length, redoes the releases, and starts a new part. A
 * failed write is handled the same way, so its events stay in the segment until there is room. */
#ifndef XR_COLLECTOR_WORKER_DRAIN_H
#define XR_COLLECTOR_WORKER_DRAIN_H

#include "collector/worker/encoder.h"
#include "collector/worker/part.h"
#include "collector/worker/pending_notes.h"
#include "collector/worker/scheduler.h"
#include "collector/worker/settings.h"
#include "collector/worker/source_notes.h"
#include "tracee/monitor.h"

/* How long the worker has waited for source lines between parts, in one minute of CLOCK_MONOTONIC.
 */
struct xr_sources_wait {
	int64_t minute;
	int64_t total_us;
};

struct xr_drain {
	const struct xr_view *view;
	const struct xr_settings *settings;
	struct xr_folder folder;
	struct xr_worker_counts *counts;
	struct xr_batch batch;
	struct xr_encoder encoder;
	struct xr_pending_notes pending;
	struct xr_source_notes sources;
	struct xr_sources_wait waited;
	struct xr_scheduler scheduler; /* the caller steps it */
	struct xr_part part;
	/* Optional, and set by the caller. It sees each block before the block is released. */
	struct xr_monitor *monitor;

	struct xr_commit committed;
	struct xr_commit next;	      /* of the batch being built */
	struct xr_totals before_part; /* the totals of earlier parts */
	uint64_t suppressed_before_part;
	uint32_t causes_in_part; /* of loss, that the part has a warning of */
	uint64_t *positions;
	struct xr_block_order blocks;
	bool was_busy; /* the last run found unread blocks */
};

/* How much xr_drain_run() does. Each level includes those before it. */
enum xr_drain_level {
	XR_DRAIN_STREAM, /* every event so far, but those that min_duration holds back */
	XR_DRAIN_FLUSH,	 /* those too */
	XR_DRAIN_CLOSE,	 /* and close the part */
	XR_DRAIN_FINAL,	 /* the process has ended */
};

/* The header's mode must be set. */
void xr_drain_init(struct xr_drain *drain, struct xr_module_table *modules,
		   struct xr_clocks *clocks, const struct xr_settings *settings,
		   struct xr_folder folder, struct xr_worker_counts *counts);
void xr_drain_fini(struct xr_drain *drain);

/* Starts afresh, after the view has been opened on another segment. It keeps only the shared file,
 * and with `has_same_modules` the source lines. The header's mode must be set. */
void xr_drain_next_process(struct xr_drain *drain, bool has_same_modules);

/* Sends all later events to the log that the program has opened, as a trace of its own. */
void xr_drain_start_log(struct xr_drain *drain, uint32_t epoch);

int xr_drain_run(struct xr_drain *drain, enum xr_drain_level level, GError **error);

/* Why events have been lost, as enum xr_loss_cause, other than by the design of flight mode. */
uint32_t xr_drain_loss_causes(const struct xr_drain *drain);

/* Writes the pending notes and closes the part, without reading the segment, which is damaged. */
void xr_drain_close_damaged(struct xr_drain *drain);

#endif
