#include "tracee/monitor.h"

#include "common/fdr.h"
#include "common/note.h"

/* Stacks are followed only if calls are timed. A thread is remembered while it has calls open. */
struct monitored_thread {
	struct xr_call_stack stack; /* first, for the visitor */
	uint32_t tid;
	uint64_t next_event;
};

/* The calls above `depth` end at `tsc`, whether they returned or not. */
static void end_calls(struct xr_monitor *monitor, struct monitored_thread *thread, uint32_t depth,
		      uint64_t tsc)
{
	for (struct xr_call_stack *stack = &thread->stack; stack->depth > depth; stack->depth--) {
		struct xr_overlong_call call = { stack->calls[stack->depth].id, thread->tid,
						 stack->entries[stack->depth].tsc, tsc };
		uint64_t limit_ticks = xr_monitor_counts(monitor, call.id)->limit_ticks;

		if (limit_ticks && tsc > call.start_tsc && tsc - call.start_tsc > limit_ticks)
			monitor->on_slow(monitor->user, &call);
	}
}

/* A call counts as slow only by the time that it is sure to have taken. */
static void on_unwind(void *monitor, struct xr_call_stack *stack, uint32_t depth,
		      const struct xr_stack_change *change)
{
	end_calls(monitor, (struct monitored_thread *)stack, depth,
		  change->tsc - change->uncertain_ticks);
}

static void forget_threads(struct xr_monitor *monitor)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, monitor->threads);
	while (g_hash_table_iter_next(&threads, NULL, &thread))
		xr_call_stack_clear(&monitor->stacks, thread);
	g_hash_table_remove_all(monitor->threads);
	xr_call_stacks_forget_fibers(&monitor->stacks);
}

void xr_monitor_init(struct xr_monitor *monitor, struct xr_module_table *modules)
{
	static const struct xr_call_stack_visitor visitor = { .unwind = on_unwind };

	*monitor = (struct xr_monitor){
		.modules = modules,
		.active = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.positions = g_new0(uint64_t, modules->view->segment.block_count),
	};
	xr_block_order_init(&monitor->blocks, modules->view, monitor->positions);
	xr_call_stacks_init(&monitor->stacks, &visitor, monitor);
	/* An earlier worker has already monitored the events that it wrote out. */
	for (uint32_t index = xr_view_blocks(modules->view); index--;)
		monitor->positions[index] = modules->view->segment.blocks[index].released;
}

void xr_monitor_fini(struct xr_monitor *monitor)
{
	xr_sparse_clear(&monitor->counts);
	forget_threads(monitor);
	xr_call_stacks_fini(&monitor->stacks);
	xr_block_order_fini(&monitor->blocks);
	g_free(monitor->positions);
	g_hash_table_unref(monitor->threads);
	g_array_unref(monitor->active);
}

void xr_monitor_skip(struct xr_monitor *monitor)
{
	const struct xr_view *view = monitor->modules->view;

	for (uint32_t index = xr_view_blocks(view); index--;)
		monitor->positions[index] = xr_cursor_events(view->segment.blocks[index].cursor);
	forget_threads(monitor);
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

static void time_call(struct xr_monitor *monitor, struct monitored_thread *thread,
		      const struct xr_record *record, bool enters, uint64_t tsc)
{
	struct xr_call_stack *stack = &thread->stack;
	uint32_t id = xr_fdr_word_id(record->word);
	uint32_t match = stack->depth;

	if (enters) {
		stack->calls[++stack->depth] = (struct xr_open_call){ id, record->sp };
		stack->entries[stack->depth].tsc = tsc;
		return;
	}
	while (match && stack->calls[match].id != id)
		match--;
	if (!match)
		return;
	/* Any calls above it had no stack pointer, and ended at some earlier time. */
	stack->depth = match;
	end_calls(monitor, thread, match - 1, tsc);
}

static struct monitored_thread *thread_of(struct xr_monitor *monitor,
					  const struct xr_block_copy *copy)
{
	struct monitored_thread *thread =
		g_hash_table_lookup(monitor->threads, GUINT_TO_POINTER(copy->label.thread));

	if (!thread) {
		thread = g_new0(struct monitored_thread, 1);
		thread->tid = copy->label.tid;
		g_hash_table_insert(monitor->threads, GUINT_TO_POINTER(copy->label.thread), thread);
	}
	/* After a gap, an exit may not belong to the entry that we have. */
	if (thread->next_event != xr_block_copy_thread_events(copy))
		xr_call_stack_clear(&monitor->stacks, &thread->stack);
	if (copy->lost)
		xr_call_stacks_forget_fibers(&monitor->stacks);
	/* As in the encoder, only calls with no stack pointer can pile up. */
	if (thread->stack.depth > XR_MAX_STACK_DEPTH)
		thread->stack.depth = XR_MAX_STACK_DEPTH / 2;
	xr_call_stack_prepare(&thread->stack, &copy->label,
			      (uint32_t)MIN(copy->left, XR_BLOCK_BYTES / XR_RECORD_BYTES), true);
	return thread;
}

static void leave_thread(struct xr_monitor *monitor, struct monitored_thread *thread,
			 const struct xr_block_copy *copy)
{
	thread->next_event = xr_block_copy_thread_events(copy);
	if (thread->stack.depth || thread->stack.own)
		return;
	xr_call_stack_clear(&monitor->stacks, &thread->stack);
	g_hash_table_remove(monitor->threads, GUINT_TO_POINTER(copy->label.thread));
}

static void count_events(struct xr_monitor *monitor, struct xr_block_copy *copy)
{
	struct monitored_thread *thread = monitor->limit_of ? thread_of(monitor, copy) : NULL;
	uint64_t start_tsc = copy->tsc;
	struct xr_record record;

	while (xr_block_copy_next(copy, &record)) {
		uint32_t id = xr_fdr_word_id(record.word);
		enum xr_fdr_function_kind kind = xr_fdr_word_kind(record.word);
		bool enters = kind == XR_FDR_ENTER || kind == XR_FDR_ENTER_ARG;

		if (thread &&
		    !xr_call_stacks_follow(&monitor->stacks, &thread->stack, copy, &record))
			break;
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
		if (thread)
			time_call(monitor, thread, &record, enters, copy->tsc);
	}
	if (thread)
		leave_thread(monitor, thread, copy);
	monitor->missed_some |= copy->lost != 0;
	monitor->thread_ticks += copy->tsc - start_tsc;
	monitor->first_tsc = monitor->first_tsc ? MIN(monitor->first_tsc, start_tsc) : start_tsc;
	monitor->last_tsc = MAX(monitor->last_tsc, copy->tsc);
}

void xr_monitor_poll(struct xr_monitor *monitor)
{
	struct xr_block_copy *copy;

	xr_block_order_scan(&monitor->blocks);
	monitor->sequence = monitor->blocks.sequence;
	while ((copy = xr_block_order_next(&monitor->blocks))) {
		count_events(monitor, copy);
		monitor->positions[copy->index] = xr_block_copy_position(copy);
	}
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
