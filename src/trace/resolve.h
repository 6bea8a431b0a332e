/* resolve.h: settles what the user's patterns mean in one trace (see symbols/pattern.h), and says
 * why one matches nothing. */
#ifndef XR_TRACE_RESOLVE_H
#define XR_TRACE_RESOLVE_H

#include "trace/trace.h"

/* Resolves the trace's pattern for each of `texts`. Call it before the pass that uses them, because
 * it makes a pass of its own. That pass ends as soon as each has matched a whole name. */
bool xr_trace_resolve(struct xr_trace *trace, const GPtrArray *texts, GError **error);

/* After a pass: why the trace has no function that matches, by the program's files if they can be
 * found. Returns a part of a sentence for g_free(), or NULL if they do not tell. */
char *xr_trace_explain_miss(struct xr_trace *trace, const char *text);

#endif
