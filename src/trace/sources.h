/* sources.h: the source file and line of each function. The collector notes them in the trace. For
 * a function that has no such note, the program's debug information tells, if it is at hand. */
#ifndef XR_TRACE_SOURCES_H
#define XR_TRACE_SOURCES_H

#include "trace/trace.h"

/* After a pass: looks up in the program's files the functions that the trace gives no line for.
 * It stops early if the trace's `cancel` flag is set. */
void xr_sources_find(struct xr_trace *trace);

/* "path:line" for g_free(), or NULL if that is not known. A path below the current folder is given
 * relative to it. It is not yet escaped for a terminal. */
char *xr_function_source(const struct xr_function *function);

/* Private to this folder: takes an XR_NOTE_SOURCE. */
void xr_sources_add(struct xr_process *process, const struct xr_note *note);

#endif
