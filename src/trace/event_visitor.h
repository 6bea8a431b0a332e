/* event_visitor.h: the callbacks that get a trace's events from a pass of events.h. */
#ifndef XR_TRACE_EVENT_VISITOR_H
#define XR_TRACE_EVENT_VISITOR_H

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

#endif
