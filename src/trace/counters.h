/* counters.h: lower limits on how long a thread ran, and waited for a CPU, during a stretch of
 * time. They come from a trace's XR_NOTE_COUNTERS notes, which are samples, so they say something
 * only about a stretch that holds one. Ask after a pass. */
#ifndef XR_TRACE_COUNTERS_H
#define XR_TRACE_COUNTERS_H

#include "trace/trace.h"

struct xr_time_limits {
	uint64_t cpu_ns;
	uint64_t queued_ns;   /* preempted, or woken and not yet running */
	bool excludes_faults; /* the process had no major page fault */
};

/* The thread must have had events at both times. */
struct xr_time_limits xr_counters_limits(const struct xr_thread *thread, uint64_t start_ns,
					 uint64_t end_ns);

/* Private to this folder. */
void xr_counters_add(struct xr_process *process, const struct xr_note *note);

#endif
