/* caveats.h: the notes that tell a user where a trace is incomplete: lost and filtered events,
 * missing parts, the recorder's warnings, unfinished calls, functions that were switched on or off
 * or muted, and triggers. They are known after a pass over the trace. Every command that reads a
 * trace shows them: on stdout, on stderr or in its JSON. */
#ifndef XR_XRAYCTL_UI_CAVEATS_H
#define XR_XRAYCTL_UI_CAVEATS_H

#include "trace/trace.h"
#include "xrayctl/ui/json.h"

/* Returns the notes as strings that the array owns. They are not yet escaped for a terminal. */
GPtrArray *xr_caveats_list(const struct xr_trace *trace);

/* Prints the notes on stdout after a blank line, to go below a table. */
void xr_caveats_print(const struct xr_trace *trace);

/* Prints them on stderr, for a command whose stdout is read by a program. */
void xr_caveats_say(const struct xr_trace *trace);

/* Adds the counts, "missing_parts", the clock's step, "muted", "patches", "triggers" and
 * "warnings". */
void xr_caveats_add_json(const struct xr_trace *trace, json_object *root);

/* Adds only the counts: "events", "lost_events" and so on. */
void xr_caveats_add_counts(const struct xr_counts *counts, json_object *object);

#endif
