/* sharing.h: shares the chunks of a log among all cores, for a visitor that has a `sharing`.
 *
 * The pass first replays the chunks' summaries without the visitor. That brings the trace's names
 * and counts up to date, and gives the stacks at the start of each task (helper_task.h). Then
 * helper threads, of which the pass's own is the first, take one task after another.
 *
 * While the helpers run, nothing changes the trace. Each has its own struct xr_call_pass and its
 * own data for the visitor, and they share only two atomics. Starting and joining the threads
 * orders everything else. Private to this folder. */
#ifndef XR_TRACE_SHARING_H
#define XR_TRACE_SHARING_H

#include "trace/event_pass.h"
#include "trace/stack.h"

/* Whether a helper could visit the chunk that has this summary. */
bool xr_sharing_suits(const struct xr_call_pass *calls, const struct xr_summary *summary);

/* Whether the visitor's data is still fit to be joined with others. */
bool xr_sharing_may_start(const struct xr_call_pass *calls);

/* Gets through chunk `first`, whose summary the pass may replay, and some or all of those up to
 * `end`. Returns the next chunk. */
size_t xr_sharing_read(struct xr_call_pass *calls, struct xr_event_pass *events,
		       const struct xr_index *index, size_t first, size_t end);

/* After the pass: joins the helpers' data. Returns false if the result may differ from that of a
 * pass without helpers. The visitor's data has then been reset, and the pass must be repeated. */
bool xr_sharing_finish(struct xr_call_pass *calls);

#endif
