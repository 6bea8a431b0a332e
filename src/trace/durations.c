#include "trace/durations.h"

enum {
	SLICE_RECORDS = 512,
	MOST_OPEN_ENTRIES = 2 * SLICE_RECORDS,
};

/* An open entry, or a finished call, is one number so that it takes one store. Its low half is the
 * word of its record. Its high half is its time from the start of the run, or its duration. */
#define HIGH_HALF (UINT64_MAX << 32)

struct pairing {
	const uint8_t *at;
	uint64_t scale;
	uint64_t long_ticks;
	uint64_t offset; /* the time from the start of the run, in units of 2^-32 ns */
	uint64_t *top;	 /* the innermost open entry */
};

/* Returns the end of the calls that it has put in `out`. Whether a record enters or exits is
 * unpredictable, so no branch asks. */
static uint64_t *pair_records(struct pairing *pairing, const uint8_t *end, uint64_t *out)
{
	/* By the low bits of a word: the bits in which it must equal the top entry's, and the bytes
	 * by which `top` and `out` move. */
	enum {
		ENTER = XR_FDR_ENTER << 1,
		EXIT = XR_FDR_EXIT << 1,
		TAIL = XR_FDR_TAIL_EXIT << 1
	};
	static const uint32_t same_bits[8] = { [EXIT] = ~7U, [TAIL] = ~7U };
	static const ptrdiff_t top_bytes[8] = { [ENTER] = 8, [EXIT] = -8, [TAIL] = -8 };
	static const ptrdiff_t out_bytes[8] = { [EXIT] = 8, [TAIL] = 8 };
	const uint64_t scale = pairing->scale, long_ticks = pairing->long_ticks;
	const uint8_t *at = pairing->at;
	uint64_t *top = pairing->top;
	uint64_t offset = pairing->offset;

#pragma GCC unroll 4
	for (; at != end; at += XR_FDR_FUNCTION_BYTES) {
		const uint32_t word = xr_load_u32(at), ticks = xr_load_u32(at + sizeof(word));
		const uint64_t entry = *top;

		if (G_UNLIKELY(((uint32_t)entry ^ word) & same_bits[word % 8]) ||
		    G_UNLIKELY(ticks >= long_ticks))
			break;
		offset += ticks * scale;
		top[1] = (offset & HIGH_HALF) | word;
		*out = top[1] - (entry & HIGH_HALF);
		top = (uint64_t *)((char *)top + top_bytes[word % 8]);
		out = (uint64_t *)((char *)out + out_bytes[word % 8]);
	}
	pairing->at = at;
	pairing->top = top;
	pairing->offset = offset;
	return out;
}

static void hand_in(struct xr_call_pass *self, const uint64_t *calls, const uint64_t *end)
{
	const struct xr_cached_function *cache = self->cache;
	const uint64_t process_key = xr_recent_key(self->thread->process, 0);
	const size_t count = (size_t)(end - calls);
	struct xr_duration durations[SLICE_RECORDS];

	for (size_t i = 0; i < count; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot follow how `out` moves */
		const uint32_t id = xr_fdr_word_id((uint32_t)calls[i]);
		const struct xr_cached_function *recent = &cache[xr_stack_cache_slot(id)];

		durations[i].duration_ns = (uint32_t)(calls[i] >> 32);
		durations[i].function_index = G_LIKELY(recent->key == (process_key | id))
						      ? recent->index
						      : xr_stack_find_function(self, id)->index;
	}
	if (count)
		self->visitor.durations(self->data, self->thread, durations, count);
}

void xr_durations_take_run(struct xr_call_pass *self, struct xr_event *run)
{
	struct xr_stack *stack = self->stack;
	const struct xr_process *process = self->thread->process;
	const uint8_t *end = run->data + run->count * XR_FDR_FUNCTION_BYTES, *slice_end;
	const uint64_t start_ns = stack->now_ns;
	const uint64_t first_offset = (uint32_t)((run->tsc - process->base_tsc) * process->scale);
	uint64_t open[MOST_OPEN_ENTRIES + 2];
	uint64_t calls[SLICE_RECORDS];
	struct pairing pairing = { run->data, process->scale, xr_long_silence_ticks(process),
				   first_offset, open };

	/* Near the limit on the depth, each entry must be on the stack, to push the oldest out. */
	if (stack->top - stack->frames >= XR_MAX_STACK_DEPTH - MOST_OPEN_ENTRIES)
		return;
	open[0] = UINT32_MAX; /* matches no exit */
	do {
		slice_end =
			pairing.at + MIN(end - pairing.at, SLICE_RECORDS * XR_FDR_FUNCTION_BYTES);
		hand_in(self, calls, pair_records(&pairing, slice_end, calls));
	} while (pairing.at == slice_end && slice_end < end &&
		 pairing.top - open <= MOST_OPEN_ENTRIES - SLICE_RECORDS);
	if (pairing.at == run->data)
		return;
	for (const uint64_t *entry = open + 1; entry <= pairing.top; entry++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot follow how `top` moves */
		stack->now_ns = start_ns + (*entry >> 32);
		xr_stack_push(self, xr_fdr_word_id((uint32_t)*entry), 0, NULL);
	}

	const uint32_t last = xr_load_u32(pairing.at - XR_FDR_FUNCTION_BYTES);

	run->count = (size_t)(end - pairing.at) / XR_FDR_FUNCTION_BYTES;
	run->data = pairing.at;
	run->tsc += (pairing.offset - first_offset) / process->scale;
	stack->now_ns = start_ns + (pairing.offset >> 32);
	stack->tail_caller = xr_fdr_word_kind(last) == XR_FDR_TAIL_EXIT
				     ? xr_stack_function(self, xr_fdr_word_id(last))
				     : NULL;
	stack->tail_tsc = run->tsc;
}
