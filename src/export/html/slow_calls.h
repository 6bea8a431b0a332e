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

/* Call it at each exit of the pass that makes the profile. */
void xr_slow_calls_add_exit(struct xr_slow_calls *calls, const struct xr_thread *thread,
			    const struct xr_call *call);

/* Chooses among `rows`, from xr_profile_rows(), and reads the trace a few more times. */
bool xr_slow_calls_explain(struct xr_slow_calls *calls, const GPtrArray *rows,
			   struct xr_trace *trace, GError **error);

/* Adds the array "slowest" to the function's object. */
void xr_slow_calls_write(const struct xr_slow_calls *calls, const struct xr_function *function,
			 struct xr_document *document);

/* Adds the array "windows", to which the explained calls refer. */
void xr_slow_calls_write_windows(const struct xr_slow_calls *calls, struct xr_document *document);

#endif
