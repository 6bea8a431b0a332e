/* handover.h: moves a thread's stack from one struct xr_call_pass to another, so that the second
 * goes on where the first stopped. Private to this folder. */
#ifndef XR_TRACE_HANDOVER_H
#define XR_TRACE_HANDOVER_H

#include "trace/stack.h"

/* Takes the thread's stack out of the pass. The visitor's `carry` gets each open call. */
struct xr_stack *xr_stack_hand_over(struct xr_call_pass *self, struct xr_thread *thread);

/* Puts a stack that was handed over in the pass. The visitor's `enter` gets each open call. */
void xr_stack_adopt(struct xr_call_pass *self, struct xr_thread *thread, struct xr_stack *stack);

/* A copy that is as if it had been handed over, and has no values. */
struct xr_stack *xr_stack_copy(const struct xr_stack *stack);

/* Covers all that such a copy holds. */
uint64_t xr_stack_hash(const struct xr_stack *stack);

#endif
