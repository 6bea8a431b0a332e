/* summarizer.h: makes the summary of a chunk (summary.h) from its events. The collector does that
 * for the index. A reader's helper threads do it with a filter, so that the pass itself has to go
 * through only the calls that it wants. One thread at a time may use a summarizer. */
#ifndef XR_FORMAT_SUMMARIZER_H
#define XR_FORMAT_SUMMARIZER_H

#include "format/summary.h"

struct xr_tsc_range {
	uint64_t first_tsc;
	uint64_t last_tsc;
};

/* What else to keep. With a filter, the program's own events, all unwindings and all long silences
 * after tail calls are kept too. */
struct xr_summary_filter {
	const uint8_t *is_unwanted; /* by id: the calls of all other functions are kept */
	size_t ids;
	const struct xr_tsc_range *ranges; /* sorted and apart: all records in them are kept */
	size_t range_count;
};

struct xr_summarizer;

/* The functions that a summarizer has met. It is large, so one serves for all chunks of a log. */
struct xr_seen_ids;

struct xr_seen_ids *xr_seen_ids_new(void);
void xr_seen_ids_free(struct xr_seen_ids *seen);

/* Returns them as in id_list.h, and forgets them. */
GBytes *xr_seen_ids_take(struct xr_seen_ids *seen);

/* Give either `filter` or `seen`; it is borrowed. `silence_ticks` is for the summary's head. The
 * summarizer gives up past `limit_bytes`. */
struct xr_summarizer *xr_summarizer_new(const struct xr_summary_filter *filter,
					struct xr_seen_ids *seen, uint64_t silence_ticks,
					size_t limit_bytes);
void xr_summarizer_free(struct xr_summarizer *self);

/* Takes an event from the decoder. Returns false once it has given up, which it also does at
 * damage, at a change to the sleds, and where a thread's time goes back. */
bool xr_summarizer_add(struct xr_summarizer *self, const struct xr_event *event);

/* Takes up to `most` records, for as long as they are plain entries and exits. Adds their deltas to
 * *tsc, and returns how many it took. */
size_t xr_summarizer_add_calls(struct xr_summarizer *self, uint32_t tid, uint64_t *tsc,
			       const uint8_t *records, size_t most);

bool xr_summarizer_gave_up(const struct xr_summarizer *self);

/* About how large the summary would be now, without the notes about the process. */
size_t xr_summarizer_thread_bytes(const struct xr_summarizer *self);

/* Frees the summarizer. Returns the summary, or NULL if it gave up. */
GBytes *xr_summarizer_finish(struct xr_summarizer *self);

#endif
