#include "trace/stack.h"

#include "util/text.h"

enum {
	FIRST_FRAMES = 16,
	/* A generous bound on how long a switch of sleds takes. Its note gives only its end. */
	SWITCH_NS = 100000000,
	SWITCH_NS_PER_FUNCTION = 10000,
};

static void ignore_call(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			struct xr_call *call G_GNUC_UNUSED)
{
}

static void clear_stack(void *slot)
{
	xr_stack_free(*(struct xr_stack **)slot);
}

void xr_call_pass_init(struct xr_call_pass *self, struct xr_trace *trace,
		       const struct xr_call_visitor *visitor, void *data)
{
	*self = (struct xr_call_pass){
		.visitor = *visitor,
		.data = data,
		.trace = trace,
		.selection = trace->options.selection,
		.narrowed = xr_selection_narrows_calls(&trace->options.selection),
		.stacks = xr_slots_new(sizeof(struct xr_stack *), clear_stack),
		.cache = g_new0(struct xr_cached_function, 1 << XR_RECENT_ID_BITS),
		.times = xr_slots_new(sizeof(struct xr_function_times), NULL),
		.suspended = g_hash_table_new_full(NULL, NULL, NULL, xr_suspended_stack_free),
	};
	if (!self->visitor.exit)
		self->visitor.exit = ignore_call;
	if (!self->selection.to_ns)
		self->selection.to_ns = UINT64_MAX;
	if (!self->selection.max_depth)
		self->selection.max_depth = UINT64_MAX;
}

void xr_call_pass_fini(struct xr_call_pass *self)
{
	g_array_unref(self->stacks);
	g_array_unref(self->times);
	g_hash_table_unref(self->suspended);
	g_free(self->cache);
	g_free(self->open_calls);
}

void xr_call_pass_join_times(struct xr_call_pass *self, struct xr_call_pass *helper)
{
	for (unsigned i = 0; i < helper->times->len; i++) {
		const struct xr_function_times *from =
			&g_array_index(helper->times, struct xr_function_times, i);
		struct xr_function_times *to = XR_SLOT(self->times, struct xr_function_times, i);

		to->uncertain_ns += from->uncertain_ns;
		to->after_tail += from->after_tail;
	}
	g_array_set_size(helper->times, 0);
}

void xr_call_pass_hand_in_times(const struct xr_call_pass *self)
{
	for (unsigned i = 0; i < self->times->len; i++) {
		struct xr_function *function = self->trace->functions->pdata[i];

		function->uncertain_ns = xr_stack_times(self, function)->uncertain_ns;
		function->after_tail_ns =
			(uint64_t)(xr_stack_times(self, function)->after_tail >> 32);
	}
}

/* Gives each of the trace's functions a place in `open_calls`. */
static void cover_functions(struct xr_call_pass *self)
{
	const size_t before = self->open_calls_room;

	if (self->trace->functions->len <= before)
		return;
	self->open_calls_room = 2 * (size_t)self->trace->functions->len;
	self->open_calls = g_renew(uint32_t, self->open_calls, self->open_calls_room);
	memset(self->open_calls + before, 0,
	       (self->open_calls_room - before) * sizeof(*self->open_calls));
}

struct xr_function *xr_stack_find_function(struct xr_call_pass *self, uint32_t id)
{
	struct xr_process *process = self->thread->process;
	struct xr_function *function = self->role == XR_PASS_HELPER
					       ? xr_process_find_function(process, id)
					       : xr_process_resolve_function(process, id);

	if (!function) {
		self->has_failed = true;
		function = self->trace->functions->pdata[0];
	}
	cover_functions(self);
	self->cache[xr_stack_cache_slot(id)] =
		(struct xr_cached_function){ xr_recent_key(process, id), function,
					     function->index };
	return function;
}

static void count_open_calls(const struct xr_call_pass *self, int step)
{
	for (const struct xr_call *call = self->stack->top; call > self->stack->frames; call--)
		self->open_calls[call->function_index] += (uint32_t)step;
}

void xr_stack_use(struct xr_call_pass *self, struct xr_thread *thread)
{
	if (self->thread == thread)
		return;
	if (self->stack)
		count_open_calls(self, -1);
	self->thread = thread;
	self->stack = NULL;
	if (!thread)
		return;

	struct xr_stack **slot = xr_stack_slot(self, thread);

	if (!*slot) {
		struct xr_stack *stack = *slot = g_new0(struct xr_stack, 1);

		stack->top = stack->frames = g_new0(struct xr_call, FIRST_FRAMES);
		stack->last = stack->frames + FIRST_FRAMES - 1;
		stack->frames->depth = UINT32_MAX;
	}
	self->stack = *slot;
	self->counts = self->role == XR_PASS_MAIN ? &thread->process->counts : &self->own_counts;
	cover_functions(self);
	count_open_calls(self, 1);
}

void xr_stack_free(struct xr_stack *stack)
{
	if (!stack)
		return;
	g_clear_pointer(&stack->reopened, g_array_unref);
	for (struct xr_call *call = stack->top; call > stack->frames; call--)
		xr_values_unref(xr_call_values(call));
	g_free(stack->frames);
	g_free(stack);
}

static void drop_oldest_calls(struct xr_call_pass *self);

/* Makes room for one more open call. */
static void grow(struct xr_call_pass *self)
{
	struct xr_stack *stack = self->stack;
	size_t depth = (size_t)(stack->top - stack->frames);
	size_t room = MIN(2 * depth, XR_MAX_STACK_DEPTH);

	if (depth == room) {
		drop_oldest_calls(self);
		return;
	}
	self->most_frames = MAX(self->most_frames, room);
	stack->frames = g_renew(struct xr_call, stack->frames, room + 1);
	stack->top = stack->frames + depth;
	stack->last = stack->frames + room;
}

void xr_stack_report_entries(struct xr_call_pass *self)
{
	struct xr_stack *stack = self->stack;

	while (stack->frames + stack->entered < stack->top) {
		struct xr_call *call = &stack->frames[++stack->entered];

		if (!(call->flags & XR_CALL_HIDDEN) && self->visitor.enter)
			self->visitor.enter(self->data, self->thread, call);
	}
}

bool xr_stack_is_selected_recursion(const struct xr_call *call)
{
	for (const struct xr_call *outer = call - 1; outer->flags & XR_CALL_UNDER; outer--)
		if (outer->function == call->function)
			return true;
	return false;
}

/* Opens a call now. The caller has filled in its function, id and flags, and what those imply. */
static void push_call(struct xr_call_pass *self, struct xr_call call)
{
	struct xr_stack *stack = self->stack;

	if (stack->top == stack->last)
		grow(self);
	call.function_index = call.function->index;
	call.start_ns = xr_in_window(self, stack->now_ns);
	xr_stack_select(self, &call, stack->top, stack->now_ns);
	if (stack->now_ns < self->selection.from_ns)
		call.flags |= XR_CALL_REOPENED | XR_CALL_NO_ENTRY;
	else if ((call.flags & (XR_CALL_REOPENED | XR_CALL_RESUMED | XR_CALL_HIDDEN)) ==
		 XR_CALL_REOPENED)
		self->counts->calls_without_entry++;
	*++stack->top = call;
	if (self->open_calls[call.function_index]++ && !(call.flags & XR_CALL_HIDDEN) &&
	    (!xr_selection_has(self->selection.under) ||
	     xr_stack_is_selected_recursion(stack->top)))
		stack->top->flags |= XR_CALL_RECURSIVE;
}

void xr_stack_push(struct xr_call_pass *self, uint32_t id, uint32_t flags,
		   const struct xr_event *entry)
{
	size_t arguments = entry ? entry->size_bytes / sizeof(uint64_t) : 0;

	push_call(self,
		  (struct xr_call){
			  xr_stack_function(self, id),
			  .argument = arguments ? xr_load_u64(entry->data) : 0,
			  .second_argument =
				  arguments > 1 ? xr_load_u64(entry->data + sizeof(uint64_t)) : 0,
			  .id = id,
			  .flags = flags | (flags & XR_CALL_REOPENED ? XR_CALL_NO_ENTRY : 0) });
	if (!self->narrowed)
		xr_stack_report_entries(self);
}

void xr_stack_pop(struct xr_call_pass *self, uint32_t flags)
{
	struct xr_stack *stack = self->stack;
	struct xr_call *call = stack->top, *parent = call - 1;
	size_t level = (size_t)(call - stack->frames);

	call->end_ns = xr_in_window(self, stack->now_ns);

	uint64_t duration_ns = xr_call_duration_ns(call), selected_ns = call->hidden_ns;
	/* One slice does not tell how long its call is. */
	bool is_long = duration_ns >= self->selection.min_duration_ns ||
		       (call->flags | flags) & (XR_CALL_RESUMED | XR_CALL_SUSPENDED);
	bool kept =
		level <= stack->entered || (is_long && stack->now_ns >= self->selection.from_ns);

	stack->switched_off -= !!(call->flags & XR_CALL_SWITCHED_OFF);
	if (kept && !(call->flags & XR_CALL_HIDDEN)) {
		xr_stack_report_entries(self);
		call->flags |= stack->now_ns > self->selection.to_ns ? XR_CALL_CLIPPED : flags;
		if ((call->flags & (XR_CALL_PARTIAL | XR_CALL_NO_ENTRY)) ==
		    (XR_CALL_RESUMED | XR_CALL_REOPENED))
			call->flags |= XR_CALL_COMPLETED;
		call->hidden_ns = self->narrowed ? call->self_ns - selected_ns : 0;
		call->self_ns = duration_ns - call->self_ns;
		selected_ns = duration_ns;
		self->counts->unfinished_calls += !!(call->flags & XR_CALL_UNFINISHED);
		self->visitor.exit(self->data, self->thread, call);
	}
	parent->self_ns += duration_ns;
	parent->hidden_ns += self->narrowed ? selected_ns : 0;
	self->open_calls[call->function_index]--;
	if (call->flags & XR_CALL_VALUES)
		xr_values_unref(call->values);
	stack->top = parent;
	stack->entered = MIN(stack->entered, level - 1);
}

void xr_stack_pop_all(struct xr_call_pass *self, uint32_t flags)
{
	while (self->stack->top > self->stack->frames)
		xr_stack_pop(self, flags);
}

static bool lists_id(GBytes *list, uint32_t id)
{
	size_t size_bytes;
	const uint32_t *ids = g_bytes_get_data(list, &size_bytes);
	size_t low = 0, high = size_bytes / sizeof(*ids);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ids[middle] == id)
			return true;
		if (ids[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

/* Since when a call that returns now, with no entry and nothing open, is known to have been
 * running. During a switch, a function's exit sleds are live while its entry sled is not. So a call
 * that returns then may have begun a moment ago. */
static uint64_t known_start_ns(const struct xr_call_pass *self, uint32_t id)
{
	const struct xr_stack *stack = self->stack;
	const struct xr_process *process = self->thread->process;
	uint64_t start_ns = stack->since_ns;

	/* The function may have been off until a switch other than the first. */
	for (unsigned i = stack->next_patch; i-- > 1;) {
		const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, i);

		if (patch->action == XR_PATCH_ON) {
			start_ns =
				CLAMP(xr_process_ns(process, patch->tsc), start_ns, stack->now_ns);
			break;
		}
	}
	for (unsigned i = stack->next_patch; i < process->patches->len; i++) {
		const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, i);

		if (xr_process_ns(process, patch->tsc) >
		    stack->now_ns + SWITCH_NS + SWITCH_NS_PER_FUNCTION * patch->functions)
			break;
		if (patch->action == XR_PATCH_ON || lists_id(patch->ids, id))
			return stack->now_ns;
	}
	return start_ns;
}

static void report_stray_exit(struct xr_call_pass *self, struct xr_function *function, uint32_t id,
			      uint32_t flags)
{
	struct xr_stack *stack = self->stack;

	if (stack->top == stack->last)
		grow(self);

	uint64_t start_ns = stack->top == stack->frames ? known_start_ns(self, id) : stack->now_ns;
	struct xr_call call = {
		function, xr_in_window(self, start_ns),	     stack->now_ns,
		.id = id, .flags = flags | XR_CALL_REOPENED, .function_index = function->index
	};

	xr_stack_select(self, &call, stack->top, stack->now_ns);
	if ((call.flags & XR_CALL_HIDDEN) || stack->now_ns < self->selection.from_ns)
		return;
	self->counts->calls_without_entry++;
	if (!self->visitor.stray_exit ||
	    xr_call_duration_ns(&call) < self->selection.min_duration_ns)
		return;
	xr_stack_report_entries(self);
	stack->top[1] = call; /* where xr_call_parent() works */
	self->visitor.stray_exit(self->data, self->thread, stack->top + 1);
}

void xr_stack_exit(struct xr_call_pass *self, uint32_t id, uint32_t flags)
{
	struct xr_function *function = xr_stack_function(self, id);

	if (!self->open_calls[function->index]) {
		report_stray_exit(self, function, id, flags);
		return;
	}
	while (self->stack->top->function != function)
		xr_stack_pop(self, XR_CALL_UNWOUND);
	xr_stack_pop(self, flags);
}

uint64_t xr_stack_next_patch_tsc(const struct xr_call_pass *self)
{
	const GArray *patches = self->thread->process->patches;

	return self->stack->next_patch < patches->len
		       ? g_array_index(patches, struct xr_patch, self->stack->next_patch).tsc
		       : UINT64_MAX;
}

/* Marks the open calls whose functions this patch switched off. */
static void apply_patch(struct xr_call_pass *self, unsigned index)
{
	struct xr_stack *stack = self->stack;
	const struct xr_process *process = self->thread->process;
	const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, index);
	uint64_t patch_ns = xr_in_window(self, xr_process_ns(process, patch->tsc));

	for (struct xr_call *call = stack->top; call > stack->frames; call--)
		if (!(call->flags & XR_CALL_SWITCHED_OFF) && xr_call_entered_ns(call) <= patch_ns &&
		    patch->action != XR_PATCH_ON && lists_id(patch->ids, call->id)) {
			call->flags |= XR_CALL_SWITCHED_OFF;
			stack->switched_off++;
		}
}

void xr_stack_pass_patches(struct xr_call_pass *self, uint64_t tsc)
{
	while (tsc > xr_stack_next_patch_tsc(self))
		apply_patch(self, self->stack->next_patch++);
}

struct xr_suspended_stack *xr_stack_suspend(struct xr_call_pass *self, size_t depth, uint32_t flags)
{
	struct xr_suspended_stack *saved = g_malloc(sizeof(*saved) + depth * sizeof(*saved->calls));

	*saved = (struct xr_suspended_stack){ 0, self->thread, self->stack->next_patch, depth };
	while (depth--) {
		struct xr_call *call = self->stack->top;

		if (!(call->flags & XR_CALL_RESUMED)) {
			call->serial = ++self->serial;
			call->entered_ns = call->start_ns;
			call->suspended_ns = 0;
		}
		xr_values_ref(xr_call_values(call));
		xr_stack_pop(self, XR_CALL_SUSPENDED | flags);
		saved->calls[depth] = *call;
	}
	return saved;
}

void xr_suspended_stack_free(void *pointer)
{
	struct xr_suspended_stack *saved = pointer;

	for (size_t i = 0; i < saved->depth; i++)
		xr_values_unref(xr_call_values(&saved->calls[i]));
	g_free(saved);
}

void xr_stack_resume(struct xr_call_pass *self, struct xr_suspended_stack *saved, uint32_t flags)
{
	struct xr_stack *stack = self->stack;
	uint64_t now_ns = xr_in_window(self, stack->now_ns);

	for (const struct xr_call *old = saved->calls; old < saved->calls + saved->depth; old++) {
		push_call(self, (struct xr_call){
					old->function, .argument = old->argument,
					.second_argument = old->second_argument, .id = old->id,
					.flags = (old->flags & (XR_CALL_ARGUMENT | XR_CALL_VALUES |
								XR_CALL_NO_ENTRY)) |
						 XR_CALL_RESUMED | XR_CALL_REOPENED | flags,
					.values = old->values, .serial = old->serial,
					.entered_ns = MIN(old->entered_ns, now_ns),
					.suspended_ns = now_ns - MIN(old->end_ns, now_ns) });
	}

	struct xr_call *innermost =
		stack->top->flags & XR_CALL_HIDDEN ? xr_call_parent(stack->top) : stack->top;

	if (innermost && innermost->function)
		innermost->flags |= XR_CALL_YIELDED;
	for (unsigned i = saved->next_patch; i < stack->next_patch; i++)
		apply_patch(self, i);
	if (!self->narrowed)
		xr_stack_report_entries(self);
	g_free(saved);
}

/* In a log that does not say when calls are unwound, they can pile up for ever. */
static void drop_oldest_calls(struct xr_call_pass *self)
{
	const struct xr_thread *thread = self->thread;
	struct xr_suspended_stack *newer = xr_stack_suspend(self, XR_MAX_STACK_DEPTH / 2, 0);

	xr_stack_pop_all(self, XR_CALL_UNWOUND | XR_CALL_UNCERTAIN);
	xr_stack_resume(self, newer, 0);
	if (self->role == XR_PASS_HELPER) {
		self->has_failed = true;
		return;
	}
	xr_trace_warn(
		thread->process->trace,
		g_strdup_printf("%s: thread %u had more than %s calls open, so the oldest were "
				"dropped. If an exception or longjmp left them, this log does not "
				"say when, and their times are too long",
				thread->process->program, thread->tid,
				xr_format_count(XR_MAX_STACK_DEPTH).text));
}
