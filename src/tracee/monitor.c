#include "tracee/monitor.h"

#include "common/fdr.h"
#include "common/note.h"

struct timed_call {
	uint32_t id;
	uint64_t tsc;
};

/* A thread is remembered only while it has timed calls open. */
struct monitored_thread {
	uint64_t next_event;
	GArray *open;
};

static void free_thread(void *thread)
{
	g_array_unref(((struct monitored_thread *)thread)->open);
	g_free(thread);
}

void xr_monitor_init(struct xr_monitor *monitor, struct xr_module_table *modules)
{
	*monitor = (struct xr_monitor){
		.modules = modules,
		.active = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		.positions = g_new0(uint64_t, modules->view->segment.block_count),
		.unread = g_array_new(FALSE, FALSE, sizeof(struct xr_unread)),
	};
	/* An earlier worker has already monitored the events that it wrote out. */
	for (uint32_t index = xr_view_blocks(modules->view); index--;)
		monitor->positions[index] = modules->view->segment.blocks[index].released;
}

void xr_monitor_fini(struct xr_monitor *monitor)
{
	xr_sparse_clear(&monitor->counts);
	g_array_unref(monitor->unread);
	g_free(monitor->positions);
	g_hash_table_unref(monitor->threads);
	g_array_unref(monitor->active);
}

void xr_monitor_skip(struct xr_monitor *monitor)
{
	const struct xr_view *view = monitor->modules->view;

	for (uint32_t index = xr_view_blocks(view); index--;)
		monitor->positions[index] = xr_cursor_events(view->segment.blocks[index].cursor);
	g_hash_table_remove_all(monitor->threads);
	xr_monitor_restart(monitor);
}

void xr_monitor_restart(struct xr_monitor *monitor)
{
	for (guint i = 0; i < monitor->active->len; i++) {
		struct xr_function_counts *counts =
			xr_monitor_counts(monitor, g_array_index(monitor->active, uint32_t, i));

		counts->events = counts->calls = 0;
	}
	g_array_set_size(monitor->active, 0);
	monitor->thread_ticks = monitor->first_tsc = monitor->last_tsc = 0;
	monitor->missed_some = false;
}

/* Adds the function to `active`. Returns its counts, or NULL for an id that no module has. */
static struct xr_function_counts *activate(struct xr_monitor *monitor, uint32_t id)
{
	if (!xr_module_table_find(monitor->modules, id))
		return NULL;
	xr_sparse_grow(&monitor->counts,
		       monitor->modules->id_limit * sizeof(struct xr_function_counts));

	struct xr_function_counts *counts = xr_monitor_counts(monitor, id);

	if (!counts->is_known && monitor->limit_of)
		counts->limit_ticks = monitor->limit_of(monitor->user, id);
	counts->is_known = true;
	g_array_append_val(monitor->active, id);
	return counts;
}

static void time_call(struct xr_monitor *monitor, struct monitored_thread *thread, uint32_t id,
		      bool enters)
{
	const struct xr_block_copy *copy = &monitor->copy;
	GArray *open = thread->open;

	if (enters) {
		struct timed_call call = { id, copy->tsc };

		/* The oldest are likely to be frames that an exception left. */
		if (open->len == XR_MAX_STACK_DEPTH)
			g_array_remove_range(open, 0, XR_MAX_STACK_DEPTH / 2);
		g_array_append_val(open, call);
		return;
	}
	for (guint depth = open->len; depth--;) {
		struct xr_overlong_call call = { id, copy->label.tid,
						 g_array_index(open, struct timed_call, depth).tsc,
						 copy->tsc };

		if (g_array_index(open, struct timed_call, depth).id != id)
			continue;
		g_array_set_size(open, depth);
		if (call.end_tsc - call.start_tsc > xr_monitor_counts(monitor, id)->limit_ticks)
			monitor->on_slow(monitor->user, &call);
		return;
	}
}

static struct monitored_thread *thread_of(struct xr_monitor *monitor,
					  const struct xr_block_copy *copy)
{
	struct monitored_thread *thread =
		g_hash_table_lookup(monitor->threads, GUINT_TO_POINTER(copy->label.thread));

	if (!thread) {
		thread = g_new0(struct monitored_thread, 1);
		thread->open = g_array_new(FALSE, FALSE, sizeof(struct timed_call));
		g_hash_table_insert(monitor->threads, GUINT_TO_POINTER(copy->label.thread), thread);
	}
	/* After a gap, an exit may not belong to the entry that we have. */
	if (thread->next_event != xr_block_copy_thread_events(copy))
		g_array_set_size(thread->open, 0);
	return thread;
}

static void count_events(struct xr_monitor *monitor, struct xr_block_copy *copy)
{
	struct monitored_thread *thread = thread_of(monitor, copy);
	uint64_t start_tsc = copy->tsc;
	struct xr_record record;

	while (xr_block_copy_next(copy, &record)) {
		uint32_t id = xr_fdr_word_id(record.word);
		enum xr_fdr_function_kind kind = xr_fdr_word_kind(record.word);
		bool enters = kind == XR_FDR_ENTER || kind == XR_FDR_ENTER_ARG;

		if (xr_word_is_long(record.word))
			continue;

		struct xr_function_counts *counts =
			id < monitor->counts.size_bytes / sizeof(*counts) &&
					xr_monitor_counts(monitor, id)->events
				? xr_monitor_counts(monitor, id)
				: activate(monitor, id);

		if (!counts)
			break;
		counts->events++;
		counts->calls += enters;
		if (counts->limit_ticks)
			time_call(monitor, thread, id, enters);
	}
	thread->next_event = xr_block_copy_thread_events(copy);
	if (thread->open->len == 0)
		g_hash_table_remove(monitor->threads, GUINT_TO_POINTER(copy->label.thread));
	monitor->missed_some |= copy->lost != 0;
	monitor->thread_ticks += copy->tsc - start_tsc;
	monitor->first_tsc = monitor->first_tsc ? MIN(monitor->first_tsc, start_tsc) : start_tsc;
	monitor->last_tsc = MAX(monitor->last_tsc, copy->tsc);
}

void xr_monitor_block(struct xr_monitor *monitor, const struct xr_unread *unread)
{
	uint64_t *position = &monitor->positions[unread->index];
	const struct xr_view *view = monitor->modules->view;

	if (xr_cursor_events(view->segment.blocks[unread->index].cursor) == *position ||
	    !xr_blocks_read(view, unread, *position, &monitor->copy))
		return;
	count_events(monitor, &monitor->copy);
	*position = monitor->copy.end;
}

void xr_monitor_poll(struct xr_monitor *monitor)
{
	monitor->sequence =
		xr_blocks_scan(monitor->modules->view, monitor->positions, monitor->unread);
	for (guint i = 0; i < monitor->unread->len; i++)
		xr_monitor_block(monitor, &g_array_index(monitor->unread, struct xr_unread, i));
}

static int by_events(const void *a, const void *b, void *monitor)
{
	uint64_t first = xr_monitor_counts(monitor, *(const uint32_t *)a)->events;
	uint64_t second = xr_monitor_counts(monitor, *(const uint32_t *)b)->events;

	return first != second ? (first < second) - (first > second) : xr_compare_ids(a, b);
}

void xr_monitor_rank(struct xr_monitor *monitor)
{
	g_array_sort_with_data(monitor->active, by_events, monitor);
}
