/* session.h: creates the segment, the shared file through which this process's events reach the
 * collector, and signals the collector through it. A forked child creates its own segment during
 * its first event, so these functions use only raw system calls: see sys.h. */
#ifndef XR_PRELOAD_EVENT_SESSION_H
#define XR_PRELOAD_EVENT_SESSION_H

#include "common/loss.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gives the process its pid and its first generation number, unless it has them. Returns that
 * number, which is never 0, and which differs in a forked child. */
uint64_t xr_session_init_process(void);

/* Raises the generation number. Each thread then takes the slow path once, where it sees whatever
 * was stored before this call. */
void xr_session_next_generation(void);

/* Creates the segment if there is none. Signals must be blocked. On failure xr_process.error says
 * why; after a lack of space or descriptors, a later call tries again. */
bool xr_session_attach(void);

/* Allocates the pages of a part of the segment, so that touching it cannot raise SIGBUS. Returns 0
 * or -ENOSPC. */
int xr_session_reserve(void *start, size_t size);

/* Counts an event that is lost because the process has no segment. */
void xr_session_count_loss(void);

/* Moves those counts to the segment, which must be attached: this process's own, and those of its
 * relatives (see relatives.h). */
void xr_session_report_losses(void);

/* Leaves a warning for the collector to put in the trace. It replaces one that is still unread. */
void xr_session_warn(const char *message);

/* Records why events may be about to be lost. The segment must be attached. */
void xr_session_blame(enum xr_loss_cause cause);

/* Wakes the worker. The segment must be attached. */
void xr_session_wake_worker(void);

/* Asks the worker to write out all events. The segment must be attached. The flush is done when
 * the header's `flushes_done` reaches the number returned. */
uint32_t xr_session_ask_flush(void);

/* Names the file in xr_config.dir from which each new segment's process learns its collector's pid.
 * Call it before the first segment is made, unless the collector is a private one. */
void xr_session_set_collector_file(const char *name);

#endif
