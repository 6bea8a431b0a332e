#include "tracee/blocks.h"

#include "common/fdr.h"

static int by_sequence(const void *a, const void *b)
{
	uint64_t first = ((const struct xr_unread *)a)->sequence;
	uint64_t second = ((const struct xr_unread *)b)->sequence;

	return (first > second) - (first < second);
}

uint64_t xr_blocks_scan(const struct xr_view *view, const uint64_t *positions, GArray *unread)
{
	/* A thread closes one block before it allocates the next sequence number. So if we take no
	 * block past this number, every earlier block of a thread that we do take is complete.
	 * Pairs with claim(). */
	uint64_t newest = atomic_load(&view->header->sequence);
	uint32_t used = xr_view_blocks(view);

	g_array_set_size(unread, 0);
	for (uint32_t index = 0; index < used; index++) {
		struct xr_block *block = &view->segment.blocks[index];
		/* Acquire: the cursor is of this use or a later one. Pairs with xr_pool_open(). */
		uint64_t state = atomic_load_explicit(&block->state, memory_order_acquire);
		uint64_t cursor = atomic_load_explicit(&block->cursor, memory_order_relaxed);
		struct xr_unread found = { index, xr_state_sequence(state) };

		if (xr_state_phase(state) != XR_BLOCK_CLAIMED && found.sequence <= newest &&
		    xr_cursor_events(cursor) > positions[index])
			g_array_append_val(unread, found);
	}
	g_array_sort(unread, by_sequence);
	return newest;
}

bool xr_blocks_read(const struct xr_view *view, const struct xr_unread *unread, uint64_t position,
		    struct xr_block_copy *copy)
{
	struct xr_block *block = &view->segment.blocks[unread->index];
	/* Acquire: the bytes before it. Pairs with the commit in the trampolines. */
	uint64_t cursor = atomic_load_explicit(&block->cursor, memory_order_acquire);
	struct xr_record skipped;

	copy->index = unread->index;
	copy->paused_tsc = 0;
	copy->label = block->label;
	copy->size = xr_view_copy_block(view, unread->index, copy->data,
					MIN(xr_cursor_bytes(cursor), XR_BLOCK_ROOM) & ~3U);
	/* If we copied anything of a later use, we now see its sequence number. Pairs with claim().
	 */
	atomic_thread_fence(memory_order_acquire);

	uint64_t state = atomic_load_explicit(&block->state, memory_order_relaxed);

	copy->end = xr_cursor_events(cursor);
	if (xr_state_sequence(state) != unread->sequence || copy->end <= position)
		return false;
	copy->label.name[XR_THREAD_NAME_BYTES - 1] = '\0';
	copy->label.base = MIN(copy->label.base, copy->end);
	copy->is_open = xr_state_phase(state) == XR_BLOCK_OPEN;
	copy->lost = copy->label.base > position ? copy->label.base - position : 0;
	copy->left = copy->end - copy->label.base;
	copy->tsc = copy->label.start_tsc;
	copy->cpu = copy->label.cpu;
	copy->at = 0;
	while (copy->left > copy->end - position && xr_block_copy_next(copy, &skipped))
		;
	copy->left = MIN(copy->left, copy->end - position);
	return true;
}

static bool stop(struct xr_block_copy *copy)
{
	copy->at = copy->size;
	return false;
}

/* Returns false if the record is malformed. */
static bool read_long(struct xr_block_copy *copy, const uint8_t *bytes, struct xr_record *record)
{
	enum xr_long_kind kind = xr_long_kind(record->word);
	uint32_t payload_bytes = xr_long_payload_bytes(record->word);
	struct xr_two_arguments entry = { 0 };

	memcpy(&record->value, bytes + XR_LONG_VALUE, sizeof(record->value));
	record->payload = bytes + XR_LONG_HEAD_BYTES;
	if (kind == XR_LONG_TIME) {
		copy->tsc = record->value;
	} else if (kind == XR_LONG_CPU) {
		copy->cpu = (uint32_t)record->value;
	} else if (kind == XR_LONG_ENTRY_ARG &&
		   (payload_bytes == sizeof(entry.id) || payload_bytes == sizeof(entry))) {
		memcpy(&entry, record->payload, payload_bytes);
		record->word = xr_fdr_word(entry.id, XR_FDR_ENTER_ARG);
		record->second_argument = entry.second;
	} else if (kind == XR_LONG_CALL_VALUES) {
		record->word = (uint32_t)record->value;
		if (payload_bytes >= sizeof(record->value))
			memcpy(&record->value, record->payload, sizeof(record->value));
		record->payload = bytes + XR_LONG_VALUE;
		record->values_bytes = sizeof(struct xr_fetched_head) + payload_bytes;
		return !xr_word_is_long(record->word) &&
		       xr_fdr_word_kind(record->word) <= XR_FDR_ENTER_ARG;
	} else {
		return kind > XR_LONG_ENTRY_ARG && kind < XR_LONG_KINDS &&
		       payload_bytes <= XR_MAX_PAYLOAD_BYTES;
	}
	return true;
}

bool xr_block_copy_next(struct xr_block_copy *copy, struct xr_record *record)
{
	while (copy->left && copy->at < copy->size) {
		const uint8_t *bytes = copy->data + copy->at;
		uint32_t head[3];

		memcpy(head, bytes, sizeof(head));
		record->word = head[0];
		record->sp = head[2];
		record->at = copy->at;
		record->values_bytes = 0;
		if (xr_record_bytes(head[0]) > copy->size - copy->at)
			return stop(copy);
		copy->at += xr_record_bytes(head[0]);
		copy->tsc += head[1];
		if (xr_word_is_long(head[0]) ? !read_long(copy, bytes, record)
					     : xr_fdr_word_kind(head[0]) > XR_FDR_TAIL_EXIT)
			return stop(copy);
		if (!xr_word_is_long(head[0]) || xr_long_kind(head[0]) >= XR_LONG_FIRST_EVENT) {
			copy->left--;
			return true;
		}
	}
	return false;
}

void xr_block_copy_pause(struct xr_block_copy *copy, const struct xr_record *record)
{
	uint32_t head[2];

	memcpy(head, copy->data + record->at, sizeof(head));
	copy->paused_tsc = copy->tsc;
	copy->tsc -= head[1];
	copy->at = record->at;
	copy->left++;
}

void xr_blocks_sleep(const struct xr_view *view, uint32_t wakeup_seen, uint64_t sequence,
		     unsigned timeout_ms)
{
	/* Sequentially consistent: either the thread that allocates the number sees this store, or
	 * we see its number. Pairs with xr_pool_open(). */
	atomic_store(&view->header->wake_at_sequence, sequence);
	if (atomic_load(&view->header->sequence) < sequence || sequence == UINT64_MAX)
		xr_futex_wait(&view->header->wakeup, wakeup_seen, timeout_ms);
	atomic_store_explicit(&view->header->wake_at_sequence, UINT64_MAX, memory_order_relaxed);
}
