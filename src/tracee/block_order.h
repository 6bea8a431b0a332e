/* block_order.h: hands out copies of a segment's unread blocks, each thread's in order.
 *
 * Usually the reader takes a whole copy at a time. But a fiber can move from one thread to another,
 * so switches between stacks must be read in the order of time. Each copy therefore has a deadline,
 * before which no other thread has an unread event. The reader pauses the copy at a switch that is
 * later (xr_block_copy_pause), and gets it again once the other threads have caught up. */
#ifndef XR_TRACEE_BLOCK_ORDER_H
#define XR_TRACEE_BLOCK_ORDER_H

#include "tracee/blocks.h"

struct xr_block_order {
	uint64_t sequence; /* the newest block sequence number that the scan saw */
	bool missed_some;  /* a block was taken for another use before it was copied */

	/* Private. */
	const struct xr_view *view;
	const uint64_t *positions;
	GArray *unread;
	guint at;
	bool wants_pair; /* every other copy should be of the same thread as the one before */
	uint64_t scan_tsc;
	GPtrArray *paused;    /* struct xr_block_copy */
	GHashTable *deferred; /* numbers of the threads that must wait for the next scan */
	struct xr_block_copy *copy;
};

/* `positions` is the reader's, which moves each past what it has read of a copy. */
void xr_block_order_init(struct xr_block_order *order, const struct xr_view *view,
			 const uint64_t *positions);
void xr_block_order_fini(struct xr_block_order *order);

/* Starts afresh, with the blocks that are unread now. */
void xr_block_order_scan(struct xr_block_order *order);

/* How many blocks are left, at most. */
guint xr_block_order_left(const struct xr_block_order *order);

/* Returns a copy that is valid until the next call, or NULL if none is left. */
struct xr_block_copy *xr_block_order_next(struct xr_block_order *order);

#endif
