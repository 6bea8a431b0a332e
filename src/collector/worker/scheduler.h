/* scheduler.h: with waits=on, turns the kernel's records of context switches and page faults
 * (tracee/perf_events.h) into XR_NOTE_SCHEDULE notes, which wait here for the next write.
 *
 * Each note covers a period, and lists all the time in it that any thread spent off the CPU. A
 * period in which records were lost gets no note, so readers know that they do not know.
 *
 * It also samples the threads' counters (tracee/thread_counters.h) into XR_NOTE_COUNTERS notes.
 * They are all there is where perf events are denied, and they alone show the wait after a wake-up.
 */
#ifndef XR_COLLECTOR_WORKER_SCHEDULER_H
#define XR_COLLECTOR_WORKER_SCHEDULER_H

#include "collector/worker/batch.h"

/* Start from all zeroes. */
struct xr_scheduler {
	const struct xr_view *view;
	const struct xr_clocks *clocks;
	struct xr_perf_events *events; /* NULL while it is off */
	bool is_wanted;
	bool is_busy;
	bool samples;
	uint64_t next_sample_ns;
	GHashTable *threads;
	GArray *records;

	/* The period that has no note yet. */
	struct xr_clock start;
	GArray *spans; /* struct xr_schedule_span */
	uint64_t lost;

	GQueue notes; /* those that wait for a write, the oldest first */
	size_t waiting_bytes;
	uint64_t overwritten; /* spans of the notes that had to make room */
};

/* The supervisor calls this before it forks a worker, so that only one of them logs a refusal. */
void xr_scheduler_prepare(void);

void xr_scheduler_fini(struct xr_scheduler *scheduler);

/* Starts or stops as `is_wanted` says, and reads what the kernel has recorded. Returns a warning
 * for the trace, for g_free(), if it has just failed to start. */
char *xr_scheduler_step(struct xr_scheduler *scheduler, const struct xr_view *view,
			const struct xr_clocks *clocks, bool is_wanted);

/* Only reads what the kernel has recorded, so that its buffers do not overflow between steps. */
void xr_scheduler_read(struct xr_scheduler *scheduler);

/* How soon it needs the next step. */
unsigned xr_scheduler_timeout_ms(const struct xr_scheduler *scheduler);

/* Whether so much waits that it should be written even without events. */
bool xr_scheduler_needs_write(const struct xr_scheduler *scheduler);

/* Adds notes for all the time until now to the batch's head. Call it after the batch has its
 * events, so that a reader knows about each call's time before it sees the call. */
void xr_scheduler_append_to(struct xr_scheduler *scheduler, struct xr_batch *batch);

/* Forgets those notes. Call it once the batch is on disk. */
void xr_scheduler_clear(struct xr_scheduler *scheduler);

#endif
