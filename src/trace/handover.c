#include "trace/handover.h"

static void forget_visitor(struct xr_stack *stack)
{
	for (struct xr_call *call = stack->frames; call <= stack->top; call++)
		call->self_ns = call->hidden_ns = call->user = 0;
	stack->entered = 0;
}

/* The pass in which a call ends will know only of the callees that end there too, and so find too
 * much self time. This gives the visitor the correction for the callees so far. */
static void carry_calls(struct xr_call_pass *self)
{
	struct xr_stack *stack = self->stack;

	xr_stack_report_entries(self);
	for (struct xr_call *call = stack->top; call > stack->frames; call--) {
		if (call->flags & XR_CALL_HIDDEN) {
			call[-1].hidden_ns += call->hidden_ns;
			continue;
		}
		call->hidden_ns = self->narrowed ? call->self_ns - call->hidden_ns : 0;
		call->self_ns = -call->self_ns;
		if (self->visitor.sharing->carry)
			self->visitor.sharing->carry(self->data, self->thread, call);
	}
}

struct xr_stack *xr_stack_hand_over(struct xr_call_pass *self, struct xr_thread *thread)
{
	xr_stack_use(self, thread);
	/* Before the window no call has had its `enter`, and all durations are 0. */
	if (self->visitor.sharing && self->stack->now_ns >= self->selection.from_ns)
		carry_calls(self);
	forget_visitor(self->stack);
	xr_stack_use(self, NULL);
	return g_steal_pointer(xr_stack_slot(self, thread));
}

void xr_stack_adopt(struct xr_call_pass *self, struct xr_thread *thread, struct xr_stack *stack)
{
	*xr_stack_slot(self, thread) = stack;
	self->most_frames = MAX(self->most_frames, (size_t)(stack->last - stack->frames));
	xr_stack_use(self, thread);
	if (!self->narrowed)
		xr_stack_report_entries(self);
}

struct xr_stack *xr_stack_copy(const struct xr_stack *stack)
{
	const size_t depth = (size_t)(stack->top - stack->frames);
	struct xr_stack *copy = g_memdup2(stack, sizeof(*stack));

	copy->frames = g_new0(struct xr_call, depth + 2);
	memcpy(copy->frames, stack->frames, (depth + 1) * sizeof(*stack->frames));
	copy->top = copy->frames + depth;
	copy->last = copy->top + 1;
	copy->reopened = stack->reopened ? g_array_copy(stack->reopened) : NULL;
	for (struct xr_call *call = copy->top; call > copy->frames; call--)
		call->flags &= ~(uint32_t)XR_CALL_VALUES;
	forget_visitor(copy);
	return copy;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t xr_stack_hash(const struct xr_stack *stack)
{
	uint64_t hash = mix(mix(stack->running, stack->now_ns), stack->since_ns);

	hash = mix(mix(hash, (uintptr_t)stack->tail_caller), stack->reopened != NULL);
	for (const struct xr_call *call = stack->top; call > stack->frames; call--)
		hash = mix(mix(mix(hash, call->id), call->start_ns),
			   call->flags & ~(uint32_t)XR_CALL_VALUES);
	return hash;
}
