/* timeline.h: what every timeline shows, whatever its format. Each thread has a track of nested
 * slices (calls, and gaps) with instants among them, and may have a second track for its frames. */
#ifndef XR_EXPORT_TIMELINE_H
#define XR_EXPORT_TIMELINE_H

#include "export/export.h"

/* Something other than a call. */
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
	uint64_t end_ns;
};

/* The first member of a writer's own struct, which is the `data` of enter and exit. */
struct xr_timeline {
	void (*enter)(void *data, struct xr_thread *thread, struct xr_call *call);
	void (*exit)(void *data, struct xr_thread *thread, struct xr_call *call);
	void (*span)(void *data, const struct xr_thread *thread, const struct xr_span *span);
	void (*thread_end)(void *data, const struct xr_thread *thread);

	GArray *framers;
};

bool xr_timeline_read(struct xr_timeline *timeline, const struct xr_export *export, GError **error);

#endif
