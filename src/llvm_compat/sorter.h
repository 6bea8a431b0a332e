/* sorter.h: sorts the events of all threads by time, in bounded memory. They go through a
 * temporary file (util/spool_sort.h). Events with equal times keep their order. */
#ifndef XR_LLVM_COMPAT_SORTER_H
#define XR_LLVM_COMPAT_SORTER_H

#include "trace/trace.h"

struct xr_sorter;

/* Returns false to stop. */
typedef bool xr_event_sink(void *data, struct xr_thread *thread, const struct xr_event *event);

/* Reads the trace once to see whether xr_events_read() gives its events in order of time. If so,
 * it leaves *sorter NULL. Otherwise it creates a sorter. */
bool xr_sorter_new_if_needed(struct xr_trace *trace, struct xr_sorter **sorter, GError **error);

/* Stores one event, which must not be an XR_EV_RUN. `data` is the sorter. Returns false after an
 * error, which xr_sorter_finish() reports. */
bool xr_sorter_add(void *data, struct xr_thread *thread, const struct xr_event *event);

/* Passes the sorted events to `take` until it returns false, and frees the sorter. If the pass that
 * added them was not `good`, it only frees it. Returns whether the pass and the sorting succeeded.
 * `sorter` may be NULL. */
bool xr_sorter_finish(struct xr_sorter *sorter, bool good, xr_event_sink *take, void *data,
		      GError **error);

#endif
