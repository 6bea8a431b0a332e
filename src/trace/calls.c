#include "trace/calls.h"

#include "trace/events.h"
#include "util/text.h"

#include <stdlib.h>

/* Flags of our own, above the public ones. */
enum {
	HIDDEN = 1 << 24,	/* not selected */
	UNDER = 1 << 25,	/* in a call of selection.under */
	SWITCHED_OFF = 1 << 26, /* its function was switched off */
	NO_ENTRY = 1 << 27,	/* its first slice was XR_CALL_REOPENED */
};

enum {
	FIRST_FRAMES = 16,
	LONG_SILENCE_NS = 10000, /* a traced function starts sooner after a tail call */
};

/* While a call is open, its self_ns sums its callees, and its hidden_ns the selected calls nearest
 * below it. */
struct xr_stack {
	struct xr_call *frames; /* [0] stands for the thread: it has no function, and depth -1 */
	struct xr_call *top;
	struct xr_call *last;
	size_t entered; /* frames up to here have had their `enter`, if they are selected */
	uint64_t now_ns;
	uint64_t since_ns; /* the first event after the last gap */
	bool running;	   /* there has been such an event */
	unsigned next_patch;
	unsigned switched_off;
	GArray *reopened;		 /* ids that wait for the time of the next event */
	struct xr_function *tail_caller; /* if the last event was its tail call */
};

/* The calls of a stack that no thread is running on, outermost first. */
struct suspended_stack {
	uint64_t number; /* from the note */
	struct xr_thread *thread;
	unsigned next_patch;
	size_t depth;
	struct xr_call calls[];
};

struct rebuild {
	struct xr_call_visitor visitor;
	void *data;
	struct xr_selection selection;
	bool narrowed;
	struct xr_thread *thread;
	struct xr_stack *stack; /* whose frames each function's open_calls counts */
	GHashTable *suspended;	/* the process's struct suspended_stack, by xr_suspension_slot() */
	size_t suspended_calls;
	uint64_t serial;
};

static void count_open_calls(const struct xr_stack *stack, int step)
{
	for (const struct xr_call *call = stack->top; call > stack->frames; call--)
		call->function->open_calls += (uint32_t)step;
}

static void switch_thread(struct rebuild *self, struct xr_thread *thread)
{
	if (self->thread == thread)
		return;
	if (self->stack)
		count_open_calls(self->stack, -1);
	if (!thread->stack) {
		struct xr_stack *stack = g_new0(struct xr_stack, 1);

		stack->top = stack->frames = g_new0(struct xr_call, FIRST_FRAMES);
		stack->last = stack->frames + FIRST_FRAMES - 1;
		stack->frames->depth = UINT32_MAX;
		thread->stack = stack;
	}
	self->thread = thread;
	self->stack = thread->stack;
	count_open_calls(self->stack, 1);
}

static void free_stack(struct xr_thread *thread)
{
	if (!thread->stack)
		return;
	g_clear_pointer(&thread->stack->reopened, g_array_unref);
	g_free(thread->stack->frames);
	g_clear_pointer(&thread->stack, g_free);
}

static void drop_oldest_calls(struct rebuild *self);

/* Makes room for one more open call. */
static void grow(struct rebuild *self)
{
	struct xr_stack *stack = self->stack;
	size_t depth = (size_t)(stack->top - stack->frames);
	size_t room = MIN(2 * depth, XR_MAX_STACK_DEPTH);

	if (depth == room) {
		drop_oldest_calls(self);
		return;
	}
	stack->frames = g_renew(struct xr_call, stack->frames, room + 1);
	stack->top = stack->frames + depth;
	stack->last = stack->frames + room;
}

static uint64_t in_window(const struct rebuild *self, uint64_t time_ns)
{
	return CLAMP(time_ns, self->selection.from_ns, self->selection.to_ns);
}

/* Calls the visitor's `enter` for the open calls that have not had it. Whether a call is selected
 * may depend on how it ends, so its `enter` waits until that is known. */
static void report_entries(struct rebuild *self)
{
	struct xr_stack *stack = self->stack;

	while (stack->frames + stack->entered < stack->top) {
		struct xr_call *call = &stack->frames[++stack->entered];

		if (!(call->flags & HIDDEN) && self->visitor.enter)
			self->visitor.enter(self->data, self->thread, call);
	}
}

/* Fills in all but the times of a call that starts inside `parent`. */
static void place(const struct rebuild *self, struct xr_call *call, const struct xr_call *parent,
		  uint64_t time_ns)
{
	const struct xr_function *function = call->function;
	bool parent_shown = !(parent->flags & HIDDEN);

	call->depth = parent->depth + parent_shown;
	call->to_parent = parent_shown ? 1 : parent->to_parent + 1;
	if ((parent->flags & UNDER) || (function->matches & XR_MATCH_UNDER))
		call->flags |= UNDER;
	if (!(call->flags & UNDER) || !(function->matches & XR_MATCH_SHOWN) ||
	    call->depth >= self->selection.max_depth || time_ns > self->selection.to_ns)
		call->flags |= HIDDEN;
}

/* Under selection.under, the function's outer calls may all be hidden. */
static bool is_selected_recursion(const struct xr_call *call)
{
	for (const struct xr_call *outer = call - 1; outer->flags & UNDER; outer--)
		if (outer->function == call->function)
			return true;
	return false;
}

/* Opens a call now. The caller has filled in its function, id and flags, and what those imply. */
static void push_call(struct rebuild *self, struct xr_call call)
{
	struct xr_stack *stack = self->stack;

	if (stack->top == stack->last)
		grow(self);
	call.start_ns = in_window(self, stack->now_ns);
	place(self, &call, stack->top, stack->now_ns);
	if (stack->now_ns < self->selection.from_ns)
		call.flags |= XR_CALL_REOPENED | NO_ENTRY;
	else if ((call.flags & (XR_CALL_REOPENED | XR_CALL_RESUMED | HIDDEN)) == XR_CALL_REOPENED)
		self->thread->process->counts.calls_without_entry++;
	*++stack->top = call;
	if (call.function->open_calls++ && !(call.flags & HIDDEN) &&
	    (!xr_selection_has(self->selection.under) || is_selected_recursion(stack->top)))
		stack->top->flags |= XR_CALL_RECURSIVE;
}

/* `entry` is NULL unless it has arguments. */
static void push(struct rebuild *self, uint32_t id, uint32_t flags, const struct xr_event *entry)
{
	size_t arguments = entry ? entry->size_bytes / sizeof(uint64_t) : 0;

	push_call(self,
		  (struct xr_call){
			  xr_process_function(self->thread->process, id),
			  .argument = arguments ? xr_load_u64(entry->data) : 0,
			  .second_argument =
				  arguments > 1 ? xr_load_u64(entry->data + sizeof(uint64_t)) : 0,
			  .id = id, .flags = flags | (flags & XR_CALL_REOPENED ? NO_ENTRY : 0) });
	if (!self->narrowed)
		report_entries(self);
}

static void pop(struct rebuild *self, uint32_t flags)
{
	struct xr_stack *stack = self->stack;
	struct xr_call *call = stack->top, *parent = call - 1;
	size_t level = (size_t)(call - stack->frames);

	call->end_ns = in_window(self, stack->now_ns);

	uint64_t duration_ns = xr_call_duration_ns(call), selected_ns = call->hidden_ns;
	/* One slice does not tell how long its call is. */
	bool is_long = duration_ns >= self->selection.min_duration_ns ||
		       (call->flags | flags) & (XR_CALL_RESUMED | XR_CALL_SUSPENDED);
	bool kept =
		level <= stack->entered || (is_long && stack->now_ns >= self->selection.from_ns);

	stack->switched_off -= !!(call->flags & SWITCHED_OFF);
	if (kept && !(call->flags & HIDDEN)) {
		report_entries(self);
		call->flags |= stack->now_ns > self->selection.to_ns ? XR_CALL_CLIPPED : flags;
		if ((call->flags & (XR_CALL_PARTIAL | NO_ENTRY)) ==
		    (XR_CALL_RESUMED | XR_CALL_REOPENED))
			call->flags |= XR_CALL_COMPLETED;
		call->hidden_ns = self->narrowed ? call->self_ns - selected_ns : 0;
		call->self_ns = duration_ns - call->self_ns;
		selected_ns = duration_ns;
		self->thread->process->counts.unfinished_calls +=
			!!(call->flags & XR_CALL_UNFINISHED);
		self->visitor.exit(self->data, self->thread, call);
	}
	parent->self_ns += duration_ns;
	parent->hidden_ns += self->narrowed ? selected_ns : 0;
	call->function->open_calls--;
	stack->top = parent;
	stack->entered = MIN(stack->entered, level - 1);
}

static void pop_all(struct rebuild *self, uint32_t flags)
{
	while (self->stack->top > self->stack->frames)
		pop(self, flags);
}

static void take_stray_exit(struct rebuild *self, struct xr_function *function, uint32_t id,
			    uint32_t flags)
{
	struct xr_stack *stack = self->stack;

	if (stack->top == stack->last)
		grow(self);

	uint64_t start_ns = stack->top == stack->frames ? stack->since_ns : stack->now_ns;
	struct xr_call call = { function, in_window(self, start_ns), stack->now_ns, .id = id,
				.flags = flags | XR_CALL_REOPENED };

	place(self, &call, stack->top, stack->now_ns);
	if ((call.flags & HIDDEN) || stack->now_ns < self->selection.from_ns)
		return;
	self->thread->process->counts.calls_without_entry++;
	if (!self->visitor.stray_exit ||
	    xr_call_duration_ns(&call) < self->selection.min_duration_ns)
		return;
	report_entries(self);
	stack->top[1] = call; /* where xr_call_parent() works */
	self->visitor.stray_exit(self->data, self->thread, stack->top + 1);
}

static void take_exit(struct rebuild *self, uint32_t id, uint32_t flags)
{
	struct xr_function *function = xr_process_function(self->thread->process, id);

	if (!function->open_calls) {
		take_stray_exit(self, function, id, flags);
		return;
	}
	while (self->stack->top->function != function)
		pop(self, XR_CALL_UNWOUND);
	pop(self, flags);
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

static uint64_t next_patch_tsc(const struct rebuild *self)
{
	const GArray *patches = self->thread->process->patches;

	return self->stack->next_patch < patches->len
		       ? g_array_index(patches, struct xr_patch, self->stack->next_patch).tsc
		       : UINT64_MAX;
}

/* Marks the open calls whose functions this patch switched off. */
static void apply_patch(struct rebuild *self, unsigned index)
{
	struct xr_stack *stack = self->stack;
	const struct xr_process *process = self->thread->process;
	const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, index);
	uint64_t patch_ns = in_window(self, xr_process_ns(process, patch->tsc));

	for (struct xr_call *call = stack->top; call > stack->frames; call--)
		if (!(call->flags & SWITCHED_OFF) && xr_call_entered_ns(call) <= patch_ns &&
		    patch->action != XR_PATCH_ON && lists_id(patch->ids, call->id)) {
			call->flags |= SWITCHED_OFF;
			stack->switched_off++;
		}
}

static void pass_patches(struct rebuild *self, uint64_t tsc)
{
	while (tsc > next_patch_tsc(self))
		apply_patch(self, self->stack->next_patch++);
}

/* Ends the present slices of the innermost `depth` calls, and returns those calls. */
static struct suspended_stack *suspend(struct rebuild *self, size_t depth, uint32_t flags)
{
	struct suspended_stack *saved = g_malloc(sizeof(*saved) + depth * sizeof(*saved->calls));

	*saved = (struct suspended_stack){ 0, self->thread, self->stack->next_patch, depth };
	while (depth--) {
		struct xr_call *call = self->stack->top;

		if (!(call->flags & XR_CALL_RESUMED)) {
			call->serial = ++self->serial;
			call->entered_ns = call->start_ns;
			call->suspended_ns = 0;
		}
		pop(self, XR_CALL_SUSPENDED | flags);
		saved->calls[depth] = *call;
	}
	return saved;
}

/* Starts new slices of the calls, and frees `saved`. */
static void resume(struct rebuild *self, struct suspended_stack *saved, uint32_t flags)
{
	struct xr_stack *stack = self->stack;
	uint64_t now_ns = in_window(self, stack->now_ns);

	for (const struct xr_call *old = saved->calls; old < saved->calls + saved->depth; old++) {
		push_call(self,
			  (struct xr_call){ old->function, .argument = old->argument,
					    .second_argument = old->second_argument, .id = old->id,
					    .flags = (old->flags & (XR_CALL_ARGUMENT | NO_ENTRY)) |
						     XR_CALL_RESUMED | XR_CALL_REOPENED | flags,
					    .serial = old->serial,
					    .entered_ns = MIN(old->entered_ns, now_ns),
					    .suspended_ns = now_ns - MIN(old->end_ns, now_ns) });
	}

	struct xr_call *innermost =
		stack->top->flags & HIDDEN ? xr_call_parent(stack->top) : stack->top;

	if (innermost && innermost->function)
		innermost->flags |= XR_CALL_YIELDED;
	for (unsigned i = saved->next_patch; i < stack->next_patch; i++)
		apply_patch(self, i);
	if (!self->narrowed)
		report_entries(self);
	g_free(saved);
}

/* Gives calls that will never go on an empty last slice. The thread has no open call. */
static void abandon(struct rebuild *self, struct suspended_stack *saved)
{
	resume(self, saved, XR_CALL_ABANDONED);
	pop_all(self, XR_CALL_ABANDONED);
}

/* In a log that does not say when calls are unwound, they can pile up for ever. */
static void drop_oldest_calls(struct rebuild *self)
{
	const struct xr_thread *thread = self->thread;
	struct suspended_stack *newer = suspend(self, XR_MAX_STACK_DEPTH / 2, 0);

	pop_all(self, XR_CALL_UNWOUND | XR_CALL_UNCERTAIN);
	resume(self, newer, 0);
	xr_trace_warn(
		thread->process->trace,
		g_strdup_printf("%s: thread %u had more than %s calls open, so the oldest were "
				"dropped. If an exception or longjmp left them, this log does not "
				"say when, and their times are too long",
				thread->process->program, thread->tid,
				xr_format_count(XR_MAX_STACK_DEPTH).text));
}

static void push_reopened(struct rebuild *self)
{
	g_autoptr(GArray) ids = g_steal_pointer(&self->stack->reopened);

	for (unsigned i = 0; i < ids->len; i++)
		push(self, g_array_index(ids, uint32_t, i), XR_CALL_REOPENED, NULL);
}

static void end_silence(struct rebuild *self, uint64_t time_ns)
{
	struct xr_stack *stack = self->stack;
	struct xr_function *function = g_steal_pointer(&stack->tail_caller);
	uint64_t start_ns = in_window(self, stack->now_ns), end_ns = in_window(self, time_ns);

	if (end_ns < start_ns || end_ns - start_ns < LONG_SILENCE_NS)
		return;
	function->after_tail_ns += end_ns - start_ns;
	if (self->visitor.after_tail)
		self->visitor.after_tail(self->data, self->thread, function, end_ns - start_ns);
}

/* Brings the thread to the time of `event`. */
static void advance(struct rebuild *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	bool is_exit = event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT;
	uint64_t time_ns = xr_process_ns(self->thread->process, event->tsc);

	pass_patches(self, event->tsc);
	if (stack->tail_caller)
		end_silence(self, time_ns);
	while ((stack->top->flags & SWITCHED_OFF) && !(is_exit && event->id == stack->top->id))
		pop(self, XR_CALL_UNPATCHED);
	/* Damage may have thrown the time forward, which must not flatten every later call. */
	if (!stack->running)
		stack->since_ns = stack->now_ns = time_ns;
	stack->now_ns = MAX(stack->now_ns, time_ns);
	stack->running = true;
	if (stack->reopened)
		push_reopened(self);
}

static void take_function(struct rebuild *self, const struct xr_event *event)
{
	advance(self, event);
	if (event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT)
		take_exit(self, event->id, event->kind == XR_EV_TAIL_EXIT ? XR_CALL_TAIL : 0);
	else if (event->size_bytes)
		push(self, event->id, XR_CALL_ARGUMENT, event);
	else
		push(self, event->id, 0, NULL);
	if (event->kind == XR_EV_TAIL_EXIT)
		self->stack->tail_caller = xr_process_function(self->thread->process, event->id);
}

/* The innermost call gets the event's uncertain time, which lies just before or after now. Returns
 * the flag for calls that end now. */
static uint32_t count_uncertainty(struct rebuild *self, const struct xr_event *event,
				  bool is_before)
{
	struct xr_process *process = self->thread->process;
	const struct xr_call *call = self->stack->top;
	uint64_t ticks = MIN(event->uncertain_ticks, event->tsc);
	uint64_t start_tsc = is_before ? event->tsc - ticks : event->tsc;
	uint64_t start_ns = MAX(in_window(self, xr_process_ns(process, start_tsc)), call->start_ns);
	uint64_t end_ns = in_window(self, xr_process_ns(process, start_tsc + ticks));

	if (call->function && !(call->flags & HIDDEN) && end_ns > start_ns) {
		call->function->uncertain_ns += end_ns - start_ns;
		process->counts.uncertain_ns += end_ns - start_ns;
	}
	return event->uncertain_ticks ? XR_CALL_UNCERTAIN : 0;
}

static void take_unwinding(struct rebuild *self, const struct xr_event *event)
{
	advance(self, event);

	const struct xr_function *function = xr_process_function(self->thread->process, event->id);

	if (!function->open_calls)
		return;

	uint32_t flags = XR_CALL_UNWOUND | count_uncertainty(self, event, true);

	for (uint64_t left = event->count; left && function->open_calls;) {
		left -= self->stack->top->id == event->id;
		pop(self, flags);
	}
}

/* Takes the stack in that number's slot out of the table. Returns NULL if there is none. */
static struct suspended_stack *take_suspended(struct rebuild *self, uint64_t number)
{
	struct suspended_stack *saved = NULL;

	g_hash_table_steal_extended(self->suspended, GUINT_TO_POINTER(xr_suspension_slot(number)),
				    NULL, (void **)&saved);
	self->suspended_calls -= saved ? saved->depth : 0;
	return saved;
}

static void put_suspended(struct rebuild *self, struct suspended_stack *saved)
{
	struct suspended_stack *old = take_suspended(self, saved->number);

	if (old)
		abandon(self, old);
	/* The collector keeps to half of this. The rest is for stacks that it has given up. */
	if (self->suspended_calls + saved->depth > 2 * (size_t)XR_MAX_STACK_DEPTH) {
		abandon(self, saved);
		return;
	}
	self->suspended_calls += saved->depth;
	g_hash_table_insert(self->suspended, GUINT_TO_POINTER(xr_suspension_slot(saved->number)),
			    saved);
}

/* If we did not see the calls being suspended, the note lists them. */
static void resume_noted(struct rebuild *self, const struct xr_note *note)
{
	uint64_t number = xr_note_number(note, XR_SWITCH_RESUMED);
	struct suspended_stack *saved = number ? take_suspended(self, number) : NULL;

	if (saved && saved->number == number) {
		resume(self, saved, 0);
		return;
	}
	if (saved)
		abandon(self, saved);
	for (size_t at = 0; at + sizeof(uint32_t) <= note->tail_bytes; at += sizeof(uint32_t))
		push(self, xr_load_u32((const uint8_t *)note->tail + at) & XR_FDR_MAX_ID,
		     XR_CALL_REOPENED, NULL);
}

static void take_switch(struct rebuild *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	struct xr_note note;

	xr_note_parse(event->data, event->size_bytes, &note);
	advance(self, event);

	uint64_t number = xr_note_number(&note, XR_SWITCH_SUSPENDED);
	size_t depth = (size_t)(stack->top - stack->frames);

	if (depth && number) {
		struct suspended_stack *saved =
			suspend(self, depth, count_uncertainty(self, event, true));

		saved->number = number;
		put_suspended(self, saved);
	}
	/* What is left was opened under an earlier collector, and this one cannot follow it. */
	pop_all(self, XR_CALL_GAP);
	resume_noted(self, &note);
	if (!number)
		count_uncertainty(self, event, false);
	self->thread->process->counts.unrecorded_switches += event->uncertain_ticks != 0;
	self->thread->process->counts.guessed_stacks +=
		xr_note_number(&note, XR_SWITCH_IS_GUESS) != 0;
}

/* The common case, with everything selected and nothing pending: take_function() for as many of the
 * run's events as are entries of recent functions, or exits of the top call. Time is a 32.32 fixed
 * point offset from `whole_ns`, which gives exactly what xr_process_ns() does. */
static inline __attribute__((always_inline)) void
take_run_quickly(struct rebuild *self, struct xr_event *run, bool has_enter)
{
	struct xr_stack *stack = self->stack;
	struct xr_process *process = self->thread->process;
	struct xr_trace *trace = process->trace;
	const uint64_t process_key = xr_recent_key(process, 0);
	const uint8_t *at = run->data, *end = at + run->count * XR_FDR_FUNCTION_BYTES;
	const uint64_t scale = process->scale, whole_ns = stack->now_ns;
	const uint64_t first_offset = (uint32_t)((run->tsc - process->base_tsc) * scale);
	uint64_t offset = first_offset;
	struct xr_call *top = stack->top;

	for (; at < end; at += XR_FDR_FUNCTION_BYTES) {
		uint32_t word = xr_load_u32(at), id = xr_fdr_word_id(word);
		uint64_t next_offset = offset + xr_load_u32(at + 4) * scale;
		uint64_t time_ns = whole_ns + (next_offset >> 32);

		/* It may follow a tail call. */
		if (G_UNLIKELY(next_offset - offset >= (uint64_t)(LONG_SILENCE_NS - 1) << 32))
			break;
		if (xr_fdr_word_kind(word) == XR_FDR_ENTER) {
			const struct xr_recent_id *recent = xr_recent_slot(trace, id);

			if (G_UNLIKELY(top == stack->last || recent->key != (process_key | id)))
				break;

			struct xr_function *function = recent->function;

			top++;
			top->function = function;
			top->start_ns = time_ns;
			top->self_ns = top->hidden_ns = top->user = 0;
			top->id = id;
			top->flags = function->open_calls++ ? XR_CALL_RECURSIVE | UNDER : UNDER;
			top->depth = top[-1].depth + 1;
			top->to_parent = 1;
			offset = next_offset;
			if (has_enter)
				self->visitor.enter(self->data, self->thread, top);
		} else {
			if (G_UNLIKELY(top->id != id || !top->function ||
				       top->flags & XR_CALL_RESUMED))
				break;

			uint64_t duration_ns = time_ns - top->start_ns;

			top->end_ns = time_ns;
			top->self_ns = duration_ns - top->self_ns;
			top->flags |= xr_fdr_word_kind(word) == XR_FDR_TAIL_EXIT ? XR_CALL_TAIL : 0;
			top->function->open_calls--;
			top[-1].self_ns += duration_ns;
			offset = next_offset;
			self->visitor.exit(self->data, self->thread, top--);
		}
	}
	if (at > run->data)
		stack->tail_caller = xr_fdr_word_kind(xr_load_u32(at - XR_FDR_FUNCTION_BYTES)) ==
						     XR_FDR_TAIL_EXIT
					     ? top[1].function
					     : NULL;
	run->count = (size_t)(end - at) / XR_FDR_FUNCTION_BYTES;
	run->data = at;
	run->tsc += (offset - first_offset) / scale;
	stack->top = top;
	stack->entered = (size_t)(top - stack->frames);
	stack->now_ns = whole_ns + (offset >> 32);
}

static bool allows_quick_run(const struct rebuild *self, const struct xr_event *run)
{
	const struct xr_process *process = self->thread->process;

	return !self->narrowed && !self->stack->switched_off && run->tsc >= process->base_tsc &&
	       run->tsc <= run->end_tsc && run->end_tsc <= next_patch_tsc(self) &&
	       (unsigned __int128)(run->end_tsc - run->tsc) * process->scale <= INT64_MAX &&
	       self->stack->now_ns <= UINT64_MAX - UINT32_MAX &&
	       xr_process_ns(process, run->tsc) == self->stack->now_ns;
}

static void take_run(struct rebuild *self, struct xr_event run)
{
	while (run.count) {
		xr_run_next(&run);
		run.count--;
		take_function(self, &run);
		if (!allows_quick_run(self, &run))
			continue;
		if (self->visitor.enter)
			take_run_quickly(self, &run, true);
		else
			take_run_quickly(self, &run, false);
	}
}

static void take_marker(struct rebuild *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	struct xr_marker marker = { .event = event, .previous_ns = stack->now_ns };
	bool belongs_to_call = event->kind == XR_EV_CUSTOM || event->kind == XR_EV_TYPED ||
			       event->kind == XR_EV_ANNOTATION;

	if (event->kind == XR_EV_GAP) {
		marker.time_ns = xr_process_ns(self->thread->process, event->tsc);
		marker.time_ns = MAX(marker.time_ns, stack->now_ns);
		if (!self->thread->events)
			marker.previous_ns = marker.time_ns;
		pop_all(self, XR_CALL_GAP);
		g_clear_pointer(&stack->reopened, g_array_unref);
		stack->running = false;
		stack->tail_caller = NULL;
	} else {
		advance(self, event);
		marker.time_ns = stack->now_ns;
	}
	for (struct xr_call *call = stack->top;
	     event->kind == XR_EV_CLOCK_JUMP && call > stack->frames; call--)
		call->flags |= XR_CALL_CLOCK_JUMP;
	if (!self->visitor.marker || marker.time_ns < self->selection.from_ns ||
	    (event->kind == XR_EV_GAP ? marker.previous_ns : marker.time_ns) >
		    self->selection.to_ns ||
	    (belongs_to_call && xr_selection_has(self->selection.under) &&
	     !(stack->top->flags & UNDER)))
		return;
	report_entries(self);
	if (stack->top->function)
		marker.call = stack->top->flags & HIDDEN ? xr_call_parent(stack->top) : stack->top;
	self->visitor.marker(self->data, self->thread, &marker);
}

static void take_reopened(struct rebuild *self, uint32_t id)
{
	struct xr_stack *stack = self->stack;

	if (!stack->reopened)
		stack->reopened = g_array_new(FALSE, FALSE, sizeof(id));
	if (id) {
		g_array_append_val(stack->reopened, id);
	} else {
		pop_all(self, XR_CALL_UNPATCHED);
		g_array_set_size(stack->reopened, 0);
	}
	if (stack->reopened->len > 2 * XR_MAX_STACK_DEPTH)
		g_array_remove_range(stack->reopened, 0, XR_MAX_STACK_DEPTH / 2);
}

static bool take_event(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct rebuild *self = data;

	switch_thread(self, thread);
	if (event->kind == XR_EV_RUN)
		take_run(self, *event);
	else if (event->kind <= XR_EV_ENTER_ARG)
		take_function(self, event);
	else if (event->kind == XR_EV_REOPEN)
		take_reopened(self, event->id);
	else if (event->kind == XR_EV_UNWIND)
		take_unwinding(self, event);
	else if (event->kind == XR_EV_SWITCH)
		take_switch(self, event);
	else
		take_marker(self, event);
	return !(self->visitor.stop && *self->visitor.stop);
}

static int by_number(const void *left, const void *right)
{
	const struct suspended_stack *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->number > b->number) - (a->number < b->number);
}

/* Abandons the stacks that this thread was the last to run on, oldest first. */
static void abandon_suspended(struct rebuild *self)
{
	g_autoptr(GPtrArray) stacks = g_ptr_array_new();
	struct suspended_stack *saved;
	GHashTableIter all;

	g_hash_table_iter_init(&all, self->suspended);
	while (g_hash_table_iter_next(&all, NULL, (void **)&saved))
		if (saved->thread == self->thread)
			g_ptr_array_add(stacks, saved);
	g_ptr_array_sort(stacks, by_number);
	for (unsigned i = 0; i < stacks->len; i++)
		abandon(self,
			take_suspended(self, ((struct suspended_stack *)stacks->pdata[i])->number));
}

static void end_thread(void *data, struct xr_thread *thread)
{
	struct rebuild *self = data;

	if (!thread->stack)
		return;
	switch_thread(self, thread);
	/* A thread that slept through the whole trace still has the stack that was found. */
	if (self->stack->reopened) {
		self->stack->now_ns = MAX(self->stack->now_ns, thread->process->last_ns);
		push_reopened(self);
	}
	pass_patches(self, UINT64_MAX);
	while (self->stack->top > self->stack->frames)
		pop(self,
		    self->stack->top->flags & SWITCHED_OFF ? XR_CALL_UNPATCHED : XR_CALL_OPEN);
	abandon_suspended(self);
	if (self->visitor.thread_end)
		self->visitor.thread_end(self->data, thread);
	free_stack(thread);
	self->thread = NULL;
	self->stack = NULL;
}

static void ignore_call(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			struct xr_call *call G_GNUC_UNUSED)
{
}

bool xr_calls_read(struct xr_trace *trace, const struct xr_call_visitor *visitor, void *data,
		   GError **error)
{
	static const struct xr_event_visitor events = { take_event, end_thread };
	struct rebuild self = { *visitor, data, trace->options.selection,
				.narrowed = xr_selection_narrows_calls(&trace->options.selection) };

	if (!self.visitor.exit)
		self.visitor.exit = ignore_call;
	if (!self.selection.to_ns)
		self.selection.to_ns = UINT64_MAX;
	if (!self.selection.max_depth)
		self.selection.max_depth = UINT64_MAX;
	for (unsigned i = 0; i < trace->functions->len; i++) {
		struct xr_function *function = trace->functions->pdata[i];

		function->matches = xr_selection_match_function(&self.selection, function);
		function->open_calls = 0;
		function->uncertain_ns = function->after_tail_ns = 0;
	}

	self.suspended = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	bool good = xr_events_read(trace, &events, &self, error);

	for (unsigned i = 0; i < trace->threads->len; i++)
		free_stack(trace->threads->pdata[i]);
	g_hash_table_unref(self.suspended);
	return good;
}
