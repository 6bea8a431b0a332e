/* mark.h: a mark is an event on a thread that is not a call: an annotation, a custom event, the
 * edge of a frame, a pause, or a gap where events were lost. It is a lasting copy of a struct
 * xr_marker, which is valid only during a callback. This file also describes marks, unfinished
 * calls and threads in words. */
#ifndef XR_ANALYSIS_MARK_H
#define XR_ANALYSIS_MARK_H

#include "format/event.h"
#include "trace/calls.h"

enum {
	XR_MARK_BYTES = 8192, /* the longest payload that is kept, and that the library records */
};

struct xr_mark {
	enum xr_event_kind kind;
	uint16_t type;
	uint64_t time_ns;
	uint64_t count;			    /* the payload's full size, or a gap's lost events */
	const struct xr_function *function; /* of the running call, or NULL */
	size_t size_bytes;
	char bytes[]; /* the payload, followed by a NUL */
};

/* Copies the marker. Free the copy with g_free(). */
struct xr_mark *xr_mark_new(const struct xr_marker *marker);

/* "annotation", "event", "typed_event", "frame_begin", "frame_end", "pause", "resume" or "gap". */
const char *xr_mark_kind(const struct xr_mark *mark);

/* Each returns new text that is safe for a terminal: the payload alone, or the kind and payload. */
char *xr_mark_payload(const struct xr_mark *mark);
char *xr_mark_describe(const struct xr_mark *mark);

/* Why a call with these flags is XR_CALL_PARTIAL, in a few words; NULL if it is not. */
const char *xr_call_state(uint32_t flags);

/* "program[pid] thread tid (name)", safe for a terminal, for g_free(). */
char *xr_thread_describe(const struct xr_thread *thread);

#endif
