/* slow_calls.h: the slowest calls on a page. A page has room to explain those of a few hundred
 * functions, as `xrayctl slowest` does, each with a timeline. For the other functions it only says
 * when and where their longest calls were. */
#ifndef XR_EXPORT_HTML_SLOW_CALLS_H
#define XR_EXPORT_HTML_SLOW_CALLS_H

#include "analysis/profile.h"
#include "export/html/document.h"

struct xr_slow_calls;

struct xr_slow_calls *xr_slow_calls_new(void);
void xr_slow_calls_free(struct xr_slow_calls *calls);

/* Chooses the functions to explain among `rows`, from xr_profile_rows(). */
void xr_slow_calls_choose(struct xr_slow_calls *calls, const GPtrArray *rows);

/* Call it at each exit of one pass. */
void xr_slow_calls_add_exit(struct xr_slow_calls *calls, const struct xr_thread *thread,
			    const struct xr_call *call);

/* Reads the trace a few more times. It adds the array "windows", to which the explained calls
 * refer.
 */
bool xr_slow_calls_explain(struct xr_slow_calls *calls, struct xr_trace *trace,
			   struct xr_document *document, GError **error);

/* Adds the array "slowest" to the function's object. */
void xr_slow_calls_write(const struct xr_slow_calls *calls, const struct xr_function *function,
			 struct xr_document *document);

#endif
