/* timeline.h: reads a trace for the timeline formats, Perfetto's and Chrome's. On a timeline, each
 * thread has a track of nested slices (calls, and gaps where events were lost) and of instant
 * events. A thread that marks frames with xrayd_frame_begin() has a second track for them. */
#ifndef XR_EXPORT_TIMELINE_H
#define XR_EXPORT_TIMELINE_H

#include "export/export.h"

/* Something on a timeline that is not a call. */
struct xr_span {
	enum {
		XR_SPAN_INSTANT,
		XR_SPAN_GAP,
		XR_SPAN_FRAME
	} kind;
	const char *category;
	const char *name;
	const char *state; /* "incomplete", or NULL */
	uint64_t start_ns;
	uint64_t end_ns; /* for the instant of a clock jump: when the clocks were first read after
			    it */
};

/* A writer's callbacks. This must be the first member of the writer's own struct, whose address
 * they get as `data`. */
struct xr_timeline {
	void (*enter)(void *data, struct xr_thread *thread, struct xr_call *call);
	void (*exit)(void *data, struct xr_thread *thread, struct xr_call *call);
	void (*span)(void *data, const struct xr_thread *thread, const struct xr_span *span);
	void (*thread_end)(void *data, const struct xr_thread *thread);

	/* Private to timeline.c. */
	GArray *framers;
	GArray *cut_calls; /* by thread: left out below its deepest call that is shown */
	uint64_t all_cut_calls;
};

bool xr_timeline_read(struct xr_timeline *timeline, const struct xr_export *export, GError **error);

#endif
