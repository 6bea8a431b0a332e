/* frames.h: finds frames. A frame is a unit of work, such as a request or a picture drawn, that the
 * program marks with xrayd_frame_begin() and xrayd_frame_end(). It lies on one thread, and frames
 * do not nest. */
#ifndef XR_ANALYSIS_FRAMES_H
#define XR_ANALYSIS_FRAMES_H

#include "analysis/outline.h"
#include "util/histogram.h"
#include "util/sorted_records.h"

struct xr_frame {
	const struct xr_thread *thread;
	char *label; /* "" if it has none */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t calls; /* that began in it */
	uint64_t annotations;
	bool incomplete; /* its beginning or its end was not seen, or it has a gap or a pause */
	uint64_t number; /* from 1, in the order of start; set by xr_frames_read() */
};

static inline uint64_t xr_frame_duration_ns(const struct xr_frame *frame)
{
	return frame->end_ns - frame->start_ns;
}

/* Pairs one thread's begin and end markers into frames, for a caller that makes its own pass. It
 * starts as zeroes. The caller adds each call that begins to frame.calls. */
struct xr_framer {
	struct xr_frame frame;
	bool open;
	bool paused;
};

/* Returns an array of struct xr_framer, to be indexed by thread with XR_SLOT(). */
GArray *xr_framers_new(void);

/* Give the framer each marker of its thread, and then the thread's end. Each returns true if that
 * ended a frame, and stores the frame in *ended; the caller must g_free() its label. */
bool xr_framer_take(struct xr_framer *framer, const struct xr_thread *thread,
		    const struct xr_marker *marker, struct xr_frame *ended);
bool xr_framer_end_thread(struct xr_framer *framer, const struct xr_thread *thread,
			  struct xr_frame *ended);

/* All the frames of a trace. Many are kept in temporary files. Set the first two, and zero the
 * rest.
 */
struct xr_frames {
	uint64_t ranked; /* how many of the slowest can be visited; 0 for all */
	uint64_t wanted; /* the number of the frame for `chosen`; 0 for the slowest */

	uint64_t count;
	struct xr_histogram durations; /* of the complete frames */
	struct xr_frame chosen;	       /* its thread is NULL if there is no such frame */

	/* Private. */
	struct xr_sorted_records *by_start;
	struct xr_sorted_records *by_duration;
};

enum xr_frame_order {
	XR_FRAMES_BY_START,
	XR_FRAMES_SLOWEST_FIRST,
};

/* Makes one pass over the trace. Call xr_frames_fini() whether or not it succeeds. */
bool xr_frames_read(struct xr_frames *frames, struct xr_trace *trace, GError **error);

/* Passes the frames to `take`. Each lasts only for that call. */
bool xr_frames_visit(const struct xr_frames *frames, enum xr_frame_order order,
		     void (*take)(const struct xr_frame *frame, void *data), void *data,
		     GError **error);

void xr_frames_fini(struct xr_frames *frames);

/* Makes another pass, and returns the frame's calls as struct xr_line, or NULL on an error. Calls
 * shorter than `min_ppm` millionths of the frame are pruned. *omitted is set to the number of calls
 * and marks that a very long frame had beyond the limit on lines. It leaves the trace's selection
 * narrowed to the frame, and the trace's counts as they were. */
GArray *xr_frame_read_calls(const struct xr_frame *frame, uint64_t min_ppm, uint64_t *omitted,
			    GError **error);

#endif
