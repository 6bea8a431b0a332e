/* encoded_thread.h: what the encoder (encoder.h) knows of one thread, and the functions that write
 * that thread's records to the batch. They open FDR blocks as needed, and begin each part with the
 * thread's name and open calls. */
#ifndef XR_COLLECTOR_WORKER_ENCODED_THREAD_H
#define XR_COLLECTOR_WORKER_ENCODED_THREAD_H

#include "collector/worker/encoder_state.h"

struct encoded_thread {
	struct xr_call_stack stack; /* first, for the visitor. It has entries only when filtering */
	uint32_t written;	    /* the open calls up to here are in the trace */
	GPtrArray *held_values; /* by depth: copies of the values of held entries; may be NULL */

	uint32_t number;
	uint32_t tid;
	uint32_t part; /* the last part that the thread appeared in */
	uint32_t cpu;
	bool is_alive;
	bool has_switched; /* to another stack */
	uint64_t next_event;
	uint64_t last_copy;

	char name[XR_THREAD_NAME_BYTES];
	char labelled_name[XR_THREAD_NAME_BYTES];
	bool name_is_new;
	uint64_t name_read_ns;
};

/* Call it before each record, so that an FDR block is opened only when it will have content. */
void xr_thread_enter_block(struct xr_encoder *encoder, struct encoded_thread *thread, uint32_t cpu,
			   uint64_t tsc);

/* Closes the open FDR block, if there is one. */
void xr_thread_leave_block(struct xr_encoder *encoder);

/* Writes calls[1] to calls[count] as calls that were open already. */
void xr_thread_reopen(struct xr_encoder *encoder, const struct xr_open_call *calls, uint32_t count,
		      enum xr_reopen_cause cause, uint64_t tsc);

/* Writes an entry or an exit. */
void xr_thread_write_call(struct xr_encoder *encoder, struct encoded_thread *thread,
			  const struct xr_call_event *call);

/* Writes the entries that min_duration is holding back. */
void xr_thread_write_held(struct xr_encoder *encoder, struct encoded_thread *thread);

/* Forgets the open calls above `depth`. */
static inline void xr_thread_cut_stack(struct encoded_thread *thread, uint32_t depth)
{
	thread->stack.depth = depth;
	thread->written = MIN(thread->written, depth);
}

#endif
