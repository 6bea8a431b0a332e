#include "trace/sharing.h"

#include "trace/events.h"
#include "trace/handover.h"
#include "trace/helper_task.h"

enum {
	TASKS_FOR_EACH_CORE = 32, /* so that the helpers finish at about the same time */
	MOST_COPIED_FRAMES = 100000,
};

struct xr_helper {
	struct xr_call_pass pass;
	struct stretch *stretch;
	GThread *thread;
};

/* The chunks of one call of xr_sharing_read(). */
struct stretch {
	struct xr_call_pass *calls;
	struct xr_event_pass *events;
	GArray *tasks; /* struct xr_helper_task */

	/* While the summaries are replayed. */
	struct xr_call_pass silent;
	GPtrArray *threads; /* whose stacks are in `silent` */
	GArray *places;	    /* struct thread_place, by the thread's index */
	size_t copied_frames;

	/* Relaxed: the first only gives each helper other tasks, and the second saves work. */
	atomic_uint next_task;
	atomic_bool stop;
};

struct thread_place {
	unsigned task; /* the last that the thread is in, plus 1; 0 if none */
	unsigned index;
};

/* Fibers and reopened calls need more of a pass's state than a helper gets. So does min_duration,
 * as a short call is kept if it holds a stray exit or a slice of a fiber. */
bool xr_sharing_suits(const struct xr_call_pass *calls, const struct xr_summary *summary)
{
	return calls->visitor.sharing && !calls->selection.min_duration_ns &&
	       !(summary->head.flags & (XR_SUMMARY_SWITCHES | XR_SUMMARY_REOPENS));
}

static bool is_exact(const struct xr_call_pass *pass)
{
	const struct xr_call_sharing *sharing = pass->visitor.sharing;

	return !pass->has_failed && (!sharing->is_exact || sharing->is_exact(pass->data));
}

bool xr_sharing_may_start(const struct xr_call_pass *calls)
{
	return xr_trace_cores(calls->trace) > 1 && is_exact(calls) &&
	       calls->most_frames < MOST_COPIED_FRAMES;
}

static struct xr_helper_task *last_task(const struct stretch *self)
{
	return &g_array_index(self->tasks, struct xr_helper_task, self->tasks->len - 1);
}

/* At the thread's first event in a task, copies its stack for the helper. */
static struct xr_task_thread *enlist(struct stretch *self, struct xr_thread *thread)
{
	struct thread_place *place = XR_SLOT(self->places, struct thread_place, thread->index);
	GArray *listed = last_task(self)->threads;

	if (!place->task) {
		xr_stack_adopt(&self->silent, thread, xr_stack_hand_over(self->calls, thread));
		g_ptr_array_add(self->threads, thread);
	}
	if (place->task != self->tasks->len) {
		const struct xr_task_thread one = { thread, .stack = xr_stack_copy(*xr_stack_slot(
								    &self->silent, thread)) };

		*place = (struct thread_place){ self->tasks->len, listed->len };
		self->copied_frames += (size_t)(one.stack->last - one.stack->frames) + 1;
		g_array_append_val(listed, one);
	}
	return &g_array_index(listed, struct xr_task_thread, place->index);
}

static bool take_summarized(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct stretch *self = data;

	enlist(self, thread)->events += xr_event_count(event);
	return xr_calls_take_event(&self->silent, thread, event);
}

static void clear_task_thread(void *thread)
{
	xr_stack_free(((struct xr_task_thread *)thread)->stack);
}

static void clear_task(void *task)
{
	g_array_unref(((struct xr_helper_task *)task)->threads);
}

/* Replays chunks for as long as it may, and makes a task of them. Returns the next chunk. */
static size_t add_task(struct stretch *self, const struct xr_index *index, size_t next, size_t end)
{
	static const struct xr_event_visitor visitor = { .event = take_summarized };
	const struct xr_helper_task empty = { index->log, index->chunks[next].extent,
					      xr_slots_new(sizeof(struct xr_task_thread),
							   clear_task_thread),
					      .first_tsc = UINT64_MAX };

	g_array_append_val(self->tasks, empty);

	struct xr_helper_task *task = last_task(self);

	do {
		const struct xr_chunk *chunk = &index->chunks[next++];

		task->events += xr_event_pass_replay(self->events, chunk->summary, &visitor, self);
		task->extent.end_position = chunk->extent.end_position;
		task->first_tsc = MIN(task->first_tsc, chunk->summary.head.first_tsc);
		task->last_tsc = MAX(task->last_tsc, chunk->summary.head.last_tsc);
	} while (next < end && self->silent.most_frames < MOST_COPIED_FRAMES &&
		 xr_event_pass_may_replay(self->events, &index->chunks[next].summary));
	for (unsigned i = 0; i < task->threads->len; i++) {
		struct xr_task_thread *one =
			&g_array_index(task->threads, struct xr_task_thread, i);

		one->end_hash = xr_stack_hash(*xr_stack_slot(&self->silent, one->thread));
	}
	return next;
}

static size_t add_tasks(struct stretch *self, const struct xr_index *index, size_t next, size_t end)
{
	const size_t tasks = (size_t)TASKS_FOR_EACH_CORE * xr_trace_cores(self->calls->trace);
	const size_t step = (end - next + tasks - 1) / tasks;

	do
		next = add_task(self, index, next, MIN(next + step, end));
	while (next < end && self->copied_frames + self->silent.most_frames < MOST_COPIED_FRAMES &&
	       xr_event_pass_may_replay(self->events, &index->chunks[next].summary));
	return next;
}

static void *help(void *pointer)
{
	struct xr_helper *helper = pointer;
	struct stretch *self = helper->stretch;
	const bool is_first = helper == self->calls->helpers->pdata[0];

	while (!atomic_load_explicit(&self->stop, memory_order_relaxed)) {
		unsigned next =
			atomic_fetch_add_explicit(&self->next_task, 1, memory_order_relaxed);

		if (next >= self->tasks->len)
			break;

		const struct xr_helper_task *task =
			&g_array_index(self->tasks, struct xr_helper_task, next);

		helper->pass.has_failed |= !xr_helper_task_run(task, &helper->pass);
		if (!is_exact(&helper->pass) ||
		    (is_first && !xr_event_pass_reach(self->events, task->extent.end_position)))
			atomic_store_explicit(&self->stop, true, memory_order_relaxed);
	}
	return NULL;
}

/* The first helper runs on the pass's own thread, and uses the visitor's own data. */
static void add_helpers(struct xr_call_pass *calls, unsigned count)
{
	if (!calls->helpers)
		calls->helpers = g_ptr_array_new_with_free_func(g_free);
	while (calls->helpers->len < count) {
		struct xr_helper *helper = g_new0(struct xr_helper, 1);

		xr_call_pass_init(&helper->pass, calls->trace, &calls->visitor,
				  calls->helpers->len
					  ? calls->visitor.sharing->fork(
						    calls->data, xr_trace_cores(calls->trace) - 1)
					  : calls->data);
		helper->pass.role = XR_PASS_HELPER;
		g_ptr_array_add(calls->helpers, helper);
	}
}

static void hand_in_counts(struct xr_call_pass *helper, struct xr_counts *counts)
{
	counts->unfinished_calls += helper->own_counts.unfinished_calls;
	counts->calls_without_entry += helper->own_counts.calls_without_entry;
	counts->uncertain_ns += helper->own_counts.uncertain_ns;
	helper->own_counts = (struct xr_counts){ 0 };
}

static void run_tasks(struct stretch *self)
{
	struct xr_call_pass *calls = self->calls;
	const unsigned count = MIN(xr_trace_cores(calls->trace), self->tasks->len);

	add_helpers(calls, count);
	/* If a thread cannot be started, the others take its tasks. */
	for (unsigned i = count; i-- > 0;) {
		struct xr_helper *helper = calls->helpers->pdata[i];

		helper->stretch = self;
		helper->thread = i ? g_thread_try_new("helper", help, helper, NULL) : help(helper);
	}
	for (unsigned i = 0; i < count; i++)
		g_clear_pointer(&((struct xr_helper *)calls->helpers->pdata[i])->thread,
				g_thread_join);
	for (unsigned i = 0; i < count; i++) {
		struct xr_helper *helper = calls->helpers->pdata[i];

		hand_in_counts(&helper->pass, &xr_event_pass_process(self->events)->counts);
		xr_call_pass_join_times(calls, &helper->pass);
		calls->has_failed |= !is_exact(&helper->pass);
	}
}

size_t xr_sharing_read(struct xr_call_pass *calls, struct xr_event_pass *events,
		       const struct xr_index *index, size_t first, size_t end)
{
	g_autoptr(GArray) tasks = xr_slots_new(sizeof(struct xr_helper_task), clear_task);
	g_autoptr(GArray) places = xr_slots_new(sizeof(struct thread_place), NULL);
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct stretch self = { calls, events, tasks, .threads = threads, .places = places };

	xr_call_pass_init(&self.silent, calls->trace, &(struct xr_call_visitor){ 0 }, NULL);
	self.silent.role = XR_PASS_SILENT;

	const size_t next = add_tasks(&self, index, first, end);

	run_tasks(&self);
	for (unsigned i = 0; i < threads->len; i++)
		xr_stack_adopt(calls, threads->pdata[i],
			       xr_stack_hand_over(&self.silent, threads->pdata[i]));
	xr_call_pass_fini(&self.silent);
	if (calls->has_failed)
		xr_event_pass_abandon(events);
	return next;
}

bool xr_sharing_finish(struct xr_call_pass *calls)
{
	g_autoptr(GPtrArray) helpers = g_steal_pointer(&calls->helpers);

	if (!helpers)
		return true;
	for (unsigned i = 0; i < helpers->len; i++) {
		struct xr_call_pass *helper = &((struct xr_helper *)helpers->pdata[i])->pass;

		if (i > 0)
			calls->visitor.sharing->join(calls->data, helper->data, calls->trace);
		xr_call_pass_fini(helper);
	}
	if (is_exact(calls))
		return true;
	calls->visitor.sharing->reset(calls->data);
	return false;
}
