/* events.h: reads a trace from start to end, and calls a visitor for each event. One such reading
 * is called a pass. Most commands want whole calls instead, from calls.h.
 *
 * A pass reads one process after another. Each thread's events come in the order in which they
 * happened, but the threads of a process are interleaved block by block, not by time. Notes (the
 * metadata records of common/note.h) update the trace's processes, threads and functions, and are
 * not passed to the visitor. Only the selection's process and thread filters apply. */
#ifndef XR_TRACE_EVENTS_H
#define XR_TRACE_EVENTS_H

#include "trace/trace.h"

struct xr_event_pass;
struct xr_index;

struct xr_event_visitor {
	/* Gets every kind of event but XR_EV_DAMAGE, which arrives as XR_EV_GAP. Returns false to
	 * end the pass early. */
	bool (*event)(void *data, struct xr_thread *thread, const struct xr_event *event);

	/* Optional. Called for each selected thread, after the last event of its process. */
	void (*thread_end)(void *data, struct xr_thread *thread);

	/* Optional, and private to this folder. Takes the pass through a log that has an index: see
	 * event_pass.h. Only with this does `event` get XR_EV_SKIP. */
	void (*read_chunks)(void *data, struct xr_event_pass *pass, const struct xr_index *index);
};

/* Makes one pass. With a NULL visitor, it only fills in the trace's threads, functions and counts.
 * A pass that the visitor ends early counts as a success. */
bool xr_events_read(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		    GError **error);

#endif
