/* thread_states.h: cuts a thread's time into slices for a timeline: running, blocked or preempted,
 * and apart from those its major page faults. Time whose state is unknown gets no slice. */
#ifndef XR_EXPORT_THREAD_STATES_H
#define XR_EXPORT_THREAD_STATES_H

#include "trace/trace.h"

struct xr_state_slice {
	const char *name;
	uint64_t start_ns;
	uint64_t end_ns;
};

typedef void xr_state_sink(void *data, const struct xr_state_slice *slice);

/* Each passes the slices to `take` in the order of time, from the thread's first event to its last,
 * within the selected window. Call them at the thread's end. */
void xr_thread_states(const struct xr_thread *thread, xr_state_sink *take, void *data);
void xr_thread_faults(const struct xr_thread *thread, xr_state_sink *take, void *data);

#endif
