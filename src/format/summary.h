/* summary.h: the summary of a chunk, which is a stretch of whole blocks in one of our FDR logs.
 *
 * A summary is the chunk's records in their order, less the calls that both begin and end inside
 * it. An XR_EV_SKIP stands for what was left out. A reader that goes through the summary in place
 * of the chunk ends with the same open calls, names and counts, so the summary serves as a
 * checkpoint. trace/event_pass.h has the conditions for that, and xray-trace(5) the layout. */
#ifndef XR_FORMAT_SUMMARY_H
#define XR_FORMAT_SUMMARY_H

#include "format/event.h"

#include <glib.h>

enum {
	XR_LONG_SILENCE_NS = 10000 /* a traced function starts sooner after a tail call */
};

enum xr_summary_flag {
	XR_SUMMARY_SWITCHES = 1, /* it has an XR_NOTE_SWITCH */
	XR_SUMMARY_REOPENS = 2,	 /* it has an XR_NOTE_REOPEN */
	XR_SUMMARY_UNWOUND = 4,	 /* some of the calls that it leaves out were unwound */
};

struct xr_summary_head {
	uint64_t first_tsc; /* of the threads' records; more than last_tsc if there are none */
	uint64_t last_tsc;
	uint64_t flags;
	uint64_t silence_ticks; /* XR_LONG_SILENCE_NS, at the rate in the log's header */
};

/* A reader may use the rate of another part, which differs a little. So a silence after a tail call
 * stays in the summary if it is within this many ticks of counting as long. */
static inline uint64_t xr_summary_silence_margin(const struct xr_summary_head *head)
{
	return head->silence_ticks / 128 + 1;
}

enum xr_summary_kind {
	/* 0 to 3 are those of enum xr_fdr_function_kind. The payload is the arguments. */
	XR_SUMMARY_CUSTOM = 4,
	XR_SUMMARY_TYPED = 5, /* the id is the event's type */
	XR_SUMMARY_SKIP = 6,  /* the id is the function that has just made a tail call, or 0 */
};

/* The payload of an XR_SUMMARY_SKIP is these, as u64, and then any struct xr_summary_silence.
 * Zeroes at the end are left out. */
enum {
	XR_SKIP_EVENTS,
	XR_SKIP_TICKS_SINCE_EVENT, /* not 0 if the last record was a note that is no event */
	XR_SKIP_UNWOUND_CALLS,
	XR_SKIP_NUMBERS,
};

/* The sum of the long silences after one function's tail calls, among the records of a skip. The
 * data of an XR_EV_SKIP is an array of these. */
struct xr_summary_silence {
	uint64_t id;
	uint64_t ticks;
};

struct __attribute__((packed)) xr_summary_record {
	uint32_t tid;
	uint32_t word; /* the id times 16, plus the kind */
	uint64_t tsc;  /* 0 in a note whose time means nothing */
	uint32_t payload_bytes;
};

/* A position in a summary. It points into bytes that the caller owns. */
struct xr_summary {
	struct xr_summary_head head;
	const uint8_t *at; /* NULL if there is no summary */
	const uint8_t *end;
};

/* Checks the bytes. If they are not a summary, the result's `at` is NULL. */
struct xr_summary xr_summary_open(const void *bytes, size_t size_bytes);

/* Decodes the next record, and returns false at the end. A skip of XR_NOTE_TID is no event: it
 * gives the latest time of any thread before the clock note that follows it. */
bool xr_summary_next(struct xr_summary *summary, struct xr_event *event);

#endif
