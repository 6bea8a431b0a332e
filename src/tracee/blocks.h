/* blocks.h: reads a segment's blocks while their threads write and overwrite them.
 * A reader keeps a position for each block: how many of the events ever written to it it has had.
 */
#ifndef XR_TRACEE_BLOCKS_H
#define XR_TRACEE_BLOCKS_H

#include "tracee/view.h"

#include <string.h>

struct xr_unread {
	uint32_t index;
	uint64_t sequence;
};

/* A private copy of a block, and a place in it. */
struct xr_block_copy {
	struct xr_block_label label;
	bool is_open;
	uint64_t end;  /* the position after it */
	uint64_t lost; /* events between the reader's position and the block's present use */

	uint64_t left; /* events */
	uint64_t tsc;  /* of the last record read */
	uint32_t cpu;
	uint32_t at;
	uint32_t size;
	_Alignas(8) uint8_t data[XR_BLOCK_BYTES];
};

/* An event; its time and CPU are the span's. */
struct xr_record {
	uint32_t word; /* for an entry with an argument too, that of the FDR function record */
	uint64_t value;
	const uint8_t *payload;
};

/* Fills `unread` with the blocks that go past `positions`, so that each thread's are in order and
 * none is skipped. Returns the sequence up to which it looked. */
uint64_t xr_blocks_scan(const struct xr_view *view, const uint64_t *positions, GArray *unread);

/* Copies the block and moves to `position`. False if it has been taken for another use. */
bool xr_blocks_read(const struct xr_view *view, const struct xr_unread *unread, uint64_t position,
		    struct xr_block_copy *span);

/* False after the last event. If span->left is not 0 then, the rest is damaged. */
bool xr_block_copy_next(struct xr_block_copy *span, struct xr_record *record);

/* How many events its thread had emitted before the span's next one. */
static inline uint64_t xr_block_copy_thread_events(const struct xr_block_copy *span)
{
	return span->label.thread_events + (span->end - span->left - span->label.base);
}

/* Sleeps until the bell has been rung since it showed `bell`, or until that sequence is drawn. */
void xr_blocks_sleep(const struct xr_view *view, uint32_t wakeup_seen, uint64_t sequence,
		     unsigned timeout_ms);

#endif
