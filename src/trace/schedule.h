/* schedule.h: when each thread was blocked, preempted or in a major page fault, from a trace's
 * XR_NOTE_SCHEDULE notes. Those come before the events of their time, so a visitor can ask about a
 * call at its exit. They are kept in paged arrays until the trace is closed. */
#ifndef XR_TRACE_SCHEDULE_H
#define XR_TRACE_SCHEDULE_H

#include "trace/trace.h"
#include "util/paged_array.h"

enum xr_time_kind {
	/* These four add up to the whole time. */
	XR_TIME_UNKNOWN, /* the scheduler's records were not taken, or were lost */
	XR_TIME_COMPUTING,
	XR_TIME_BLOCKED, /* with the wait for a CPU after the thread is woken */
	XR_TIME_PREEMPTED,

	XR_TIME_FAULTS, /* the computing and blocked time that was in major page faults */
	XR_TIME_KINDS,
};

struct xr_time_split {
	uint64_t ns[XR_TIME_KINDS];
	uint64_t major_faults;
};

struct xr_state_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t sum_ns; /* of this span and all earlier ones in its array */
};

struct xr_time_split xr_schedule_split(const struct xr_thread *thread, uint64_t start_ns,
				       uint64_t end_ns);

static inline void xr_time_split_add(struct xr_time_split *sum, const struct xr_time_split *part)
{
	for (int kind = 0; kind < XR_TIME_KINDS; kind++)
		sum->ns[kind] += part->ns[kind];
	sum->major_faults += part->major_faults;
}

/* The thread's struct xr_state_span of one state, in the order of time. May be NULL. */
const struct xr_paged_array *xr_schedule_spans(const struct xr_thread *thread,
					       enum xr_schedule_state state);

/* The same, for the periods of which the process's schedule is known. */
const struct xr_paged_array *xr_schedule_known(const struct xr_process *process);

/* After a pass, of the selected processes: whether any has such notes, and how many of the
 * scheduler's records they lost. */
bool xr_schedule_is_recorded(const struct xr_trace *trace);
uint64_t xr_schedule_lost(const struct xr_trace *trace);

/* Private to this folder. */
void xr_schedule_add(struct xr_process *process, const struct xr_note *note);

#endif
