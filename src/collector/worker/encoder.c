#include "collector/worker/encoder.h"

#include "collector/worker/call_filter.h"
#include "common/units.h"

#include <stdlib.h>

enum {
	BLOCK_RECORDS = XR_BLOCK_BYTES / XR_RECORD_BYTES,
	SPARE_THREADS = 256,
};

static void free_thread(void *thread)
{
	g_clear_pointer(&((struct encoded_thread *)thread)->held_values, g_ptr_array_unref);
	g_free(thread);
}

void xr_encoder_init(struct xr_encoder *encoder, struct xr_batch *batch)
{
	const struct xr_options *options = &batch->modules->view->options;

	*encoder = (struct xr_encoder){
		.batch = batch, .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)
	};
	xr_call_stacks_init(&encoder->stacks, &xr_call_filter_visitor, encoder);
	xr_encoder_filter(encoder, options->min_duration_ns, options->max_depth);
}

void xr_encoder_filter(struct xr_encoder *encoder, uint64_t min_duration_ns, uint64_t max_depth)
{
	encoder->min_ticks = xr_clocks_ticks_in(encoder->batch->clocks, min_duration_ns);
	encoder->max_depth = max_depth ? max_depth : UINT64_MAX;
}

void xr_encoder_fini(struct xr_encoder *encoder)
{
	xr_encoder_reset(encoder);
	xr_call_stacks_fini(&encoder->stacks);
	xr_value_writer_fini(&encoder->values);
	g_clear_pointer(&encoder->threads, g_hash_table_unref);
	g_clear_pointer(&encoder->unwound, g_hash_table_unref);
}

void xr_encoder_reset(struct xr_encoder *encoder)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, encoder->threads);
	while (g_hash_table_iter_next(&threads, NULL, &thread))
		xr_call_stack_clear(&encoder->stacks, thread);
	g_hash_table_remove_all(encoder->threads);
	xr_call_stacks_forget_fibers(&encoder->stacks);
	encoder->held = 0;
}

void xr_encoder_start_part(struct xr_encoder *encoder)
{
	encoder->part++;
	xr_value_writer_start_part(&encoder->values);
}

static void add_record(struct xr_encoder *encoder, struct encoded_thread *thread,
		       const struct xr_block_copy *copy, const struct xr_record *record)
{
	const struct xr_call_event call = { record->word,
					    copy->cpu,
					    copy->tsc,
					    record->value,
					    record->second_argument,
					    record->payload,
					    record->values_bytes };
	enum xr_fdr_function_kind kind = xr_fdr_word_kind(record->word);

	if (!xr_word_is_long(record->word)) {
		if (kind == XR_FDR_EXIT || kind == XR_FDR_TAIL_EXIT)
			xr_call_filter_exit(encoder, thread, &call);
		else
			xr_call_filter_enter(encoder, thread, &call, record->sp);
	} else if (encoder->batch->is_basic) {
		encoder->totals.filtered++;
	} else {
		xr_thread_write_held(encoder, thread);
		xr_thread_enter_block(encoder, thread, copy->cpu, copy->tsc);
		xr_batch_event(encoder->batch, record->word, record->value, record->payload,
			       copy->tsc);
		encoder->totals.events++;
	}
}

/* Nearly all of the collector's time is spent here: it copies the run of plain entries and exits of
 * named functions that fit the stack. Whether a record enters or exits is unpredictable, so no
 * branch asks. */
static inline __attribute__((always_inline)) void copy_run(struct xr_encoder *encoder,
							   struct encoded_thread *thread,
							   struct xr_block_copy *copy,
							   bool has_hooks)
{
	struct xr_batch *batch = encoder->batch;
	const uint8_t *named = batch->named.items;
	const size_t named_ids = batch->named.size_bytes;
	const size_t most = MIN(copy->left, (copy->size - copy->at) / XR_RECORD_BYTES);
	const uint8_t *in = copy->data + copy->at;
	uint8_t *out = xr_bytes_reserve(&batch->body, most * XR_FDR_FUNCTION_BYTES);
	struct xr_open_call *top = thread->stack.calls + thread->stack.depth;
	uint64_t ticks = 0;
	size_t count = 0;

	for (; count < most; count++, in += XR_RECORD_BYTES) {
		uint64_t record;
		uint32_t sp;

		memcpy(&record, in, sizeof(record));
		memcpy(&sp, in + XR_RECORD_SP, sizeof(sp));

		uint32_t id = xr_fdr_word_id((uint32_t)record);
		/* The low 4 bits are 0 for an entry, and 2 or 4 for an exit. */
		uint32_t low = record & 15;
		uint32_t exits = -(uint32_t)(low != 0);

		if (id >= named_ids)
			break;
		if (!has_hooks && id >= XR_FIRST_HOOKED_ID)
			__builtin_unreachable();
		if (!(0x15 >> low & named[id]) || !xr_open_call_fits(top, id, sp, exits))
			break;
		memcpy(out + count * sizeof(record), &record, sizeof(record));
		top[1] = (struct xr_open_call){ id, sp };
		top += (int32_t)(exits | 1);
		ticks += record >> 32;
	}
	batch->body.size += count * XR_FDR_FUNCTION_BYTES;
	thread->stack.last_tsc = batch->tsc = copy->tsc += ticks;
	copy->at += (uint32_t)(count * XR_RECORD_BYTES);
	copy->left -= count;
	thread->written = thread->stack.depth = (uint32_t)(top - thread->stack.calls);
	encoder->totals.events += count;
}

/* The loop is compiled twice, since it is much shorter if every function has sleds. */
static void copy_calls(struct xr_encoder *encoder, struct encoded_thread *thread,
		       struct xr_block_copy *copy)
{
	if (encoder->batch->named.size_bytes > XR_FIRST_HOOKED_ID)
		copy_run(encoder, thread, copy, true);
	else
		copy_run(encoder, thread, copy, false);
}

static void rename_thread(struct encoded_thread *thread, const char *name)
{
	thread->name_is_new |= strcmp(thread->name, name) != 0;
	g_strlcpy(thread->name, name, sizeof(thread->name));
}

/* A thread copies its name to a block's label only now and then, and a quiet thread seldom. So for
 * an open block, read the name from /proc too, once a second. */
static void update_name(const struct xr_encoder *encoder, struct encoded_thread *thread,
			const struct xr_block_copy *copy)
{
	g_autofree char *path = NULL;
	g_autofree char *name = NULL;

	if (strcmp(thread->labelled_name, copy->label.name) != 0) {
		g_strlcpy(thread->labelled_name, copy->label.name, sizeof(thread->labelled_name));
		rename_thread(thread, copy->label.name);
	}
	if (!copy->is_open || !encoder->reads_names ||
	    xr_clock_ns(CLOCK_MONOTONIC) - thread->name_read_ns < XR_NS_PER_S)
		return;
	thread->name_read_ns = xr_clock_ns(CLOCK_MONOTONIC);
	path = g_strdup_printf("/proc/%u/task/%u/comm", encoder->batch->modules->view->identity.pid,
			       thread->tid);
	if (g_file_get_contents(path, &name, NULL, NULL) && g_str_has_suffix(name, "\n")) {
		name[strlen(name) - 1] = '\0';
		rename_thread(thread, name);
	}
}

/* Returns whether events are missing before the copy. */
static bool mark_gap(struct xr_encoder *encoder, struct encoded_thread *thread,
		     const struct xr_block_copy *copy)
{
	uint64_t next = xr_block_copy_thread_events(copy);
	bool is_known = thread->last_copy || !encoder->resumed;
	const uint64_t gap[XR_GAP_NUMBERS] = {
		[XR_GAP_EVENTS] =
			is_known && next > thread->next_event ? next - thread->next_event : 0,
	};

	if (next == thread->next_event || (!is_known && !encoder->saw_loss))
		return false;
	xr_thread_write_held(encoder, thread);
	/* A new part need not reopen what the gap would end at once. */
	xr_call_stack_clear(&encoder->stacks, &thread->stack);
	xr_call_stacks_forget_fibers(&encoder->stacks);
	thread->written = 0;
	xr_thread_enter_block(encoder, thread, copy->cpu, copy->tsc);
	xr_batch_note(encoder->batch, &XR_NOTE_OF(XR_NOTE_GAP, gap), copy->tsc);
	return true;
}

static void seed_stack(struct xr_encoder *encoder, struct encoded_thread *thread,
		       const struct xr_block_copy *copy, bool after_gap)
{
	void *tid = GUINT_TO_POINTER(thread->tid);
	const GArray *ids = g_hash_table_lookup(encoder->unwound, tid);
	uint64_t tsc = MAX(copy->tsc, encoder->unwound_tsc);

	if (ids && ids->len && !after_gap && thread->stack.depth == 0) {
		xr_call_stack_prepare(&thread->stack, &copy->label, ids->len,
				      xr_call_filter_is_on(encoder));
		xr_thread_enter_block(encoder, thread, copy->cpu, tsc);
		thread->stack.depth = ids->len;
		thread->written = (uint32_t)MIN(ids->len, encoder->max_depth);
		for (guint i = 0; i < ids->len; i++)
			thread->stack.calls[i + 1] =
				(struct xr_open_call){ g_array_index(ids, uint32_t, i), 0 };
		xr_thread_reopen(encoder, thread->stack.calls, thread->written, XR_REOPEN_UNWOUND,
				 tsc);
	}
	g_hash_table_remove(encoder->unwound, tid);
}

/* Whether the copy's next event came after the stacks were unwound. */
static bool follows_unwinding(const struct xr_encoder *encoder, const struct xr_block_copy *copy)
{
	if (!encoder->unwound || g_hash_table_size(encoder->unwound) == 0)
		return false;

	struct xr_block_copy ahead = *copy;
	struct xr_record record;

	return xr_block_copy_next(&ahead, &record) && ahead.tsc >= encoder->unwound_tsc;
}

static struct encoded_thread *thread_of(struct xr_encoder *encoder,
					const struct xr_block_label *label)
{
	struct encoded_thread *thread =
		g_hash_table_lookup(encoder->threads, GUINT_TO_POINTER(label->thread));

	if (!thread) {
		thread = g_new0(struct encoded_thread, 1);
		thread->number = label->thread;
		thread->tid = label->tid == XR_NOTE_TID ? UINT32_MAX : label->tid;
		g_hash_table_insert(encoder->threads, GUINT_TO_POINTER(label->thread), thread);
	}
	return thread;
}

void xr_encoder_add(struct xr_encoder *encoder, struct xr_block_copy *copy)
{
	struct encoded_thread *thread = thread_of(encoder, &copy->label);
	bool is_verbatim = !xr_call_filter_is_on(encoder) && !encoder->batch->is_basic;
	struct xr_record record = { 0 };

	encoder->totals.lost += copy->lost;
	update_name(encoder, thread, copy);

	/* Two blocks of the segment share an FDR block, and its preamble, if they can. */
	bool is_second = encoder->in_block == thread && !thread->name_is_new;

	if (!is_second)
		xr_thread_leave_block(encoder);

	bool after_gap = mark_gap(encoder, thread, copy);

	if (follows_unwinding(encoder, copy))
		seed_stack(encoder, thread, copy, after_gap);
	/* Calls that were left unnoticed can pile up for ever. Past the limit, keep the outer half.
	 */
	if (thread->stack.depth > XR_MAX_STACK_DEPTH) {
		xr_thread_write_held(encoder, thread);
		xr_thread_cut_stack(thread, XR_MAX_STACK_DEPTH / 2);
	}
	xr_call_stack_prepare(&thread->stack, &copy->label,
			      (uint32_t)MIN(copy->left, BLOCK_RECORDS) + 1,
			      xr_call_filter_is_on(encoder));
	if (!thread->stack.last_tsc)
		thread->stack.last_tsc = copy->tsc;
	while (xr_block_copy_next(copy, &record)) {
		if (!xr_word_is_long(record.word) &&
		    !xr_batch_knows(encoder->batch, xr_fdr_word_id(record.word))) {
			copy->left++;
			break;
		}
		thread->cpu = copy->cpu;
		if (!xr_call_stacks_follow(&encoder->stacks, &thread->stack, copy, &record))
			break;
		if (xr_word_is_jump(record.word))
			continue;
		add_record(encoder, thread, copy, &record);
		/* Events often come in runs. */
		if (is_verbatim && copy->at < copy->size &&
		    !xr_word_is_long(copy->data[copy->at]) &&
		    xr_call_stack_is_plain(&thread->stack))
			copy_calls(encoder, thread, copy);
	}
	if (is_second)
		xr_thread_leave_block(encoder);
	if (!copy->paused_tsc) {
		encoder->totals.lost += copy->left;
		encoder->saw_damage |= copy->left != 0;
	}
	thread->next_event = xr_block_copy_thread_events(copy);
	thread->last_copy = ++encoder->copies;
}

void xr_encoder_end_adding(struct xr_encoder *encoder)
{
	xr_thread_leave_block(encoder);
}

void xr_encoder_release(struct xr_encoder *encoder)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, encoder->threads);
	while (encoder->held && g_hash_table_iter_next(&threads, NULL, &thread)) {
		xr_thread_write_held(encoder, thread);
		xr_thread_leave_block(encoder);
	}
}

void xr_encoder_abandon(struct xr_encoder *encoder, const GArray *ids)
{
	GHashTableIter threads;
	struct encoded_thread *thread;

	g_hash_table_iter_init(&threads, encoder->threads);
	while (ids->len && g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		uint32_t kept = 0;
		uint32_t written = 0;

		/* A held entry has yet to be written, and the frames above it depend on its place.
		 */
		if (thread->written < MIN(thread->stack.depth, encoder->max_depth))
			continue;
		for (uint32_t i = 1; i <= thread->stack.depth; i++) {
			if (bsearch(&thread->stack.calls[i].id, ids->data, ids->len,
				    sizeof(uint32_t), xr_compare_ids))
				continue;
			if (i > thread->written && written < encoder->max_depth)
				break;
			thread->stack.calls[++kept] = thread->stack.calls[i];
			written += i <= thread->written;
		}
		thread->stack.depth = kept;
		thread->written = written;
	}
}

void xr_encoder_seed(struct xr_encoder *encoder, GHashTable *stacks, uint64_t tsc)
{
	g_clear_pointer(&encoder->unwound, g_hash_table_unref);
	encoder->unwound = stacks;
	encoder->unwound_tsc = tsc;
}

static gboolean is_forgettable(void *number, void *pointer, void *user)
{
	struct xr_encoder *encoder = user;
	struct encoded_thread *thread = pointer;
	bool was_alive = thread->is_alive;

	(void)number;
	thread->is_alive = false;
	if (was_alive)
		return FALSE;
	xr_thread_write_held(encoder, thread);
	xr_thread_leave_block(encoder);
	xr_call_stack_clear(&encoder->stacks, &thread->stack);
	return TRUE;
}

/* A thread counts as alive if some block has its label. A live thread that could get no block is
 * forgotten too, and then shows a gap. */
void xr_encoder_forget_dead_threads(struct xr_encoder *encoder)
{
	const struct xr_view *view = encoder->batch->modules->view;
	uint32_t used = xr_view_blocks(view);

	if (g_hash_table_size(encoder->threads) < 2 * used + SPARE_THREADS)
		return;
	for (uint32_t index = 0; index < used; index++) {
		struct encoded_thread *thread = g_hash_table_lookup(
			encoder->threads,
			GUINT_TO_POINTER(view->segment.blocks[index].label.thread));

		if (thread)
			thread->is_alive = true;
	}
	if (g_hash_table_foreach_remove(encoder->threads, is_forgettable, encoder))
		encoder->resumed = true;
}
