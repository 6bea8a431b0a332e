#include "tracee/call_stacks.h"

#include "common/cpu.h"
#include "common/note.h"

enum {
	/* How far a callee may be on a fiber whose switches are recorded, and so how near two
	 * unknown stacks must be for it to be a guess that they are two. */
	FAR_SP = (1 << 20) >> XR_SP_SHIFT,
	/* A saved context points this near to the call that saved it. */
	SAME_SP = 256 >> XR_SP_SHIFT,
	/* A fiber cannot visit another thread and come back in less. */
	ROUND_TRIP_TICKS = XR_LEAST_TICKS_PER_US,
	BLOCK_CALLS = XR_BLOCK_BYTES / XR_RECORD_BYTES,
};

/* Where a record shows the thread to be. */
struct position {
	uint32_t sp;
	uint32_t exit_id; /* 0 unless it is an exit */
	bool is_inexact;  /* a hook's, which tells the stack but ends no call */
};

/* Stack pointers wrap around, so only their differences mean anything. */
static bool is_between(uint32_t sp, uint32_t low, uint32_t high)
{
	return sp - low <= high - low;
}

static bool is_near(uint32_t sp, uint32_t other, uint32_t distance)
{
	return is_between(sp, other - distance, other + distance);
}

static bool is_in(uint32_t sp, struct xr_sp_range range)
{
	return sp - range.low < range.size;
}

static int compare_sps(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void xr_call_stacks_init(struct xr_call_stacks *stacks, const struct xr_call_stack_visitor *visitor,
			 void *user)
{
	*stacks = (struct xr_call_stacks){ visitor, user, g_tree_new(compare_sps),
					   .on_fibers = g_hash_table_new(NULL, NULL),
					   .free_slots =
						   g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
}

void xr_call_stacks_fini(struct xr_call_stacks *stacks)
{
	xr_call_stacks_forget_fibers(stacks);
	g_tree_unref(stacks->suspended);
	g_hash_table_unref(stacks->on_fibers);
	g_array_unref(stacks->free_slots);
}

/* The outermost stack pointer that is known. */
static uint32_t high_sp(const struct xr_open_call *calls, uint32_t depth, uint32_t otherwise)
{
	for (uint32_t i = 0; i < depth; i++) {
		if (calls[i].sp)
			return calls[i].sp;
	}
	return otherwise;
}

static void *key_of(const struct xr_suspension *fiber)
{
	return GUINT_TO_POINTER(high_sp(fiber->calls, fiber->depth, fiber->low_sp));
}

static void free_suspension(struct xr_call_stacks *stacks, struct xr_suspension *suspension)
{
	uint32_t slot = xr_suspension_slot(suspension->number);

	if (suspension->age.data) {
		g_tree_remove(stacks->suspended, key_of(suspension));
		g_queue_unlink(&stacks->by_age, &suspension->age);
		stacks->suspended_calls -= suspension->depth;
	}
	if (suspension->number)
		g_array_append_val(stacks->free_slots, slot);
	g_free(suspension->calls);
	g_free(suspension->entries);
	g_free(suspension);
}

void xr_call_stacks_forget_fibers(struct xr_call_stacks *stacks)
{
	while (stacks->by_age.head)
		free_suspension(stacks, g_queue_peek_head(&stacks->by_age));
}

void xr_call_stack_clear(struct xr_call_stacks *stacks, struct xr_call_stack *stack)
{
	if (stack->own) {
		g_hash_table_remove(stacks->on_fibers, stack);
		free_suspension(stacks, stack->own);
	}
	g_free(stack->calls);
	g_free(stack->entries);
	*stack = (struct xr_call_stack){ 0 };
}

static void make_room(struct xr_call_stack *stack, uint32_t calls, bool with_entries)
{
	if (stack->depth + calls < stack->room)
		return;
	stack->room = 2 * stack->depth + calls + 1;

	bool is_first = !stack->calls;

	stack->calls = g_renew(struct xr_open_call, stack->calls, stack->room);
	if (is_first)
		stack->calls[0] = (struct xr_open_call){ 0 };
	if (with_entries)
		stack->entries = g_renew(struct xr_call_event, stack->entries, stack->room);
}

void xr_call_stack_prepare(struct xr_call_stack *stack, const struct xr_block_label *label,
			   uint32_t calls, bool with_entries)
{
	stack->own_range = label->own_stack;
	stack->signal_range = label->signal_stack;
	make_room(stack, calls, with_entries);
}

/* The suspended fiber whose frames, or the `margin` below them, overlap `low` to `high`. */
static struct xr_suspension *find_fiber(const struct xr_call_stacks *stacks, uint32_t low,
					uint32_t high, uint32_t margin)
{
	GTreeNode *node = g_tree_lower_bound(stacks->suspended, GUINT_TO_POINTER(low));
	struct xr_suspension *fiber = node ? g_tree_node_value(node) : NULL;

	return fiber && fiber->low_sp <= (uint64_t)high + margin ? fiber : NULL;
}

/* A fiber whose memory another is using will never go on. At the limit, the oldest are given up. */
static void add_fiber(struct xr_call_stacks *stacks, struct xr_suspension *fiber)
{
	uint32_t high = GPOINTER_TO_UINT(key_of(fiber));
	struct xr_suspension *old;

	fiber->low_sp = MIN(fiber->low_sp, high);
	while ((old = find_fiber(stacks, fiber->low_sp, high, 0)))
		free_suspension(stacks, old);
	while (stacks->by_age.head && stacks->suspended_calls + fiber->depth > XR_MAX_STACK_DEPTH)
		free_suspension(stacks, g_queue_peek_head(&stacks->by_age));
	fiber->age.data = fiber;
	g_queue_push_tail_link(&stacks->by_age, &fiber->age);
	g_tree_insert(stacks->suspended, key_of(fiber), fiber);
	stacks->suspended_calls += fiber->depth;
}

/* The innermost call that has a stack pointer and is not on the signal stack, or else [0]. */
static uint32_t innermost_sp(const struct xr_call_stack *stack)
{
	const struct xr_open_call *call = stack->calls + stack->depth;

	while (call > stack->calls && (!call->sp || is_in(call->sp, stack->signal_range)))
		call--;
	return call->sp;
}

/* `recorded_sp` is where the program recorded the switch, or 0. */
static struct xr_suspension *suspend(struct xr_call_stacks *stacks,
				     const struct xr_call_stack *stack, uint32_t recorded_sp)
{
	struct xr_suspension *from = g_new(struct xr_suspension, 1);
	GArray *free_slots = stacks->free_slots;
	uint32_t slot;

	*from = (struct xr_suspension){ .depth = stack->depth,
					.low_sp = recorded_sp ? recorded_sp : innermost_sp(stack),
					.was_recorded = recorded_sp != 0 };
	if (stack->depth == 0)
		return from;
	if (free_slots->len) {
		slot = g_array_index(free_slots, uint32_t, free_slots->len - 1);
		g_array_set_size(free_slots, free_slots->len - 1);
	} else {
		slot = stacks->slots++;
	}
	from->number = ++stacks->suspensions << XR_SUSPENSION_SLOT_BITS | slot;
	from->calls = g_memdup2(stack->calls + 1, stack->depth * sizeof(*from->calls));
	if (stack->entries)
		from->entries =
			g_memdup2(stack->entries + 1, stack->depth * sizeof(*from->entries));
	return from;
}

/* Moves the thread to `to`, which it frees, or with NULL to a new stack. It arrives at `sp`. */
static void switch_stack(struct xr_call_stacks *stacks, struct xr_call_stack *stack,
			 struct xr_suspension *to, uint32_t sp, uint32_t recorded_sp,
			 const struct xr_stack_change *change)
{
	static const struct xr_suspension empty;
	struct xr_suspension *from = suspend(stacks, stack, recorded_sp);
	bool leaves_own = !stack->own;

	if (stacks->visitor->switch_stack)
		stacks->visitor->switch_stack(stacks->user, stack, from, to ? to : &empty, change);
	stack->depth = to ? to->depth : 0;
	stack->was_recorded = recorded_sp != 0;
	stack->calls[0].sp = sp + 1;
	if (stack->depth) {
		make_room(stack, BLOCK_CALLS + 1, stack->entries);
		memcpy(stack->calls + 1, to->calls, to->depth * sizeof(*to->calls));
		if (stack->entries)
			memcpy(stack->entries + 1, to->entries, to->depth * sizeof(*to->entries));
	}
	if (to && to == stack->own) {
		stack->own = NULL;
		g_hash_table_remove(stacks->on_fibers, stack);
	}
	if (to)
		free_suspension(stacks, to);
	if (leaves_own) {
		stack->own = from;
		g_hash_table_add(stacks->on_fibers, stack);
	} else if (from->depth) {
		add_fiber(stacks, from);
	} else {
		free_suspension(stacks, from);
	}
}

static void unwind(struct xr_call_stacks *stacks, struct xr_call_stack *stack, uint32_t depth,
		   const struct xr_stack_change *change)
{
	if (depth == stack->depth)
		return;
	stacks->visitor->unwind(stacks->user, stack, depth, change);
	stack->depth = depth;
}

static bool is_exit_of(const struct xr_open_call *call, struct position at)
{
	return call->sp == at.sp && call->id == at.exit_id;
}

/* How many calls are still open, if the thread is at that place on the same stack. A handler on the
 * signal stack counts as a callee of the call that it interrupted. */
static uint32_t depth_at(const struct xr_call_stack *stack, struct position at)
{
	bool in_handler = is_in(at.sp, stack->signal_range);
	uint32_t depth = stack->depth;

	for (uint32_t i = depth; i > 0; i--) {
		const struct xr_open_call *call = &stack->calls[i];

		if (!call->sp)
			continue;
		if (is_in(call->sp, stack->signal_range) != in_handler
			    ? in_handler
			    : (int32_t)(call->sp - at.sp) > 0 || is_exit_of(call, at))
			break;
		depth = i - 1;
	}
	return depth;
}

static bool has_exit(const struct xr_open_call *calls, uint32_t depth, struct position at)
{
	while (at.exit_id && depth--) {
		if (is_exit_of(&calls[depth], at))
			return true;
		if (calls[depth].sp && (int32_t)(calls[depth].sp - at.sp) > 0)
			break;
	}
	return false;
}

/* Whether `sp` is among the present stack's frames, or near them. */
static bool is_among_frames(const struct xr_call_stack *stack, uint32_t sp)
{
	uint32_t low = innermost_sp(stack);
	uint32_t high = high_sp(stack->calls + 1, stack->depth, low);

	return low && is_between(sp, low - XR_NEAR_SP,
				 (is_in(high, stack->signal_range) ? low : high) + XR_NEAR_SP);
}

/* With no record of its switches, a thread is seen to have left a fiber only at its next event,
 * which can come after another thread has resumed the fiber. This suspends the fiber then. */
static struct xr_suspension *take_from_other_thread(struct xr_call_stacks *stacks,
						    const struct xr_call_stack *stack, uint32_t sp,
						    uint64_t tsc)
{
	struct xr_call_stack *other;
	GHashTableIter threads;

	g_hash_table_iter_init(&threads, stacks->on_fibers);
	while (g_hash_table_iter_next(&threads, (void **)&other, NULL)) {
		if (other == stack || !other->depth || other->last_tsc >= tsc ||
		    !is_among_frames(other, sp))
			continue;
		/* It is already in `on_fibers` and stays there, so the table does not change. */
		switch_stack(
			stacks, other, NULL, 0, 0,
			&(struct xr_stack_change){ tsc, .uncertain_ticks = tsc - other->last_tsc });
		other->last_tsc = tsc;
		return find_fiber(stacks, sp, sp, XR_NEAR_SP);
	}
	return NULL;
}

/* Returns false if the place is on the present stack. Otherwise sets *to, to NULL for a new one. */
static bool is_on_other_stack(struct xr_call_stacks *stacks, const struct xr_call_stack *stack,
			      struct position at, uint64_t tsc, struct xr_suspension **to)
{
	struct xr_suspension *fiber = find_fiber(stacks, at.sp, at.sp, XR_NEAR_SP);
	bool in_own_range = is_in(at.sp, stack->own_range);

	*to = fiber;
	if (is_in(at.sp, stack->signal_range) || has_exit(stack->calls + 1, stack->depth, at))
		return false;
	if (fiber && has_exit(fiber->calls, fiber->depth, at))
		return true;
	/* A fiber's stack can be an array on the thread's own, so that range alone proves nothing.
	 */
	if (stack->own && has_exit(stack->own->calls, stack->own->depth, at)) {
		*to = stack->own;
		return true;
	}
	if (is_among_frames(stack, at.sp) || (in_own_range && !stack->own))
		return false;
	if (fiber && (!in_own_range || at.sp == fiber->low_sp))
		return true;
	if (stack->own && stack->was_recorded && stack->depth &&
	    innermost_sp(stack) - at.sp < FAR_SP)
		return false;
	*to = in_own_range ? stack->own : take_from_other_thread(stacks, stack, at.sp, tsc);
	return true;
}

/* The thread is at that place, at the latest now. */
static void arrive(struct xr_call_stacks *stacks, struct xr_call_stack *stack, struct position at,
		   uint32_t recorded_sp, struct xr_stack_change change)
{
	struct xr_suspension *to;

	if (is_on_other_stack(stacks, stack, at, change.tsc, &to)) {
		struct xr_stack_change switched = change;

		switched.is_guess = !to && change.uncertain_ticks && stack->own && stack->depth &&
				    innermost_sp(stack) - at.sp < FAR_SP;
		/* Most likely a fiber has returned, and the time since is its scheduler's. */
		if (to && to == stack->own && stack->depth == 0 && change.uncertain_ticks)
			change.tsc = switched.tsc = MAX(stack->last_tsc, 1);
		/* The handlers on the signal stack do not survive a jump out of them. */
		if (is_in(stack->calls[stack->depth].sp, stack->signal_range))
			unwind(stacks, stack,
			       depth_at(stack, (struct position){ .sp = innermost_sp(stack) - 1 }),
			       &change);
		switch_stack(stacks, stack, to, at.sp, recorded_sp, &switched);
	}
	if (!at.is_inexact)
		unwind(stacks, stack, depth_at(stack, at), &change);
	/* So that the next outermost call fits. */
	if (stack->depth == 0 && !is_in(at.sp, stack->signal_range))
		stack->calls[0].sp = at.sp + 1;
}

static bool goes_on_at(const struct xr_suspension *suspension, uint32_t sp)
{
	return !suspension->was_recorded || is_near(sp, suspension->low_sp, SAME_SP);
}

/* The target is where a suspended stack stopped, or else the top of a new stack. */
static void follow_switch(struct xr_call_stacks *stacks, struct xr_call_stack *stack, uint32_t sp,
			  uint32_t target, uint64_t tsc)
{
	struct xr_suspension *to = target ? find_fiber(stacks, target, target, SAME_SP) : NULL;

	if (is_near(target, sp, SAME_SP))
		return;
	if (to && !goes_on_at(to, target)) {
		free_suspension(stacks, to);
		to = NULL;
	}
	if (!to && stack->own && is_in(target, stack->own_range) && goes_on_at(stack->own, target))
		to = stack->own;
	switch_stack(stacks, stack, to, target, sp, &(struct xr_stack_change){ .tsc = tsc });
}

static void follow_jump(struct xr_call_stacks *stacks, struct xr_call_stack *stack,
			const struct xr_record *record, uint64_t tsc)
{
	const struct xr_sp_range own = stack->own_range;
	uint32_t target = (uint32_t)record->value;

	if (xr_long_kind(record->word) == XR_LONG_SWITCH)
		follow_switch(stacks, stack, record->sp, target, tsc);
	else
		arrive(stacks, stack, (struct position){ .sp = target }, record->sp,
		       (struct xr_stack_change){ tsc,
						 .ends_thread = target == own.low + own.size - 1 });
}

/* Whether the record could involve a fiber that another thread has run. */
static bool may_switch(const struct xr_call_stack *stack, const struct xr_record *record, bool fits,
		       uint64_t tsc)
{
	enum xr_long_kind kind = xr_word_is_long(record->word) ? xr_long_kind(record->word) : 0;

	if (kind == XR_LONG_SWITCH)
		return true;
	if (kind == XR_LONG_JUMP && !is_in((uint32_t)record->value, stack->own_range))
		return true;
	if (fits && kind != XR_LONG_JUMP)
		return stack->own && !stack->was_recorded &&
		       tsc - stack->last_tsc > ROUND_TRIP_TICKS;
	return stack->own || (record->sp && !is_in(record->sp, stack->own_range));
}

bool xr_call_stacks_realign(struct xr_call_stacks *stacks, struct xr_call_stack *stack,
			    struct xr_block_copy *copy, const struct xr_record *record)
{
	enum xr_fdr_function_kind kind = xr_fdr_word_kind(record->word);
	uint32_t id = xr_word_is_long(record->word) ? 0 : xr_fdr_word_id(record->word);
	bool exits = id && (kind == XR_FDR_EXIT || kind == XR_FDR_TAIL_EXIT);
	bool is_hook = id >= XR_FIRST_HOOKED_ID;
	const struct position at = { record->sp, exits ? id : 0, is_hook };
	bool fits = !at.sp || (is_hook && stack->depth) ||
		    xr_open_call_fits(stack->calls + stack->depth, id, at.sp, -(uint32_t)exits);
	const struct xr_stack_change change = {
		copy->tsc,
		.uncertain_ticks = copy->tsc > stack->last_tsc ? copy->tsc - stack->last_tsc : 1
	};

	if (copy->tsc > copy->deadline_tsc && may_switch(stack, record, fits, copy->tsc)) {
		xr_block_copy_pause(copy, record);
		return false;
	}
	if (!fits)
		arrive(stacks, stack, at, 0, change);
	if (xr_word_is_jump(record->word))
		follow_jump(stacks, stack, record, copy->tsc);
	stack->last_tsc = copy->tsc;
	return true;
}
