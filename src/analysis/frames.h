/* frames.h: pairs each thread's frame markers into frames. Frames do not nest. */
#ifndef XR_ANALYSIS_FRAMES_H
#define XR_ANALYSIS_FRAMES_H

#include "analysis/mark.h"

struct xr_frame {
	const struct xr_thread *thread;
	char *label; /* "" if it has none */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t calls; /* that began in it */
	uint64_t annotations;
	bool incomplete; /* its beginning or its end was not seen, or it has a gap or a pause */
};

/* One thread's state, which starts as zeroes. Count calls into `frame` as they come. */
struct xr_framer {
	struct xr_frame frame;
	bool open;
	bool paused;
};

/* Slots of them, by thread. */
GArray *xr_framers_new(void);

/* Each is true if it ended a frame, which is then in *ended; g_free() its label. */
bool xr_framer_take(struct xr_framer *framer, const struct xr_thread *thread,
		    const struct xr_marker *marker, struct xr_frame *ended);
bool xr_framer_end_thread(struct xr_framer *framer, const struct xr_thread *thread,
			  struct xr_frame *ended);

/* One pass over the trace. The array of struct xr_frame is by start, and owns the labels. */
GArray *xr_frames_read(struct xr_trace *trace, GError **error);

#endif
