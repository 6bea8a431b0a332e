#include "trace/chunks.h"

#include "trace/filtering.h"
#include "trace/sharing.h"
#include "trace/skipping.h"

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
	struct xr_skipping *skipping; /* NULL unless the visitor has `wants` */
	size_t needed_end; /* the chunks before this one are not to be skipped for that */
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
static bool counts_unfinished(const struct xr_call_pass *calls, const struct xr_summary_head *head)
{
	return !calls->selection.min_duration_ns &&
	       !(calls->narrowed && head->flags & XR_SUMMARY_UNWOUND);
}

/* Whether its sums of the silences after tail calls are those that the pass would find. */
static bool counts_silences(const struct chunk_reader *self, const struct xr_summary_head *head)
{
	const struct xr_process *process = xr_event_pass_process(self->events);
	const struct xr_selection *selection = &self->calls->selection;
	const uint64_t ticks = xr_long_silence_ticks(process);

	return MAX(ticks, head->silence_ticks) - MIN(ticks, head->silence_ticks) <=
		       xr_summary_silence_margin(head) &&
	       xr_process_ns(process, head->first_tsc) >= selection->from_ns &&
	       xr_process_ns(process, head->last_tsc) <= selection->to_ns;
}

/* Every command gives those figures in its notes, also for the calls that it does not show. */
static bool counts_selected(const struct chunk_reader *self, const struct xr_summary *summary)
{
	return summary->at && counts_unfinished(self->calls, &summary->head) &&
	       counts_silences(self, &summary->head);
}

/* Call it for the last chunk first. */
static enum way choose_way(const struct chunk_reader *self, const struct xr_summary *summary,
			   GHashTable *later)
{
	const struct xr_call_pass *calls = self->calls;

	if (summary->at && is_outside_window(self, &summary->head))
		return SKIP;
	if (calls->visitor.wants && !calls->visitor.wants_callees)
		return FILTER;
	if (!summary->at)
		return READ;
	if (calls->visitor.last_chunks)
		return is_among_last(self, *summary, later) || !counts_selected(self, summary)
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
			   const struct xr_summary *summary, bool skips_selected)
{
	self->calls->reports_skips = skips_selected;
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

		replay_or_read(self, first, &summary, false);
	}
	xr_filtering_free(filtering);
	return first;
}

static bool has_nothing_wanted(const struct chunk_reader *self, size_t next)
{
	const struct xr_chunk *chunk = &self->index->chunks[next];

	return self->skipping && next >= self->needed_end &&
	       counts_selected(self, &chunk->summary) && xr_skipping_allows(self->skipping, chunk);
}

/* Returns the end of the chunks that can be taken in one go with `first`. */
static size_t find_end(struct chunk_reader *self, size_t first)
{
	const struct xr_chunk *chunks = self->index->chunks;
	size_t end = first + 1, limit = self->index->count;

	if (!xr_event_pass_is_regular(self->events))
		return limit;
	if (self->skipping && first >= self->needed_end) {
		size_t last = first;

		while (last + 1 < limit && self->ways[last + 1] != SKIP &&
		       !counts_selected(self, &chunks[last + 1].summary))
			last++;
		self->needed_end = last + xr_skipping_count_needed(self->skipping, &chunks[last],
								   limit - last);
	}
	if (self->skipping)
		limit = self->needed_end;
	while (end < limit && self->ways[end] == self->ways[first])
		end++;
	return end;
}

static size_t take_chunks(struct chunk_reader *self, size_t first)
{
	const enum way way = self->ways[first];
	const struct xr_summary *summary = &self->index->chunks[first].summary;
	const bool is_regular = xr_event_pass_is_regular(self->events);

	if (is_regular && (way == SKIP || way == SKIP_EARLIER || has_nothing_wanted(self, first))) {
		replay_or_read(self, first, summary, way != SKIP);
		return first + 1;
	}

	size_t end = find_end(self, first);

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
	struct chunk_reader self = { data, pass, index, .ways = ways };

	if (self.calls->visitor.wants)
		self.skipping = xr_skipping_new(self.calls, xr_event_pass_process(pass));
	if (self.calls->visitor.last_chunks)
		count_next_part(&self, later);
	for (size_t i = index->count; i-- > 0;)
		ways[i] = choose_way(&self, &index->chunks[i].summary, later);
	for (size_t next = 0; next < index->count && goes_on(&self, next);)
		next = take_chunks(&self, next);
	xr_skipping_free(self.skipping);
}
