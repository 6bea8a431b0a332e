/* skipping.h: finds the chunks in which a visitor with `wants` has nothing to see: no wanted
 * function has an event there, and no thread that has one is inside a wanted call. Private to this
 * folder, and for the pass's own thread. */
#ifndef XR_TRACE_SKIPPING_H
#define XR_TRACE_SKIPPING_H

#include "format/index.h"
#include "trace/stack.h"

struct xr_skipping;

struct xr_skipping *xr_skipping_new(const struct xr_call_pass *calls,
				    const struct xr_process *process);
void xr_skipping_free(struct xr_skipping *self);

/* Whether the visitor wants nothing in the chunk, which must be the pass's next. */
bool xr_skipping_allows(struct xr_skipping *self, const struct xr_chunk *chunk);

/* The pass is about to read `first`. Estimates how many of the `count` chunks from there it
 * should read in one go, so that all cores have work. The result affects only the speed. */
size_t xr_skipping_count_needed(struct xr_skipping *self, const struct xr_chunk *first,
				size_t count);

#endif
