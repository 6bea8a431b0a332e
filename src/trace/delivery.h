/* delivery.h: finds the thread of each decoded event, and gives the event to the pass's visitor. A
 * note is applied to the trace, or turned into an event. Private to this folder. */
#ifndef XR_TRACE_DELIVERY_H
#define XR_TRACE_DELIVERY_H

#include "trace/pass_state.h"

/* Takes an event from the clock filter. `data` is the pass. Returns whether the pass goes on. */
bool xr_delivery_take(void *data, const struct xr_event *event);

/* Events of any thread may be missing here, so each gets an XR_EV_GAP before its next event. */
void xr_delivery_mark_damage(struct xr_event_pass *pass);

#endif
