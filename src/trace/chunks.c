#include "trace/chunks.h"

#include "trace/filtering.h"
#include "trace/sharing.h"

enum way {
	READ,
	SKIP,	      /* none of its calls is selected */
	SKIP_EARLIER, /* the visitor wants only later calls */
	FILTER,
	SHARE,
};

struct chunk_reader {
	struct xr_call_pass *calls;
	struct xr_event_pass *events;
	const struct xr_index *index;
	enum way *ways;
};

static bool is_outside_window(const struct chunk_reader *self, const struct xr_summary_head *head)
{
	const struct xr_process *process = xr_event_pass_process(self->events);
	const struct xr_selection *selection = &self->calls->selection;

	return xr_process_ns(process, head->last_tsc) < selection->from_ns ||
	       xr_process_ns(process, head->first_tsc) > selection->to_ns;
}

/* `later` counts, by tid, the chunks after this one that the thread is in. Counts this one too. */
static bool is_among_last(const struct chunk_reader *self, struct xr_summary summary,
			  GHashTable *later)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct xr_event event;
	bool is_last = false;

	while (xr_summary_next(&summary, &event)) {
		void *tid = GUINT_TO_POINTER(event.tid);

		if (event.tid == XR_NOTE_TID || !g_hash_table_add(seen, tid))
			continue;

		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(later, tid));

		is_last |= count < self->calls->visitor.last_chunks;
		g_hash_table_insert(later, tid, GSIZE_TO_POINTER(count + 1));
	}
	return is_last;
}

/* Whether the summary tells how many selected calls are unfinished. It counts the unwound calls
 * that it leaves out, selected or not. And a short call is selected if it holds a marker. */
static bool counts_unfinished(const struct xr_call_pass *calls, const struct xr_summary *summary)
{
	return !calls->selection.min_duration_ns &&
	       !(calls->narrowed && summary->head.flags & XR_SUMMARY_UNWOUND);
}

/* Call it for the last chunk first. */
static enum way choose_way(const struct chunk_reader *self, const struct xr_summary *summary,
			   GHashTable *later)
{
	const struct xr_call_pass *calls = self->calls;

	if (summary->at && is_outside_window(self, &summary->head))
		return SKIP;
	if (calls->visitor.wants)
		return FILTER;
	if (!summary->at)
		return READ;
	if (calls->visitor.last_chunks)
		return is_among_last(self, *summary, later) || !counts_unfinished(calls, summary)
			       ? READ
			       : SKIP_EARLIER;
	return xr_sharing_suits(calls, summary) ? SHARE : READ;
}

/* Past XR_MAX_STACK_DEPTH, the calls that a summary leaves out would change the stack. */
static bool may_replay(const struct chunk_reader *self, const struct xr_summary *summary)
{
	return summary->at && self->calls->most_frames < XR_MAX_STACK_DEPTH / 4 &&
	       xr_event_pass_may_replay(self->events, summary);
}

static void replay_or_read(const struct chunk_reader *self, size_t chunk,
			   const struct xr_summary *summary)
{
	self->calls->reports_skips = self->ways[chunk] == SKIP_EARLIER;
	if (may_replay(self, summary))
		xr_event_pass_replay(self->events, *summary, NULL, NULL);
	else
		xr_event_pass_read(self->events, self->index->chunks[chunk].extent);
}

static bool goes_on(const struct chunk_reader *self, size_t chunk)
{
	return xr_event_pass_reach(self->events, self->index->chunks[chunk].extent.position);
}

/* This and the next return the first chunk that they have not got through. */
static size_t filter(const struct chunk_reader *self, size_t first, size_t end)
{
	struct xr_filtering *filtering = xr_filtering_new(
		self->calls, xr_event_pass_process(self->events), self->index, first, end);

	for (; first < end && goes_on(self, first) && xr_event_pass_is_regular(self->events);
	     first++) {
		g_autoptr(GBytes) bytes = xr_filtering_next(filtering);
		const struct xr_summary summary =
			bytes ? xr_summary_open(g_bytes_get_data(bytes, NULL),
						g_bytes_get_size(bytes))
			      : (struct xr_summary){ 0 };

		replay_or_read(self, first, &summary);
	}
	xr_filtering_free(filtering);
	return first;
}

static size_t take_chunks(const struct chunk_reader *self, size_t first)
{
	const enum way way = self->ways[first];
	const struct xr_summary *summary = &self->index->chunks[first].summary;
	const bool is_regular = xr_event_pass_is_regular(self->events);
	size_t end = first + 1;

	if (is_regular && (way == SKIP || way == SKIP_EARLIER)) {
		replay_or_read(self, first, summary);
		return end;
	}
	while (end < self->index->count && (self->ways[end] == way || !is_regular))
		end++;
	if (is_regular && way == FILTER)
		return filter(self, first, end);
	if (is_regular && way == SHARE && end - first > 1 && xr_sharing_may_start(self->calls)) {
		/* A helper that meets an unknown id needs some function to stand in for it. */
		if (self->calls->trace->functions->len && may_replay(self, summary))
			return xr_sharing_read(self->calls, self->events, self->index, first, end);
		end = first + 1;
	}
	xr_event_pass_read(self->events, xr_index_extent(self->index, first, end));
	return end;
}

/* Most threads go on in the next part, which saves reading their last chunks in this one. */
static void count_next_part(const struct chunk_reader *self, GHashTable *later)
{
	GPtrArray *logs = xr_event_pass_process(self->events)->logs;
	unsigned place;

	if (!g_ptr_array_find(logs, self->index->log, &place) || place + 1 == logs->len)
		return;

	struct xr_index *next = xr_index_read(logs->pdata[place + 1]);

	for (size_t i = 0; next && i < next->count; i++)
		if (!is_outside_window(self, &next->chunks[i].summary.head))
			is_among_last(self, next->chunks[i].summary, later);
	xr_index_free(next);
}

void xr_chunks_read(void *data, struct xr_event_pass *pass, const struct xr_index *index)
{
	g_autofree enum way *ways = g_new(enum way, index->count);
	g_autoptr(GHashTable) later = g_hash_table_new(NULL, NULL);
	const struct chunk_reader self = { data, pass, index, ways };

	if (self.calls->visitor.last_chunks)
		count_next_part(&self, later);
	for (size_t i = index->count; i-- > 0;)
		ways[i] = choose_way(&self, &index->chunks[i].summary, later);
	for (size_t next = 0; next < index->count && goes_on(&self, next);)
		next = take_chunks(&self, next);
}
