#include "trace/helper_task.h"

#include "trace/handover.h"
#include "trace/thread_notes.h"

/* What the helper has seen of a thread. */
struct thread_progress {
	struct xr_thread *thread;
	uint64_t tsc;
	uint64_t events;
};

struct task_reader {
	struct xr_decoder decoder;
	const struct xr_helper_task *task;
	struct xr_call_pass *helper;
	struct thread_progress *threads; /* like the task's */
	GHashTable *by_tid;
	uint64_t events;
};

/* The kernel reuses tids. The serial number in the note tells apart two threads with one tid. */
static void begin_thread(struct task_reader *self, uint32_t tid, const struct xr_note *note)
{
	struct thread_progress *found = NULL;

	for (unsigned i = 0; !found && i < self->task->threads->len; i++) {
		const struct xr_thread *thread = self->threads[i].thread;

		if (thread->tid == tid &&
		    thread->serial == xr_note_number(note, XR_BEGIN_THREAD) + 1)
			found = &self->threads[i];
	}
	g_hash_table_insert(self->by_tid, GUINT_TO_POINTER(tid), found);
}

/* Returns false at a time that the pass's clock filter would have had to correct. */
static bool visit(struct task_reader *self, const struct xr_event *event)
{
	struct thread_progress *thread =
		g_hash_table_lookup(self->by_tid, GUINT_TO_POINTER(event->tid));
	bool is_run = event->kind == XR_EV_RUN;
	uint64_t first_tsc =
		event->tsc + (is_run ? xr_load_u32(event->data + sizeof(uint32_t)) : 0);
	uint64_t last_tsc = is_run ? event->end_tsc : event->tsc;

	self->events += xr_event_count(event);
	if (first_tsc < (thread ? thread->tsc : self->task->first_tsc) ||
	    last_tsc > self->task->last_tsc)
		return false;
	if (!thread || event->kind == XR_EV_VALUES)
		return true;
	thread->tsc = last_tsc;
	thread->events += xr_event_count(event);
	xr_calls_take_event(self->helper, thread->thread, event);
	return true;
}

/* The pass has had the notes about the process, and the threads' names, from the summaries. */
static bool take_note(struct task_reader *self, struct xr_event event)
{
	struct xr_note note;

	if (xr_note_parse(event.data, event.size_bytes, &note) != 0 ||
	    note.type == XR_NOTE_SWITCH || note.type == XR_NOTE_REOPEN)
		return false;
	if (note.type == XR_NOTE_BEGIN)
		begin_thread(self, event.tid, &note);
	return !xr_thread_note_to_event(&note, &event) || visit(self, &event);
}

static bool take_event(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct task_reader *self = (struct task_reader *)decoder;
	bool is_note = event->kind == XR_EV_CUSTOM &&
		       xr_note_has_signature(event->data, event->size_bytes);

	if (event->kind == XR_EV_DAMAGE ||
	    !(is_note ? take_note(self, *event) : visit(self, event)))
		self->helper->has_failed = true;
	return !self->helper->has_failed;
}

bool xr_helper_task_run(const struct xr_helper_task *task, struct xr_call_pass *helper)
{
	struct xr_task_thread *listed = (struct xr_task_thread *)task->threads->data;
	g_autofree struct thread_progress *threads =
		g_new(struct thread_progress, task->threads->len);
	g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
	struct task_reader self = {
		{ take_event, .extent = task->extent }, task, helper, threads, .by_tid = by_tid
	};
	struct xr_log log = xr_log_twin(task->log);

	/* Backwards, so that each tid starts with its first thread. */
	for (unsigned i = task->threads->len; i-- > 0;) {
		threads[i] = (struct thread_progress){ listed[i].thread, task->first_tsc, 0 };
		g_hash_table_insert(by_tid, GUINT_TO_POINTER(listed[i].thread->tid), &threads[i]);
		xr_stack_adopt(helper, listed[i].thread, g_steal_pointer(&listed[i].stack));
	}

	bool is_exact = xr_log_decode(&log, &self.decoder, NULL) && !log.damage.places &&
			!helper->has_failed && self.events == task->events;

	for (unsigned i = 0; i < task->threads->len; i++) {
		struct xr_stack *stack = xr_stack_hand_over(helper, listed[i].thread);

		is_exact &= xr_stack_hash(stack) == listed[i].end_hash &&
			    threads[i].events == listed[i].events;
		xr_stack_free(stack);
	}
	return is_exact;
}
