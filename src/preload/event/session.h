/* session.h: this process's segment. A forked child makes its own from inside an event, so all of
 * this is as safe as the event path: see sys.h. */
#ifndef XR_PRELOAD_EVENT_SESSION_H
#define XR_PRELOAD_EVENT_SESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Never 0, and different in a forked child. */
uint64_t xr_session_generation(void);

/* Sends each thread through the careful path once, where it sees what was stored before this. */
void xr_session_revoke_passes(void);

/* Makes the segment if there is none. Signals must be blocked. On failure xr_process.error says
 * why; after a lack of space or descriptors, a later call tries again. */
bool xr_session_attach(void);

/* Gives pages to a part of the segment, so that touching it cannot raise SIGBUS. 0 or -ENOSPC. */
int xr_session_reserve(void *start, size_t size);

/* Leaves a message for the trace, in place of any that the collector has not read yet. */
void xr_session_warn(const char *message);
void xr_session_note_full(void);

/* Wakes the worker. The segment must be attached. */
void xr_session_wake_worker(void);

/* Likewise. The flush is done when the header's `flushes_done` reaches the number returned. */
uint32_t xr_session_ask_flush(void);

#endif
