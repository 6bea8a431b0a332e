/* pass_state.h: the state of one pass of events.h. Private to the files that make up the pass:
 *
 *	events.c	goes through the processes and their logs
 *	event_pass.c	reads the chunks of a log, or replays their summaries from its index
 *	delivery.c	gives each event to its thread and the visitor, and applies each note
 *	totals.c	counts the events of each log and process */
#ifndef XR_TRACE_PASS_STATE_H
#define XR_TRACE_PASS_STATE_H

#include "trace/event_visitor.h"

/* What one pass knows about a thread. */
struct xr_pass_thread {
	bool damaged;	    /* a gap must be reported before its next event */
	bool continued;	    /* its open calls are known: it has had events since the last gap */
	bool keeps_stack;   /* the entries after XR_NOTE_REOPEN repeat calls that are known */
	uint64_t reopening; /* how many of those entries are still to come */
};

struct xr_event_pass {
	struct xr_decoder decoder;
	struct xr_trace *trace;
	const struct xr_event_visitor *visitor;
	void *data;
	GArray *thread_states; /* struct xr_pass_thread, by the thread's index */
	GError *error;
	bool stopped;
	bool abandoned; /* it stopped, and what it found will not be used */
	uint64_t done_bytes;
	uint64_t total_bytes;
	uint64_t emitted;

	struct xr_series *series;
	struct xr_clock_filter *clock_filter;
	GPtrArray *processes; /* of the series */
	bool has_damage;
	struct xr_thread *thread; /* of the last event */
	uint32_t pid;
	uint64_t totals[XR_TOTALS_NUMBERS]; /* of the log */
	bool has_totals;
	uint64_t gap_events;
	uint64_t log_events;	  /* read from the log so far */
	uint64_t totalled_events; /* as many as had been read at its last totals note */

	/* In the process, of the part that should follow; 0 if unknown. */
	uint64_t next_first_event;
};

/* Relaxed: the flag guards no data, and seeing it late only wastes work. */
static inline bool xr_trace_is_cancelled(const struct xr_trace *trace)
{
	return trace->options.cancel &&
	       atomic_load_explicit(trace->options.cancel, memory_order_relaxed);
}

#endif
