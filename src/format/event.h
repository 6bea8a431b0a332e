/* event.h: one record of a log, whatever the log's format. */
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

	/* Not the program's own. */
	XR_EV_GAP,    /* events are missing here: `count` of them, or 0 if that is unknown */
	XR_EV_REOPEN, /* id 0 starts a new stack; each other is a call that was open already */
	XR_EV_RUN,    /* `count` plain entries and exits, packed: see xr_run_next() */
	XR_EV_DAMAGE, /* from a decoder: bytes were skipped; of this thread, if `count` is 1 */
};

/* `data` is not aligned, has no NUL, and lasts until the callback that is given it returns. */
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
};

/* A run's data is FDR function records, and its tsc is what the first delta adds to. Starting
 * from a copy of the run, this turns `event` into each of the run's `count` events in turn. */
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
