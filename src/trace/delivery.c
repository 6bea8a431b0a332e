#include "trace/delivery.h"

#include "trace/notes.h"
#include "trace/series.h"
#include "trace/thread_notes.h"
#include "util/slots.h"
#include "util/text.h"

#include <errno.h>

static struct xr_pass_thread *state_of(const struct xr_event_pass *pass,
				       const struct xr_thread *thread)
{
	return XR_SLOT(pass->thread_states, struct xr_pass_thread, thread->index);
}

static void deliver(struct xr_event_pass *pass, struct xr_thread *thread,
		    const struct xr_event *event)
{
	if (thread->selected && pass->visitor && !pass->stopped)
		pass->stopped = !pass->visitor->event(pass->data, thread, event);
}

/* Before version 3, the pid field of a binary log holds no pid. */
static uint32_t pid_of(const struct xr_event_pass *pass, const struct xr_event *event)
{
	const struct xr_log *log = pass->decoder.log;

	if (pass->series->has_notes)
		return (uint32_t)pass->series->numbers[XR_PROCESS_PID];
	return log->format == XR_FORMAT_YAML || log->header.version >= 3 ? event->pid : 0;
}

static struct xr_process *process_of(struct xr_event_pass *pass, const struct xr_event *event)
{
	uint32_t pid = pid_of(pass, event);
	struct xr_process *process =
		g_hash_table_lookup(pass->series->processes, GUINT_TO_POINTER(pid));

	if (!process) {
		process = xr_trace_add_process(pass->trace, pass->series, pid);
		g_ptr_array_add(pass->processes, process);
	}
	return process;
}

static struct xr_thread *use_thread(struct xr_event_pass *pass, struct xr_thread *thread)
{
	g_hash_table_insert(thread->process->threads_by_tid, GUINT_TO_POINTER(thread->tid), thread);
	return pass->thread = thread;
}

static struct xr_thread *thread_of(struct xr_event_pass *pass, const struct xr_event *event)
{
	if (pass->thread && pass->thread->tid == event->tid && pass->pid == event->pid)
		return pass->thread;

	struct xr_process *process = process_of(pass, event);

	pass->pid = event->pid;
	pass->thread = g_hash_table_lookup(process->threads_by_tid, GUINT_TO_POINTER(event->tid));
	return pass->thread ? pass->thread
			    : use_thread(pass, xr_process_add_thread(process, event->tid));
}

/* The kernel reuses tids. The serial number in the note tells apart two threads with one tid. */
static void begin_thread(struct xr_event_pass *pass, struct xr_thread *thread,
			 const struct xr_note *note)
{
	uint64_t serial = xr_note_number(note, XR_BEGIN_THREAD) + 1;
	const GPtrArray *threads = thread->process->threads;

	if (thread->serial && thread->serial != serial) {
		struct xr_thread *found = NULL;

		for (unsigned i = threads->len; !found && i-- > 0;) {
			struct xr_thread *other = threads->pdata[i];

			if (other->tid == thread->tid && other->serial == serial)
				found = other;
		}
		thread = use_thread(
			pass, found ? found : xr_process_add_thread(thread->process, thread->tid));
	}
	thread->serial = serial;
}

static void name_thread(struct xr_thread *thread, const char *name)
{
	if (strcmp(name, thread->name) == 0)
		return;
	g_free(thread->name);
	thread->name = g_strdup(name);
	xr_trace_select_thread(thread);
}

static void deliver_gap(struct xr_event_pass *pass, struct xr_thread *thread,
			const struct xr_event *place, uint64_t events)
{
	struct xr_event gap = { XR_EV_GAP, .pid = place->pid, .tid = place->tid, .tsc = place->tsc,
				.count = events };

	thread->lost_events += events;
	*state_of(pass, thread) = (struct xr_pass_thread){ 0 };
	pass->gap_events += events;
	deliver(pass, thread, &gap);
}

static void begin_reopening(struct xr_event_pass *pass, struct xr_thread *thread,
			    const struct xr_event *event, const struct xr_note *note)
{
	struct xr_pass_thread *state = state_of(pass, thread);

	if (state->damaged)
		deliver_gap(pass, thread, event, 0);
	state->reopening = xr_note_number(note, XR_REOPEN_ENTRIES);
	state->keeps_stack =
		state->continued && xr_note_number(note, XR_REOPEN_CAUSE) == XR_REOPEN_PART;
	state->continued = true;
	if (!state->keeps_stack)
		deliver(pass, thread, &(struct xr_event){ .kind = XR_EV_REOPEN });
}

static void take_event(struct xr_event_pass *pass, struct xr_thread *thread,
		       const struct xr_event *event)
{
	struct xr_event last = *event;
	uint64_t first_tsc = event->tsc, count = 1;

	if (state_of(pass, thread)->damaged)
		deliver_gap(pass, thread, event, 0);
	if (event->kind == XR_EV_RUN) {
		count = event->count;
		xr_run_next(&last);
		first_tsc = last.tsc;
		last.tsc = event->end_tsc;
	} else if (event->kind == XR_EV_SKIP) {
		count = event->count;
		last.tsc = event->end_tsc;
	}

	uint64_t last_ns = xr_process_ns(thread->process, last.tsc);

	if (!thread->has_first_ns)
		thread->first_ns = thread->last_ns = xr_process_ns(thread->process, first_tsc);
	thread->has_first_ns = true;
	thread->last_ns = MAX(thread->last_ns, last_ns);
	thread->events += count;
	pass->log_events += count;
	state_of(pass, thread)->continued = true;
	deliver(pass, thread, event);
}

static void take_reopened(struct xr_event_pass *pass, struct xr_thread *thread,
			  struct xr_event entry)
{
	state_of(pass, thread)->reopening--;
	entry.kind = XR_EV_REOPEN;
	if (!state_of(pass, thread)->keeps_stack)
		deliver(pass, thread, &entry);
}

static void take_records(struct xr_event_pass *pass, struct xr_thread *thread,
			 const struct xr_event *event)
{
	if (!state_of(pass, thread)->reopening ||
	    (event->kind != XR_EV_RUN && event->kind > XR_EV_ENTER_ARG)) {
		take_event(pass, thread, event);
	} else if (event->kind != XR_EV_RUN) {
		take_reopened(pass, thread, *event);
	} else {
		struct xr_event rest = *event;

		for (; rest.count && state_of(pass, thread)->reopening; rest.count--) {
			xr_run_next(&rest);
			take_reopened(pass, thread, rest);
		}
		rest.kind = XR_EV_RUN;
		if (rest.count)
			take_event(pass, thread, &rest);
	}
}

void xr_delivery_mark_damage(struct xr_event_pass *pass)
{
	pass->has_damage = true;
	for (unsigned i = 0; i < pass->processes->len; i++) {
		const struct xr_process *process = pass->processes->pdata[i];

		for (unsigned j = 0; j < process->threads->len; j++) {
			struct xr_pass_thread *state = state_of(pass, process->threads->pdata[j]);

			state->damaged |= state->continued;
		}
	}
}

/* A part whose last writes are missing agrees with its own totals, but not with the next part. */
static void check_events_before(struct xr_event_pass *pass, const struct xr_note *note)
{
	uint64_t before = xr_note_number(note, XR_PROCESS_EVENTS_BEFORE);

	if (pass->next_first_event && before > pass->next_first_event) {
		xr_delivery_mark_damage(pass);
		xr_trace_warn(
			pass->trace,
			g_strdup_printf("the part before %s is cut short: it lacks %s events",
					pass->decoder.log->path,
					xr_format_count(before - pass->next_first_event).text));
	}
	pass->next_first_event = before;
}

static void take_noted_event(struct xr_event_pass *pass, const struct xr_event *event)
{
	struct xr_thread *thread = thread_of(pass, event);

	if (!xr_event_is_bookkeeping(event)) {
		take_event(pass, thread, event);
	} else if (event->kind == XR_EV_GAP) {
		deliver_gap(pass, thread, event, event->count);
	} else {
		if (state_of(pass, thread)->damaged)
			deliver_gap(pass, thread, event, 0);
		state_of(pass, thread)->continued |= event->kind != XR_EV_VALUES;
		deliver(pass, thread, event);
	}
}

static void take_note(struct xr_event_pass *pass, const struct xr_event *event,
		      const struct xr_note *note)
{
	struct xr_event noted = *event;

	if (note->type == XR_NOTE_TOTALS) {
		pass->has_totals = true;
		pass->totalled_events = pass->log_events;
		for (uint32_t i = 0; i < XR_TOTALS_NUMBERS; i++)
			pass->totals[i] = xr_note_number(note, i);
	} else if (note->type == XR_NOTE_PROCESS) {
		check_events_before(pass, note);
	} else if (note->type < XR_NOTE_BEGIN) {
		pass->stopped |= !xr_notes_apply(process_of(pass, event), note, &pass->error);
	} else if (event->tid == XR_NOTE_TID && note->type < XR_NOTE_EVENT) {
		return;
	} else if (xr_thread_note_to_event(note, &noted)) {
		take_noted_event(pass, &noted);
	} else if (note->type == XR_NOTE_BEGIN) {
		begin_thread(pass, thread_of(pass, event), note);
	} else if (note->type == XR_NOTE_NAME) {
		name_thread(thread_of(pass, event), xr_note_string(note, 0));
	} else if (note->type == XR_NOTE_REOPEN) {
		begin_reopening(pass, thread_of(pass, event), event, note);
	}
}

/* xrayd interleaves all threads' blocks, so damaged bytes may have held any thread's next events.
 * In other logs, only the thread whose block is damaged is affected. */
static void take_damage(struct xr_event_pass *pass, const struct xr_event *event)
{
	if (pass->decoder.log->ours)
		xr_delivery_mark_damage(pass);
	else if (event->count)
		state_of(pass, thread_of(pass, event))->damaged = true;
}

bool xr_delivery_take(void *data, const struct xr_event *event)
{
	struct xr_event_pass *pass = data;
	const struct xr_decoder *decoder = &pass->decoder;
	struct xr_note note;
	int status;

	if (event->kind == XR_EV_DAMAGE)
		take_damage(pass, event);
	else if (event->kind == XR_EV_CLOCK_JUMP)
		deliver(pass, thread_of(pass, event), event);
	else if (event->kind != XR_EV_CUSTOM || !decoder->log->ours ||
		 !xr_note_has_signature(event->data, event->size_bytes))
		take_records(pass, thread_of(pass, event), event);
	else if ((status = xr_note_parse(event->data, event->size_bytes, &note)) == 0)
		take_note(pass, event, &note);
	else
		xr_trace_warn(pass->trace,
			      g_strdup_printf("%s: skipped notes that are %s", decoder->log->path,
					      status == -EPROTO ? "of a later version of xrayd"
								: "damaged"));
	return !pass->stopped;
}
