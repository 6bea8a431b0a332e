/* thread_counters.h: reads from /proc how long each thread of a process has run, and has waited for
 * a CPU. Unlike perf events, this needs no permission. */
#ifndef XR_TRACEE_THREAD_COUNTERS_H
#define XR_TRACEE_THREAD_COUNTERS_H

#include "common/note.h"

#include <glib.h>

/* Returns a struct xr_thread_counters for each thread, with its id in our PID namespace. */
GArray *xr_thread_counters_read(uint32_t pid);

#endif
