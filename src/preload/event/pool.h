/* pool.h: hands the segment's blocks to threads. Any number of threads may call it at once, each
 * with signals blocked and the segment attached. It takes no lock: a block changes hands only by a
 * compare-and-swap on its state, and everything else here is a hint. */
#ifndef XR_PRELOAD_EVENT_POOL_H
#define XR_PRELOAD_EVENT_POOL_H

#include "preload/event/state.h"

/* Claims a drained block, else a new one, else (after waiting, if so configured) the oldest closed
 * block of the thread that holds most. False if every block is open. */
bool xr_pool_take(struct xr_thread_state *thread);

/* Publishes the claimed block under thread->label. */
void xr_pool_open(struct xr_thread_state *thread);

void xr_pool_close(struct xr_thread_state *thread);

#endif
