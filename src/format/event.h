/* event.h: one event of a trace file, such as a function's entry, in a form that does not depend on
 * the file's format. */
#ifndef XR_FORMAT_EVENT_H
#define XR_FORMAT_EVENT_H

#include "common/fdr.h"

#include <stdbool.h>
#include <stddef.h>

enum {
	XR_MAX_EVENT_BYTES = 16 << 20,
	XR_MAX_ARGUMENTS = 1024, /* of one call */
};

enum xr_event_kind {
	XR_EV_ENTER = XR_FDR_ENTER,
	XR_EV_EXIT = XR_FDR_EXIT,
	XR_EV_TAIL_EXIT = XR_FDR_TAIL_EXIT,
	XR_EV_ENTER_ARG = XR_FDR_ENTER_ARG, /* data: its u64 arguments, if they were logged */
	XR_EV_CUSTOM,			    /* data: the payload */
	XR_EV_TYPED,			    /* the same, with a type */

	/* Only in traces that xrayd wrote. */
	XR_EV_FRAME_BEGIN, /* data: the label */
	XR_EV_FRAME_END,
	XR_EV_ANNOTATION, /* data: the text */
	XR_EV_PAUSE,
	XR_EV_RESUME,

	/* Made by the collector or the reader, not by the traced program. */
	XR_EV_GAP,    /* events are missing here: `count` of them, or 0 if that is unknown */
	XR_EV_REOPEN, /* a call that was open before this point; id 0 first empties the stack */
	XR_EV_UNWIND, /* `count` calls of `id`, and their callees, ended: see XR_NOTE_UNWIND */
	XR_EV_SWITCH, /* to another stack. data: the XR_NOTE_SWITCH, for xr_note_parse() */
	XR_EV_VALUES, /* data: an XR_NOTE_ARGUMENTS or XR_NOTE_RESULT, for xr_note_parse() */
	XR_EV_SKIP,   /* `count` events that a summary leaves out, up to `end_tsc`: see summary.h */
	XR_EV_CLOCK_JUMP, /* the clock may have jumped since the last event; it had by `end_tsc` */
	XR_EV_RUN,	  /* `count` plain entries and exits, packed: see xr_run_next() */
	XR_EV_DAMAGE,	  /* the decoder skipped bytes; if `count` is 1, they were this thread's */
};

/* `data` is unaligned and not NUL-terminated. It is valid only during the callback that gets it. */
struct xr_event {
	enum xr_event_kind kind;
	uint16_t cpu;
	uint16_t type;
	uint32_t pid;
	uint32_t tid;
	uint32_t id;
	uint64_t tsc;
	const uint8_t *data;
	size_t size_bytes;
	uint64_t count;	  /* with a payload: its full size, more than size_bytes if it was cut */
	uint64_t end_tsc; /* of a run */
	union {
		uint64_t uncertain_ticks; /* an unwinding or a switch may have been this much
					     earlier */
		uint64_t unwound_calls;	  /* among those of a skip */
	};
};

/* Whether the event only says which calls are open, what values they have, or how to take their
 * times. */
static inline bool xr_event_is_bookkeeping(const struct xr_event *event)
{
	return event->kind >= XR_EV_GAP && event->kind < XR_EV_RUN;
}

/* Unpacks an XR_EV_RUN, whose data is FDR function records and whose tsc is the time that the first
 * delta is added to. Copy the run to `event`; each of `count` calls then turns it into the next
 * event. */
static inline void xr_run_next(struct xr_event *event)
{
	uint32_t record[2];

	memcpy(record, event->data, sizeof(record));
	event->data += sizeof(record);
	event->kind = (enum xr_event_kind)xr_fdr_word_kind(record[0]);
	event->id = xr_fdr_word_id(record[0]);
	event->tsc += record[1];
}

static inline uint64_t xr_load_u64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32_t xr_load_u32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint16_t xr_load_u16(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] | bytes[1] << 8);
}

#endif
