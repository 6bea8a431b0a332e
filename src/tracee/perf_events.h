/* perf_events.h: asks the kernel, through perf_event_open(2), when each thread of a process leaves
 * a CPU, returns to one, or has a page fault. Threads that start later are included.
 *
 * The kernel writes to one ring buffer for each CPU, and drops records when that is full. It never
 * makes the process wait. This needs kernel.perf_event_paranoid to be 2 or less. */
#ifndef XR_TRACEE_PERF_EVENTS_H
#define XR_TRACEE_PERF_EVENTS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum xr_perf_kind {
	XR_PERF_BLOCKED,   /* the thread left its CPU, to sleep */
	XR_PERF_PREEMPTED, /* it left its CPU, and could have gone on */
	XR_PERF_RUNNING,
	XR_PERF_FAULT_BEGAN,	   /* any page fault */
	XR_PERF_MAJOR_FAULT_ENDED, /* that fault had to read from a disk */
	XR_PERF_EXITED,
};

struct xr_perf_record {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t tid;	  /* in our PID namespace */
	enum xr_perf_kind kind;
};

/* What one xr_perf_events_read() found, besides the records. */
struct xr_perf_reading {
	uint64_t complete_ns; /* no record up to this time is missing */
	uint64_t dropped;     /* by the kernel, which tells us only once it has room again */
	bool is_busy;	      /* a buffer is filling quickly */
};

struct xr_perf_events;

/* Returns NULL on failure, with a message that gives the remedy; or with none, if the process has
 * ended. */
struct xr_perf_events *xr_perf_events_open(uint32_t pid, GError **error);
void xr_perf_events_close(struct xr_perf_events *events);

/* Fills `records` with the unread struct xr_perf_record up to `until_ns`, which must be in the
 * past, in the order of time. A record can come twice. */
struct xr_perf_reading xr_perf_events_read(struct xr_perf_events *events, uint64_t until_ns,
					   GArray *records);

/* Returns a struct xr_perf_record for each thread, with no time: XR_PERF_BLOCKED if it sleeps now,
 * and otherwise XR_PERF_RUNNING, though it may be waiting for a CPU. */
GArray *xr_perf_thread_states(uint32_t pid);

#endif
