#include "trace/calls.h"

#include "trace/chunks.h"
#include "trace/durations.h"
#include "trace/events.h"
#include "trace/sharing.h"
#include "trace/suspended.h"

static void push_reopened(struct xr_call_pass *self)
{
	g_autoptr(GArray) ids = g_steal_pointer(&self->stack->reopened);

	for (unsigned i = 0; i < ids->len; i++)
		xr_stack_push(self, g_array_index(ids, uint32_t, i), XR_CALL_REOPENED, NULL);
}

static void begin_silence(struct xr_call_pass *self, const struct xr_event *tail_exit)
{
	self->stack->tail_caller = xr_stack_function(self, tail_exit->id);
	self->stack->tail_tsc = tail_exit->tsc;
}

static void end_silence(struct xr_call_pass *self, uint64_t tsc, uint64_t time_ns)
{
	struct xr_stack *stack = self->stack;
	struct xr_function *function = g_steal_pointer(&stack->tail_caller);
	uint64_t start_ns = xr_in_window(self, stack->now_ns), end_ns = xr_in_window(self, time_ns);
	unsigned __int128 length =
		(unsigned __int128)(tsc - stack->tail_tsc) * self->thread->process->scale;

	if (end_ns < start_ns)
		return;
	/* The window has clipped it, or the time went back. */
	if (length >> 32 > end_ns - start_ns)
		length = (unsigned __int128)(end_ns - start_ns) << 32;
	if (length >> 32 < XR_LONG_SILENCE_NS)
		return;
	xr_stack_times(self, function)->after_tail += length;
	if (self->visitor.after_tail)
		self->visitor.after_tail(self->data, self->thread, function, end_ns - start_ns);
}

/* Brings the thread to the time of `event`. */
static void advance(struct xr_call_pass *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	bool is_exit = event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT;
	uint64_t time_ns = xr_process_ns(self->thread->process, event->tsc);

	xr_stack_pass_patches(self, event->tsc);
	if (stack->tail_caller)
		end_silence(self, event->tsc, time_ns);
	while ((stack->top->flags & XR_CALL_SWITCHED_OFF) &&
	       !(is_exit && event->id == stack->top->id))
		xr_stack_pop(self, XR_CALL_UNPATCHED);
	/* Damage may have thrown the time forward, which must not flatten every later call. */
	if (!stack->running)
		stack->since_ns = stack->now_ns = time_ns;
	stack->now_ns = MAX(stack->now_ns, time_ns);
	stack->running = true;
	if (stack->reopened)
		push_reopened(self);
}

static void take_function(struct xr_call_pass *self, const struct xr_event *event)
{
	advance(self, event);
	if (event->kind == XR_EV_EXIT || event->kind == XR_EV_TAIL_EXIT)
		xr_stack_exit(self, event->id, event->kind == XR_EV_TAIL_EXIT ? XR_CALL_TAIL : 0);
	else if (event->size_bytes)
		xr_stack_push(self, event->id, XR_CALL_ARGUMENT, event);
	else
		xr_stack_push(self, event->id, 0, NULL);
	if (event->kind == XR_EV_TAIL_EXIT)
		begin_silence(self, event);
}

/* The innermost call gets the event's uncertain time, which lies just before or after now. Returns
 * the flag for calls that end now. */
static uint32_t count_uncertainty(struct xr_call_pass *self, const struct xr_event *event,
				  bool is_before)
{
	struct xr_process *process = self->thread->process;
	const struct xr_call *call = self->stack->top;
	uint64_t ticks = MIN(event->uncertain_ticks, event->tsc);
	uint64_t start_tsc = is_before ? event->tsc - ticks : event->tsc;
	uint64_t start_ns =
		MAX(xr_in_window(self, xr_process_ns(process, start_tsc)), call->start_ns);
	uint64_t end_ns = xr_in_window(self, xr_process_ns(process, start_tsc + ticks));

	if (call->function && !(call->flags & XR_CALL_HIDDEN) && end_ns > start_ns) {
		xr_stack_times(self, call->function)->uncertain_ns += end_ns - start_ns;
		self->counts->uncertain_ns += end_ns - start_ns;
	}
	return event->uncertain_ticks ? XR_CALL_UNCERTAIN : 0;
}

static void take_unwinding(struct xr_call_pass *self, const struct xr_event *event)
{
	advance(self, event);

	const struct xr_function *function = xr_stack_function(self, event->id);

	if (!self->open_calls[function->index])
		return;

	uint32_t flags = XR_CALL_UNWOUND | count_uncertainty(self, event, true);

	for (uint64_t left = event->count; left && self->open_calls[function->index];) {
		left -= self->stack->top->id == event->id;
		xr_stack_pop(self, flags);
	}
}

static void take_switch(struct xr_call_pass *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	struct xr_note note;

	xr_note_parse(event->data, event->size_bytes, &note);
	advance(self, event);

	uint64_t number = xr_note_number(&note, XR_SWITCH_SUSPENDED);
	size_t depth = (size_t)(stack->top - stack->frames);

	if (depth && number) {
		struct xr_suspended_stack *saved =
			xr_stack_suspend(self, depth, count_uncertainty(self, event, true));

		saved->number = number;
		xr_suspended_put(self, saved);
	}
	/* What is left was opened under an earlier collector, and this one cannot follow it. */
	xr_stack_pop_all(self, XR_CALL_GAP);
	xr_suspended_resume(self, &note);
	if (!number)
		count_uncertainty(self, event, false);
	self->counts->unrecorded_switches += event->uncertain_ticks != 0;
	self->counts->guessed_stacks += xr_note_number(&note, XR_SWITCH_IS_GUESS) != 0;
}

/* Arguments follow their call's entry. A result comes before its call's exit, when calls that were
 * switched off can still be above that call. */
static void take_values(struct xr_call_pass *self, const struct xr_event *event)
{
	struct xr_stack *stack = self->stack;
	struct xr_note note;

	xr_note_parse(event->data, event->size_bytes, &note);
	if (stack->reopened)
		advance(self, event);

	const struct xr_signature *signature = xr_signatures_find(
		self->thread->process->signatures, xr_note_number(&note, XR_VALUES_SIGNATURE));
	enum xr_value_side side = note.type == XR_NOTE_RESULT ? XR_RESULT : XR_ARGUMENTS;
	struct xr_call *call = stack->top;

	if (!signature)
		return;
	while (side == XR_RESULT && call->function && call->id != signature->function_id)
		call--;
	if (!call->function || call->id != signature->function_id)
		return;
	call->values = xr_call_values(call);
	call->flags |= XR_CALL_VALUES;
	xr_values_store(&call->values, signature, side, note.tail, note.tail_bytes);
}

/* What xr_stack_push() adds under a selection, for a call whose start_ns is not yet clipped. */
static inline void select_entered(const struct xr_call_pass *self, struct xr_call *call,
				  bool is_open_already)
{
	call->flags =
		call->start_ns < self->selection.from_ns ? XR_CALL_REOPENED | XR_CALL_NO_ENTRY : 0;
	xr_stack_select(self, call, call - 1, call->start_ns);
	call->start_ns = xr_in_window(self, call->start_ns);
	if (is_open_already && !(call->flags & XR_CALL_HIDDEN) &&
	    (!xr_selection_has(self->selection.under) || xr_stack_is_selected_recursion(call)))
		call->flags |= XR_CALL_RECURSIVE;
}

/* What xr_stack_pop() adds under a selection, for a call that has returned. Its
 * self_ns is final, and its hidden_ns still sums the selected calls below it. */
static inline void end_selected(struct xr_call_pass *self, struct xr_call *call,
				struct xr_call **entered, bool is_early, bool has_enter)
{
	uint64_t duration_ns = xr_call_duration_ns(call);

	if (call->flags & XR_CALL_HIDDEN ||
	    ((is_early || duration_ns < self->selection.min_duration_ns) && call > *entered)) {
		call[-1].hidden_ns += call->hidden_ns;
		*entered = MIN(*entered, call - 1);
		return;
	}
	call[-1].hidden_ns += duration_ns;
	call->hidden_ns = duration_ns - call->self_ns - call->hidden_ns;
	for (struct xr_call *outer = *entered + 1; has_enter && outer <= call; outer++)
		if (!(outer->flags & XR_CALL_HIDDEN))
			self->visitor.enter(self->data, self->thread, outer);
	*entered = call - 1;
	self->visitor.exit(self->data, self->thread, call);
}

/* The common case, with nothing pending: take_function() for as many of the
 * run's events as are entries of recent functions, or exits of the top call. Time is a 32.32 fixed
 * point offset from `whole_ns`, which gives exactly what xr_process_ns() does. */
static inline __attribute__((always_inline)) void take_run_fast_path(struct xr_call_pass *self,
								     struct xr_event *run,
								     bool has_enter,
								     bool is_narrowed)
{
	struct xr_stack *stack = self->stack;
	struct xr_process *process = self->thread->process;
	const struct xr_cached_function *cache = self->cache;
	uint32_t *open_calls = self->open_calls;
	const uint64_t process_key = xr_recent_key(process, 0);
	const uint8_t *at = run->data, *end = at + run->count * XR_FDR_FUNCTION_BYTES;
	const uint64_t scale = process->scale, whole_ns = stack->now_ns;
	const uint64_t first_offset = (uint32_t)((run->tsc - process->base_tsc) * scale);
	uint64_t offset = first_offset;
	struct xr_call *top = stack->top, *entered = stack->frames + stack->entered;
	const uint64_t from_ns = self->selection.from_ns, to_ns = self->selection.to_ns;

	for (; at < end; at += XR_FDR_FUNCTION_BYTES) {
		uint32_t word = xr_load_u32(at), id = xr_fdr_word_id(word);
		uint64_t next_offset = offset + xr_load_u32(at + 4) * scale;
		uint64_t time_ns = whole_ns + (next_offset >> 32);

		/* It may follow a tail call. */
		if (G_UNLIKELY(next_offset - offset >= (uint64_t)(XR_LONG_SILENCE_NS - 1) << 32))
			break;
		if (xr_fdr_word_kind(word) == XR_FDR_ENTER) {
			const struct xr_cached_function *recent = &cache[xr_stack_cache_slot(id)];

			if (G_UNLIKELY(top == stack->last || recent->key != (process_key | id)))
				break;

			const uint32_t index = recent->index;

			top++;
			top->function = recent->function;
			top->function_index = index;
			top->start_ns = time_ns;
			top->self_ns = top->hidden_ns = top->user = 0;
			top->id = id;
			offset = next_offset;
			if (is_narrowed) {
				select_entered(self, top, open_calls[index]++);
				continue;
			}
			top->flags = open_calls[index]++ ? XR_CALL_RECURSIVE | XR_CALL_UNDER
							 : XR_CALL_UNDER;
			top->depth = top[-1].depth + 1;
			top->to_parent = 1;
			if (has_enter)
				self->visitor.enter(self->data, self->thread, top);
		} else {
			if (G_UNLIKELY(top->id != id || !top->function ||
				       top->flags & (XR_CALL_RESUMED | XR_CALL_VALUES)))
				break;
			/* The window has clipped it. */
			if (is_narrowed &&
			    G_UNLIKELY(time_ns > to_ns && !(top->flags & XR_CALL_HIDDEN)))
				break;
			top->end_ns = is_narrowed ? CLAMP(time_ns, from_ns, to_ns) : time_ns;

			uint64_t duration_ns = xr_call_duration_ns(top);

			top->self_ns = duration_ns - top->self_ns;
			top->flags |= xr_fdr_word_kind(word) == XR_FDR_TAIL_EXIT ? XR_CALL_TAIL : 0;
			open_calls[top->function_index]--;
			top[-1].self_ns += duration_ns;
			offset = next_offset;
			if (is_narrowed)
				end_selected(self, top--, &entered, time_ns < from_ns, has_enter);
			else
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
	stack->tail_tsc = run->tsc;
	stack->top = top;
	stack->entered = (size_t)((is_narrowed ? entered : top) - stack->frames);
	stack->now_ns = whole_ns + (offset >> 32);
}

static bool allows_fast_path(const struct xr_call_pass *self, const struct xr_event *run)
{
	const struct xr_process *process = self->thread->process;

	return !self->stack->switched_off && run->tsc >= process->base_tsc &&
	       run->tsc <= run->end_tsc && run->end_tsc <= xr_stack_next_patch_tsc(self) &&
	       (unsigned __int128)(run->end_tsc - run->tsc) * process->scale <= INT64_MAX &&
	       self->stack->now_ns <= UINT64_MAX - UINT32_MAX &&
	       xr_process_ns(process, run->tsc) == self->stack->now_ns;
}

static void take_run(struct xr_call_pass *self, struct xr_event run)
{
	while (run.count) {
		xr_run_next(&run);
		run.count--;
		take_function(self, &run);
		if (!allows_fast_path(self, &run))
			continue;
		if (self->narrowed)
			take_run_fast_path(self, &run, self->visitor.enter, true);
		else if (self->visitor.durations)
			xr_durations_take_run(self, &run);
		else if (self->visitor.enter)
			take_run_fast_path(self, &run, true, false);
		else
			take_run_fast_path(self, &run, false, false);
	}
}

static void take_marker(struct xr_call_pass *self, const struct xr_event *event)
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
		xr_stack_pop_all(self, XR_CALL_GAP);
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
	     !(stack->top->flags & XR_CALL_UNDER)))
		return;
	xr_stack_report_entries(self);
	if (stack->top->function)
		marker.call = stack->top->flags & XR_CALL_HIDDEN ? xr_call_parent(stack->top)
								 : stack->top;
	self->visitor.marker(self->data, self->thread, &marker);
}

static void take_reopened(struct xr_call_pass *self, uint32_t id)
{
	struct xr_stack *stack = self->stack;

	if (!stack->reopened)
		stack->reopened = g_array_new(FALSE, FALSE, sizeof(id));
	if (id) {
		g_array_append_val(stack->reopened, id);
	} else {
		xr_stack_pop_all(self, XR_CALL_UNPATCHED);
		g_array_set_size(stack->reopened, 0);
	}
	if (stack->reopened->len > 2 * XR_MAX_STACK_DEPTH)
		g_array_remove_range(stack->reopened, 0, XR_MAX_STACK_DEPTH / 2);
}

static void take_skip(struct xr_call_pass *self, const struct xr_event *event)
{
	struct xr_summary_silence silence;

	advance(self, event);
	if (event->id)
		begin_silence(self, event);
	if (!self->reports_skips)
		return;
	self->counts->unfinished_calls += event->unwound_calls;
	for (size_t i = 0; i < event->size_bytes / sizeof(silence); i++) {
		memcpy(&silence, event->data + i * sizeof(silence), sizeof(silence));
		xr_stack_times(self, xr_stack_function(self, (uint32_t)silence.id))->after_tail +=
			(unsigned __int128)silence.ticks * self->thread->process->scale;
	}
	if (self->visitor.skipped)
		self->visitor.skipped(self->data, self->thread, self->stack->now_ns);
}

bool xr_calls_take_event(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct xr_call_pass *self = data;

	xr_stack_use(self, thread);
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
	else if (event->kind == XR_EV_VALUES)
		take_values(self, event);
	else if (event->kind == XR_EV_SKIP)
		take_skip(self, event);
	else
		take_marker(self, event);
	return !(self->visitor.stop && *self->visitor.stop);
}

static void end_thread(void *data, struct xr_thread *thread)
{
	struct xr_call_pass *self = data;

	if (!*xr_stack_slot(self, thread))
		return;
	xr_stack_use(self, thread);
	/* A thread that slept through the whole trace still has the stack that was found. */
	if (self->stack->reopened) {
		self->stack->now_ns = MAX(self->stack->now_ns, thread->process->last_ns);
		push_reopened(self);
	}
	xr_stack_pass_patches(self, UINT64_MAX);
	while (self->stack->top > self->stack->frames)
		xr_stack_pop(self, self->stack->top->flags & XR_CALL_SWITCHED_OFF
					   ? XR_CALL_UNPATCHED
					   : XR_CALL_OPEN);
	xr_suspended_abandon(self);
	if (self->visitor.thread_end)
		self->visitor.thread_end(self->data, thread);
	xr_stack_use(self, NULL);
	g_clear_pointer(xr_stack_slot(self, thread), xr_stack_free);
}

/* Sets *is_exact to false if the pass must be repeated without helpers. */
static bool read_calls(struct xr_trace *trace, const struct xr_call_visitor *visitor, void *data,
		       bool *is_exact, GError **error)
{
	static const struct xr_event_visitor events = { xr_calls_take_event, end_thread,
							xr_chunks_read };
	struct xr_call_pass self;

	xr_call_pass_init(&self, trace, visitor, data);
	for (unsigned i = 0; i < trace->functions->len; i++) {
		struct xr_function *function = trace->functions->pdata[i];

		function->matches = xr_selection_match_function(&self.selection, function);
		function->uncertain_ns = function->after_tail_ns = 0;
	}

	bool good = xr_events_read(trace, &events, &self, error);

	*is_exact = xr_sharing_finish(&self);
	xr_call_pass_hand_in_times(&self);
	xr_call_pass_fini(&self);
	return good;
}

bool xr_calls_read(struct xr_trace *trace, const struct xr_call_visitor *visitor, void *data,
		   GError **error)
{
	struct xr_call_visitor alone = *visitor;
	bool is_exact;

	alone.sharing = NULL;
	return read_calls(trace, visitor, data, &is_exact, error) &&
	       (is_exact || read_calls(trace, &alone, data, &is_exact, error));
}
