#include "collector/worker/call_filter.h"

/* The entry's values are in the copy of a block, which will not last. The copy that replaces them
 * is freed when another entry with values is held at that depth. */
static void hold(struct encoded_thread *thread, uint32_t depth, const struct xr_call_event *call)
{
	thread->stack.entries[depth] = *call;
	if (!call->values_bytes)
		return;
	if (!thread->held_values)
		thread->held_values = g_ptr_array_new_with_free_func(g_free);
	if (thread->held_values->len <= depth)
		g_ptr_array_set_size(thread->held_values, (int)depth + 1);
	g_free(thread->held_values->pdata[depth]);
	thread->stack.entries[depth].values = thread->held_values->pdata[depth] =
		g_memdup2(call->values, call->values_bytes);
}

void xr_call_filter_enter(struct xr_encoder *encoder, struct encoded_thread *thread,
			  const struct xr_call_event *call, uint32_t sp)
{
	if (!xr_call_filter_is_on(encoder)) {
		xr_thread_write_call(encoder, thread, call);
		thread->written++;
	} else if (thread->stack.depth < encoder->max_depth) {
		hold(thread, thread->stack.depth + 1, call);
		encoder->held++;
	} else {
		encoder->totals.filtered++;
	}
	thread->stack.calls[++thread->stack.depth] =
		(struct xr_open_call){ xr_fdr_word_id(call->word), sp };
	if (!encoder->min_ticks)
		xr_thread_write_held(encoder, thread);
}

/* A release is short, but it is how readers know who made another thread wait. */
static bool is_kept(const struct xr_encoder *encoder, const struct xr_call_event *entry,
		    uint64_t exit_tsc)
{
	return exit_tsc - entry->tsc >= encoder->min_ticks ||
	       xr_wait_is_release(xr_wait_type(xr_fdr_word_id(entry->word))) ||
	       (encoder->keeps_arguments && xr_fdr_word_kind(entry->word) == XR_FDR_ENTER_ARG);
}

/* The calls above `depth` end at `tsc`. Pops those that the filters leave out, innermost first. */
static void drop_filtered(struct xr_encoder *encoder, struct encoded_thread *thread, uint32_t depth,
			  uint64_t tsc)
{
	struct xr_call_stack *stack = &thread->stack;

	for (; stack->depth > depth && stack->depth > thread->written; stack->depth--) {
		if (stack->depth > encoder->max_depth)
			continue;
		if (is_kept(encoder, &stack->entries[stack->depth], tsc))
			break;
		encoder->held--;
		encoder->totals.filtered++;
	}
}

/* Leaves out the zeroes at the end of the note's numbers, which readers supply. */
static void write_stack_note(struct xr_encoder *encoder, struct encoded_thread *thread,
			     struct xr_note note, uint64_t tsc)
{
	while (note.count && xr_note_number(&note, note.count - 1) == 0)
		note.count--;
	xr_thread_enter_block(encoder, thread, thread->cpu, tsc);
	xr_batch_note(encoder->batch, &note, tsc);
}

static void on_unwind(void *user, struct xr_call_stack *stack, uint32_t depth,
		      const struct xr_stack_change *change)
{
	struct encoded_thread *thread = (struct encoded_thread *)stack;
	uint64_t numbers[XR_UNWIND_NUMBERS] = {
		[XR_UNWIND_FUNCTION] = stack->calls[depth + 1].id,
		[XR_UNWIND_UNCERTAIN_TICKS] = change->uncertain_ticks,
	};

	/* The calls in which a thread ends are kept, as are those in which a process does. */
	if (!change->ends_thread)
		drop_filtered(user, thread, depth, change->tsc);
	if (stack->depth > depth)
		xr_thread_write_held(user, thread);
	for (uint32_t i = depth + 1; i <= thread->written; i++)
		numbers[XR_UNWIND_CALLS] += stack->calls[i].id == numbers[XR_UNWIND_FUNCTION];
	if (numbers[XR_UNWIND_CALLS])
		write_stack_note(user, thread, XR_NOTE_OF(XR_NOTE_UNWIND, numbers), change->tsc);
	xr_thread_cut_stack(thread, depth);
}

/* A suspended call is kept, however short it proves: its entry must be written on this thread. */
static void on_switch(void *user, struct xr_call_stack *stack, struct xr_suspension *from,
		      const struct xr_suspension *to, const struct xr_stack_change *change)
{
	struct xr_encoder *encoder = user;
	struct encoded_thread *thread = (struct encoded_thread *)stack;
	const uint64_t numbers[XR_SWITCH_NUMBERS] = {
		[XR_SWITCH_SUSPENDED] = from->number,
		[XR_SWITCH_RESUMED] = to->number,
		[XR_SWITCH_UNCERTAIN_TICKS] = change->uncertain_ticks,
		[XR_SWITCH_IS_GUESS] = change->is_guess,
	};
	struct xr_note note = XR_NOTE_OF(XR_NOTE_SWITCH, numbers);
	g_autofree uint32_t *ids = NULL;

	xr_thread_write_held(encoder, thread);
	if (to->part != encoder->part || to->thread != thread->number) {
		note.tail = ids = g_new(uint32_t, to->written);
		note.tail_bytes = to->written * sizeof(*ids);
		for (uint32_t i = 0; i < to->written; i++)
			xr_batch_name(encoder->batch, ids[i] = to->calls[i].id);
	}
	/* The trace can have open calls that only an earlier encoder knew of. */
	if (from->number || to->number || (encoder->resumed && !thread->has_switched))
		write_stack_note(encoder, thread, note, change->tsc);
	thread->has_switched = true;
	from->written = thread->written;
	from->part = encoder->part;
	from->thread = thread->number;
	thread->written = to->written;
}

/* Calls that were left unnoticed can still be above the one that exits, and end with it. */
void xr_call_filter_exit(struct xr_encoder *encoder, struct encoded_thread *thread,
			 const struct xr_call_event *call)
{
	uint32_t match = thread->stack.depth;

	while (match && thread->stack.calls[match].id != xr_fdr_word_id(call->word))
		match--;
	if (match)
		drop_filtered(encoder, thread, match - 1, call->tsc);
	if (thread->stack.depth < match) {
		encoder->totals.filtered++;
		return;
	}
	xr_thread_write_held(encoder, thread);
	xr_thread_write_call(encoder, thread, call);
	if (match)
		xr_thread_cut_stack(thread, match - 1);
}

const struct xr_call_stack_visitor xr_call_filter_visitor = { on_unwind, on_switch };
