/* durations.h: the fast path for a visitor that has `durations`. It pairs the entries and exits of
 * a run, and builds a struct xr_call only for the calls that stay open. Private to this folder. */
#ifndef XR_TRACE_DURATIONS_H
#define XR_TRACE_DURATIONS_H

#include "trace/stack.h"

/* Takes events from the front of an XR_EV_RUN, up to a long silence or an exit that does not match
 * an entry among them. The selection must hide no call, nothing may be pending on the thread, the
 * run must start at the stack's present time, and it must be shorter than 2^31 ns. */
void xr_durations_take_run(struct xr_call_pass *self, struct xr_event *run);

#endif
