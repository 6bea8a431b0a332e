/* wait_switch.h: switches the recording of blocking library calls (waits.h) on and off in a running
 * program.
 *
 * The selection says which calls are wanted. A patcher changes it from outside, but cannot change a
 * GOT slot in one piece. So it sends every thread to the slow path once, and the first to get there
 * redirects the imports. The first stub that finds no call wanted puts them back. */
#ifndef XR_PRELOAD_EVENT_WAIT_SWITCH_H
#define XR_PRELOAD_EVENT_WAIT_SWITCH_H

#include <stdbool.h>

/* Whether the selection has any blocking call. */
bool xr_waits_are_wanted(void);

/* Has the loader redirect or restore the imports, if they are not as the selection wants. It does
 * nothing while another thread holds the loader lock: that one calls this after it unlocks. The
 * caller has blocked signals. */
void xr_waits_follow_selection(void);

#endif
