/* caveats.h: what makes a trace less than the whole story, after a pass over it: lost and filtered
 * events, missing parts, the recorder's warnings, unfinished calls, patch changes, muted functions
 * and triggers. Every command shows these, in one of the three ways. */
#ifndef XR_XRAYCTL_UI_CAVEATS_H
#define XR_XRAYCTL_UI_CAVEATS_H

#include "trace/trace.h"
#include "xrayctl/ui/json.h"

/* As sentences, not yet safe for a terminal. The array owns them. */
GPtrArray *xr_caveats_list(const struct xr_trace *trace);

/* On stdout after a blank line, below a table; or on stderr, when stdout is for a program. */
void xr_caveats_print(const struct xr_trace *trace);
void xr_caveats_say(const struct xr_trace *trace);

/* Adds the counts, "missing_parts", "muted", "patches", "triggers" and "warnings". */
void xr_caveats_add_json(const struct xr_trace *trace, json_object *root);
void xr_caveats_add_counts(const struct xr_counts *counts, json_object *object);

#endif
