/* pool.h: allocates the segment's blocks to threads. A thread appends its events to one open block,
 * closes it when it is full, and takes another. Any number of threads may call these functions at
 * once, each with signals blocked and the segment attached. There is no lock: a block changes owner
 * only by a compare-and-swap on its state, and all other shared data here is a hint. */
#ifndef XR_PRELOAD_EVENT_POOL_H
#define XR_PRELOAD_EVENT_POOL_H

#include "preload/event/state.h"

/* Claims a block for the thread: one that the collector has drained, else an unused one, else
 * (after waiting for the collector, if so configured) the oldest closed block of the thread that
 * has the most. Returns false if every block is open. */
bool xr_pool_take(struct xr_thread_state *thread);

/* Labels the claimed block with thread->label, and makes it visible to the collector. */
void xr_pool_open(struct xr_thread_state *thread);

/* The limit of the cursor in the thread's block. It is XR_BLOCK_ROOM, with one exception: the first
 * block of a family's member, which seldom fills it, has only one page until `wanted_bytes` need
 * more. If the file system has no more, the limit stays low. */
uint32_t xr_pool_room(const struct xr_thread_state *thread, uint32_t wanted_bytes);

/* Closes the thread's block, after which any thread may claim it. */
void xr_pool_close(struct xr_thread_state *thread);

#endif
