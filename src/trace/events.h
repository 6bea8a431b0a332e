/* events.h: reads a trace from start to end, and calls a visitor for each event. One such reading
 * is called a pass. Most commands want whole calls instead, from calls.h.
 *
 * A pass reads one process after another. Each thread's events come in the order in which they
 * happened, but the threads of a process are interleaved block by block, not by time. Notes (the
 * metadata records of common/note.h) update the trace's processes, threads and functions, and are
 * not passed to the visitor. Only the selection's process and thread filters apply. */
#ifndef XR_TRACE_EVENTS_H
#define XR_TRACE_EVENTS_H

#include "trace/event_visitor.h"

/* Makes one pass. With a NULL visitor, it only fills in the trace's threads, functions and counts.
 * A pass that the visitor ends early counts as a success. */
bool xr_events_read(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		    GError **error);

#endif
