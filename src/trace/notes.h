/* notes.h: stores what a trace file's notes (common/note.h) say about a process: its modules,
 * function names, clock readings, patch changes, triggers and warnings. Only events.c calls this.
 */
#ifndef XR_TRACE_NOTES_H
#define XR_TRACE_NOTES_H

#include "trace/trace.h"

/* Before a pass: clears the patch changes and triggers, which the pass will add again. */
void xr_notes_reset(struct xr_process *process);

/* Stores one note. Fails only if the user's instrumentation map is from another build. */
bool xr_notes_apply(struct xr_process *process, const struct xr_note *note, GError **error);

/* Adds a copy of the warning to the process's, unless it is there already. */
void xr_notes_warn(struct xr_process *process, const char *warning);

/* After the process's last note: finds the functions that triggers and mutings refer to. */
void xr_notes_finish(struct xr_process *process);

#endif
