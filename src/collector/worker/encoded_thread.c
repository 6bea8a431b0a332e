#include "collector/worker/encoded_thread.h"

void xr_thread_reopen(struct xr_encoder *encoder, const struct xr_open_call *calls, uint32_t count,
		      enum xr_reopen_cause cause, uint64_t tsc)
{
	const uint64_t numbers[XR_REOPEN_NUMBERS] = {
		[XR_REOPEN_ENTRIES] = count, [XR_REOPEN_CAUSE] = cause
	};

	if (count == 0 || encoder->batch->is_basic)
		return;
	xr_batch_note(encoder->batch, &XR_NOTE_OF(XR_NOTE_REOPEN, numbers), tsc);
	for (uint32_t i = 1; i <= count; i++) {
		xr_batch_name(encoder->batch, calls[i].id);
		xr_batch_call(encoder->batch, xr_fdr_word(calls[i].id, XR_FDR_ENTER), tsc, 0);
	}
}

void xr_thread_leave_block(struct xr_encoder *encoder)
{
	if (encoder->in_block)
		xr_batch_close_block(encoder->batch);
	encoder->in_block = NULL;
}

static __attribute__((noinline)) void
open_block(struct xr_encoder *encoder, struct encoded_thread *thread, uint32_t cpu, uint64_t tsc)
{
	struct xr_batch *batch = encoder->batch;
	bool is_first = thread->part != encoder->part;
	const uint64_t begin[XR_BEGIN_NUMBERS] = { [XR_BEGIN_THREAD] = thread->number };

	xr_thread_leave_block(encoder);
	encoder->in_block = thread;
	thread->part = encoder->part;
	xr_batch_open_block(batch, thread->tid, cpu, is_first ? XR_NOTE_BEGIN_TSC : tsc);
	if (is_first)
		xr_batch_note(batch, &XR_NOTE_OF(XR_NOTE_BEGIN, begin), XR_NOTE_BEGIN_TSC);
	if (is_first || thread->name_is_new)
		xr_batch_note(batch,
			      &(struct xr_note){ XR_NOTE_NAME, 0, NULL, thread->name,
						 strlen(thread->name) + 1 },
			      tsc);
	thread->name_is_new = false;
	if (is_first)
		xr_thread_reopen(encoder, thread->stack.calls, thread->written, XR_REOPEN_PART,
				 tsc);
}

void xr_thread_enter_block(struct xr_encoder *encoder, struct encoded_thread *thread, uint32_t cpu,
			   uint64_t tsc)
{
	if (encoder->in_block != thread)
		open_block(encoder, thread, cpu, tsc);
	else if (cpu != encoder->batch->cpu)
		xr_batch_cpu(encoder->batch, cpu, tsc);
}

static void write_values(struct xr_encoder *encoder, const struct xr_call_event *call)
{
	xr_value_writer_put(&encoder->values, encoder->batch, call->values, call->values_bytes,
			    call->tsc);
}

void xr_thread_write_call(struct xr_encoder *encoder, struct encoded_thread *thread,
			  const struct xr_call_event *call)
{
	enum xr_fdr_function_kind kind = xr_fdr_word_kind(call->word);
	bool exits = kind == XR_FDR_EXIT || kind == XR_FDR_TAIL_EXIT;

	xr_thread_enter_block(encoder, thread, call->cpu, call->tsc);
	xr_batch_name(encoder->batch, xr_fdr_word_id(call->word));
	if (call->values_bytes && exits)
		write_values(encoder, call);
	xr_batch_call(encoder->batch, call->word, call->tsc, call->argument);
	if (call->values_bytes && !exits)
		write_values(encoder, call);
	if (kind == XR_FDR_ENTER_ARG && xr_is_wait_id(xr_fdr_word_id(call->word)))
		xr_batch_lock(encoder->batch, xr_fdr_word_id(call->word), call->argument,
			      call->second_argument);
	encoder->totals.events++;
}

void xr_thread_write_held(struct xr_encoder *encoder, struct encoded_thread *thread)
{
	while (thread->written < MIN(thread->stack.depth, encoder->max_depth)) {
		xr_thread_write_call(encoder, thread, &thread->stack.entries[thread->written + 1]);
		thread->written++;
		encoder->held--;
	}
}
