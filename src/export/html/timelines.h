/* timelines.h: what all threads did around each slow call of a page. Calls that are close in time
 * and alike in length, such as a slow call and the callee that made it slow, share one window. */
#ifndef XR_EXPORT_HTML_TIMELINES_H
#define XR_EXPORT_HTML_TIMELINES_H

#include "analysis/slowest.h"
#include "export/html/document.h"

struct xr_timelines;

/* Makes one pass over the trace, and adds the array "windows". `calls` holds struct xr_slow_call.
 * Returns NULL if that fails. */
struct xr_timelines *xr_timelines_add(const GPtrArray *calls, struct xr_trace *trace,
				      struct xr_document *document, GError **error);
void xr_timelines_free(struct xr_timelines *timelines);

/* The place of the call's window in the array "windows". */
unsigned xr_timelines_place(const struct xr_timelines *timelines, const struct xr_slow_call *slow);

/* Adds the thread's description, as the place of a name. */
void xr_document_thread(struct xr_document *document, const struct xr_thread *thread);

#endif
