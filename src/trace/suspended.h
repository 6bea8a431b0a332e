/* suspended.h: the stacks of a process's fibers that no thread is running on, during a pass of
 * calls.h. The current thread must have no open call. Private to this folder. */
#ifndef XR_TRACE_SUSPENDED_H
#define XR_TRACE_SUSPENDED_H

#include "trace/stack.h"

/* Keeps the stack under its number, and takes ownership of it. */
void xr_suspended_put(struct xr_call_pass *self, struct xr_suspended_stack *saved);

/* Resumes the calls that an XR_NOTE_SWITCH names. If we did not see them being suspended, the note
 * lists them. */
void xr_suspended_resume(struct xr_call_pass *self, const struct xr_note *note);

/* Abandons the stacks that this thread was the last to run on, oldest first. */
void xr_suspended_abandon(struct xr_call_pass *self);

#endif
