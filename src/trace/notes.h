/* notes.h: applies a trace file's notes about its process. For events.c. */
#ifndef XR_TRACE_NOTES_H
#define XR_TRACE_NOTES_H

#include "trace/trace.h"

/* Forgets what a pass finds again. */
void xr_notes_reset(struct xr_process *process);

/* Fails only if the trace's symbols are of another build. */
bool xr_notes_apply(struct xr_process *process, const struct xr_note *note, GError **error);

/* After the process's last note. */
void xr_notes_finish(struct xr_process *process);

#endif
