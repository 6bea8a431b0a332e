/* sorter.h: puts the events of all threads in one order of time, in bounded memory. They go to a
 * temporary file, where each stretch that is in order already is one input of a merge. Events of
 * one time keep their order. */
#ifndef XR_LLVM_COMPAT_SORTER_H
#define XR_LLVM_COMPAT_SORTER_H

#include "trace/trace.h"

struct xr_sorter;

/* Whether xr_events_read() gives them in that order anyway. It takes one quick pass. */
bool xr_sorter_is_needed(struct xr_trace *trace, bool *needed, GError **error);

struct xr_sorter *xr_sorter_new(struct xr_trace *trace, GError **error);

/* Not for a run. `data` is the sorter. False after an error, which xr_sorter_finish() reports. */
bool xr_sorter_add(void *data, struct xr_thread *thread, const struct xr_event *event);

/* Gives the events to `take`, if there is one, until it returns false; then frees the sorter. */
bool xr_sorter_finish(struct xr_sorter *sorter,
		      bool (*take)(void *data, struct xr_thread *, const struct xr_event *),
		      void *data, GError **error);

#endif
