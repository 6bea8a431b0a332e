/* filtering.h: helper threads read the chunks ahead of a pass, and reduce each to a summary that
 * keeps the calls that the visitor wants. The pass then replays those, in order.
 *
 * The helpers use only the log's file and a copy of what is wanted, and never touch the trace or
 * the visitor. Each job goes to a helper and back through queues. Private to this folder. */
#ifndef XR_TRACE_FILTERING_H
#define XR_TRACE_FILTERING_H

#include "format/index.h"
#include "trace/stack.h"

struct xr_filtering;

/* For the chunks from `first` up to, but not including, `end`. */
struct xr_filtering *xr_filtering_new(const struct xr_call_pass *calls,
				      const struct xr_process *process,
				      const struct xr_index *index, size_t first, size_t end);
void xr_filtering_free(struct xr_filtering *self);

/* Returns the next chunk's summary, or NULL if the chunk must be read. */
GBytes *xr_filtering_next(struct xr_filtering *self);

#endif
