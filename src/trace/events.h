/* events.h: the one iterator over a trace. A pass goes through the processes one after another.
 * Within one, each thread's events come in the order in which they happened, and threads take
 * turns block by block. Notes go into the trace's processes, threads and functions, and are not
 * seen here. Of the selection, only processes and threads apply. Most readers want calls.h. */
#ifndef XR_TRACE_EVENTS_H
#define XR_TRACE_EVENTS_H

#include "trace/trace.h"

struct xr_event_visitor {
	/* Any kind but XR_EV_DAMAGE, which comes as a gap. Returns false to end the pass early. */
	bool (*event)(void *data, struct xr_thread *thread, const struct xr_event *event);

	/* Optional: for each selected thread, after its process's last event. */
	void (*thread_end)(void *data, struct xr_thread *thread);
};

/* With no visitor, it only fills in the trace. A pass that was ended early succeeds. */
bool xr_events_read(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		    GError **error);

#endif
