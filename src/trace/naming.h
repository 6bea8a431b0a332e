/* naming.h: gives the function ids of a process their names: from the trace's notes, from the
 * program's files if a note has none, or from the user's map if the log has no notes. */
#ifndef XR_TRACE_NAMING_H
#define XR_TRACE_NAMING_H

#include "trace/trace.h"

/* Each takes a note of that type. The first fails if the user's map is of another build. */
bool xr_naming_add_module(struct xr_process *process, const struct xr_note *note, GError **error);
void xr_naming_add_function(struct xr_process *process, const struct xr_note *note);

#endif
