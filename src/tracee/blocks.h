/* blocks.h: reads events from a segment's blocks while the program's threads write and overwrite
 * them. The reader keeps a position for each block: how many of the events that were ever written
 * to that block it has consumed. */
#ifndef XR_TRACEE_BLOCKS_H
#define XR_TRACEE_BLOCKS_H

#include "tracee/view.h"

#include <string.h>

struct xr_unread {
	uint32_t index;
	uint64_t sequence;
};

/* A private copy of a block, and an iterator over its events. */
struct xr_block_copy {
	uint32_t index;
	struct xr_block_label label;
	bool is_open;
	uint64_t end;  /* the reader's position once it has consumed the copy */
	uint64_t lost; /* events between the reader's position and the block's present use */

	uint64_t left;	       /* events not yet iterated over */
	uint64_t tsc;	       /* of the last record read */
	uint64_t deadline_tsc; /* see block_order.h */
	uint64_t paused_tsc;   /* of the event that was put back, or 0 */
	uint32_t cpu;
	uint32_t at;
	uint32_t size;
	_Alignas(8) uint8_t data[XR_BLOCK_BYTES];
};

/* An event; its time and CPU are the copy's. */
struct xr_record {
	uint32_t word; /* for an entry with an argument too, that of the FDR function record */
	uint32_t sp;
	uint32_t at;		  /* in the copy */
	uint64_t second_argument; /* of an entry of a lock function */
	uint64_t value;
	const uint8_t *payload;
	uint32_t values_bytes; /* if not 0, a call has captured values, and they are the payload */
};

/* Fills `unread` with the blocks that go past `positions`, so that each thread's are in order and
 * none is skipped. Returns the newest block sequence number that it saw. */
uint64_t xr_blocks_scan(const struct xr_view *view, const uint64_t *positions, GArray *unread);

/* Copies the block and moves to `position`. False if it has been taken for another use. */
bool xr_blocks_read(const struct xr_view *view, const struct xr_unread *unread, uint64_t position,
		    struct xr_block_copy *copy);

/* False after the last event. If copy->left is not 0 then, the rest is damaged. */
bool xr_block_copy_next(struct xr_block_copy *copy, struct xr_record *record);

/* Undoes the xr_block_copy_next() that gave `record`, to go on with the copy later. */
void xr_block_copy_pause(struct xr_block_copy *copy, const struct xr_record *record);

/* The reader's position after the events that it has iterated over. */
static inline uint64_t xr_block_copy_position(const struct xr_block_copy *copy)
{
	return copy->paused_tsc ? copy->end - copy->left : copy->end;
}

/* How many events its thread had emitted before the copy's next one. */
static inline uint64_t xr_block_copy_thread_events(const struct xr_block_copy *copy)
{
	return copy->label.thread_events + (copy->end - copy->left - copy->label.base);
}

/* Sleeps until the wakeup futex differs from `wakeup_seen`, until a thread allocates the block with
 * that sequence number, or until the timeout. */
void xr_blocks_sleep(const struct xr_view *view, uint32_t wakeup_seen, uint64_t sequence,
		     unsigned timeout_ms);

#endif
