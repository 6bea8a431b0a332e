#include "tracee/monitor.h"

#include "common/fdr.h"

enum {
	MOST_OPEN = 4096
};

struct open_call {
	uint32_t id;
	uint64_t tsc;
};

/* Kept only while it has timed calls open. */
struct thread {
	uint64_t next_event;
	GArray *open;
};

static void free_thread(void *thread)
{
	g_array_unref(((struct thread *)thread)->open);
	g_free(thread);
}

void xr_watch_init(struct xr_watch *watch, struct xr_catalog *catalog)
{
	*watch = (struct xr_watch){
		.catalog = catalog,
		.active = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		.positions = g_new0(uint64_t, catalog->view->segment.block_count),
		.unread = g_array_new(FALSE, FALSE, sizeof(struct xr_unread)),
	};
	/* What an earlier worker has written, it has watched too. */
	for (uint32_t index = xr_view_blocks(catalog->view); index--;)
		watch->positions[index] = catalog->view->segment.blocks[index].released;
}

void xr_watch_fini(struct xr_watch *watch)
{
	xr_sparse_clear(&watch->tallies);
	g_array_unref(watch->unread);
	g_free(watch->positions);
	g_hash_table_unref(watch->threads);
	g_array_unref(watch->active);
}

void xr_watch_skip(struct xr_watch *watch)
{
	const struct xr_view *view = watch->catalog->view;

	for (uint32_t index = xr_view_blocks(view); index--;)
		watch->positions[index] = xr_cursor_events(view->segment.blocks[index].cursor);
	g_hash_table_remove_all(watch->threads);
	xr_watch_restart(watch);
}

void xr_watch_restart(struct xr_watch *watch)
{
	for (guint i = 0; i < watch->active->len; i++) {
		struct xr_tally *tally =
			xr_watch_tally(watch, g_array_index(watch->active, uint32_t, i));

		tally->events = tally->calls = 0;
	}
	g_array_set_size(watch->active, 0);
	watch->thread_ticks = watch->first_tsc = watch->last_tsc = 0;
	watch->missed_some = false;
}

/* NULL for an id that no module has. */
static struct xr_tally *activate(struct xr_watch *watch, uint32_t id)
{
	if (!xr_catalog_find(watch->catalog, id))
		return NULL;
	xr_sparse_grow(&watch->tallies, watch->catalog->id_limit * sizeof(struct xr_tally));

	struct xr_tally *tally = xr_watch_tally(watch, id);

	if (!tally->is_known && watch->limit_of)
		tally->limit_ticks = watch->limit_of(watch->user, id);
	tally->is_known = true;
	g_array_append_val(watch->active, id);
	return tally;
}

static void time_call(struct xr_watch *watch, struct thread *thread, uint32_t id, bool enters)
{
	const struct xr_span *span = &watch->span;
	GArray *open = thread->open;

	if (enters) {
		struct open_call call = { id, span->tsc };

		/* The oldest are likely to be frames that an exception left. */
		if (open->len == MOST_OPEN)
			g_array_remove_range(open, 0, MOST_OPEN / 2);
		g_array_append_val(open, call);
		return;
	}
	for (guint depth = open->len; depth--;) {
		struct xr_slow_call call = { id, span->label.tid,
					     g_array_index(open, struct open_call, depth).tsc,
					     span->tsc };

		if (g_array_index(open, struct open_call, depth).id != id)
			continue;
		g_array_set_size(open, depth);
		if (call.end_tsc - call.start_tsc > xr_watch_tally(watch, id)->limit_ticks)
			watch->on_slow(watch->user, &call);
		return;
	}
}

static struct thread *thread_of(struct xr_watch *watch, const struct xr_span *span)
{
	struct thread *thread =
		g_hash_table_lookup(watch->threads, GUINT_TO_POINTER(span->label.thread));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->open = g_array_new(FALSE, FALSE, sizeof(struct open_call));
		g_hash_table_insert(watch->threads, GUINT_TO_POINTER(span->label.thread), thread);
	}
	/* After a gap, an exit may not belong to the entry that we have. */
	if (thread->next_event != xr_span_thread_events(span))
		g_array_set_size(thread->open, 0);
	return thread;
}

static void watch_span(struct xr_watch *watch, struct xr_span *span)
{
	struct thread *thread = thread_of(watch, span);
	uint64_t start_tsc = span->tsc;
	struct xr_record record;

	while (xr_span_next(span, &record)) {
		uint32_t id = xr_fdr_word_id(record.word);
		enum xr_fdr_function_kind kind = xr_fdr_word_kind(record.word);
		bool enters = kind == XR_FDR_ENTER || kind == XR_FDR_ENTER_ARG;

		if (xr_word_is_long(record.word))
			continue;

		struct xr_tally *tally = id < watch->tallies.size_bytes / sizeof(*tally) &&
							 xr_watch_tally(watch, id)->events
						 ? xr_watch_tally(watch, id)
						 : activate(watch, id);

		if (!tally)
			break;
		tally->events++;
		tally->calls += enters;
		if (tally->limit_ticks)
			time_call(watch, thread, id, enters);
	}
	thread->next_event = xr_span_thread_events(span);
	if (thread->open->len == 0)
		g_hash_table_remove(watch->threads, GUINT_TO_POINTER(span->label.thread));
	watch->missed_some |= span->lost != 0;
	watch->thread_ticks += span->tsc - start_tsc;
	watch->first_tsc = watch->first_tsc ? MIN(watch->first_tsc, start_tsc) : start_tsc;
	watch->last_tsc = MAX(watch->last_tsc, span->tsc);
}

void xr_watch_block(struct xr_watch *watch, const struct xr_unread *unread)
{
	uint64_t *position = &watch->positions[unread->index];
	const struct xr_view *view = watch->catalog->view;

	if (xr_cursor_events(view->segment.blocks[unread->index].cursor) == *position ||
	    !xr_blocks_read(view, unread, *position, &watch->span))
		return;
	watch_span(watch, &watch->span);
	*position = watch->span.end;
}

void xr_watch_pass(struct xr_watch *watch)
{
	watch->ticket = xr_blocks_scan(watch->catalog->view, watch->positions, watch->unread);
	for (guint i = 0; i < watch->unread->len; i++)
		xr_watch_block(watch, &g_array_index(watch->unread, struct xr_unread, i));
}

static int by_events(const void *a, const void *b, void *watch)
{
	uint64_t first = xr_watch_tally(watch, *(const uint32_t *)a)->events;
	uint64_t second = xr_watch_tally(watch, *(const uint32_t *)b)->events;

	return first != second ? (first < second) - (first > second) : xr_compare_ids(a, b);
}

void xr_watch_rank(struct xr_watch *watch)
{
	g_array_sort_with_data(watch->active, by_events, watch);
}
