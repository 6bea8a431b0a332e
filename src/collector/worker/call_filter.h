/* call_filter.h: applies the options min_duration and max_depth to a thread's calls, and writes
 * those that pass. It holds an entry back until the call has proved long enough. */
#ifndef XR_COLLECTOR_WORKER_CALL_FILTER_H
#define XR_COLLECTOR_WORKER_CALL_FILTER_H

#include "collector/worker/encoded_thread.h"

static inline bool xr_call_filter_is_on(const struct xr_encoder *encoder)
{
	return encoder->min_ticks || encoder->max_depth != UINT64_MAX;
}

void xr_call_filter_enter(struct xr_encoder *encoder, struct encoded_thread *thread,
			  const struct xr_call_event *call, uint32_t sp);
void xr_call_filter_exit(struct xr_encoder *encoder, struct encoded_thread *thread,
			 const struct xr_call_event *call);

/* Handles the calls that end or are suspended without an exit. Its `user` is the encoder. */
extern const struct xr_call_stack_visitor xr_call_filter_visitor;

#endif
