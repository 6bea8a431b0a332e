#include "trace/events.h"

#include "trace/clock_filter.h"
#include "trace/event_pass.h"
#include "trace/notes.h"
#include "trace/pipeline.h"
#include "trace/series.h"
#include "trace/thread_notes.h"
#include "util/errors.h"
#include "util/slots.h"
#include "util/text.h"

#include <errno.h>

enum {
	EVENTS_PER_PROGRESS_CALL = 64,
};

/* What one pass knows about a thread. */
struct thread_state {
	bool damaged;	    /* a gap must be reported before its next event */
	bool continued;	    /* its open calls are known: it has had events since the last gap */
	bool keeps_stack;   /* the entries after XR_NOTE_REOPEN repeat calls that are known */
	uint64_t reopening; /* how many of those entries are still to come */
};

struct xr_event_pass {
	struct xr_decoder decoder;
	struct xr_trace *trace;
	const struct xr_event_visitor *visitor;
	void *data;
	GArray *thread_states; /* by thread index */
	GError *error;
	bool stopped;
	bool abandoned; /* it stopped, and what it found will not be used */
	uint64_t done_bytes;
	uint64_t total_bytes;
	uint64_t emitted;

	struct xr_series *series;
	struct xr_clock_filter *clock_filter;
	GPtrArray *processes; /* of the series */
	bool has_damage;
	struct xr_thread *thread; /* of the last event */
	uint32_t pid;
	uint64_t totals[XR_TOTALS_NUMBERS]; /* of the log */
	bool has_totals;
	uint64_t gap_events;
	uint64_t log_events;	  /* read from the log so far */
	uint64_t totalled_events; /* as many as had been read at its last totals note */
	uint64_t
		next_first_event; /* in the process, of the part that should follow; 0 if unknown */
};

static struct thread_state *state_of(const struct xr_event_pass *pass,
				     const struct xr_thread *thread)
{
	return XR_SLOT(pass->thread_states, struct thread_state, thread->index);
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
	*state_of(pass, thread) = (struct thread_state){ 0 };
	pass->gap_events += events;
	deliver(pass, thread, &gap);
}

static void begin_reopening(struct xr_event_pass *pass, struct xr_thread *thread,
			    const struct xr_event *event, const struct xr_note *note)
{
	struct thread_state *state = state_of(pass, thread);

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

static void mark_threads_damaged(struct xr_event_pass *pass)
{
	pass->has_damage = true;
	for (unsigned i = 0; i < pass->processes->len; i++) {
		const struct xr_process *process = pass->processes->pdata[i];

		for (unsigned j = 0; j < process->threads->len; j++) {
			struct thread_state *state = state_of(pass, process->threads->pdata[j]);

			state->damaged |= state->continued;
		}
	}
}

/* A part whose last writes are missing agrees with its own totals, but not with the next part. */
static void check_events_before(struct xr_event_pass *pass, const struct xr_note *note)
{
	uint64_t before = xr_note_number(note, XR_PROCESS_EVENTS_BEFORE);

	if (pass->next_first_event && before > pass->next_first_event) {
		mark_threads_damaged(pass);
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
		mark_threads_damaged(pass);
	else if (event->count)
		state_of(pass, thread_of(pass, event))->damaged = true;
}

static void report_progress(const struct xr_event_pass *pass, uint64_t done_bytes)
{
	if (pass->trace->options.progress)
		pass->trace->options.progress(done_bytes, pass->total_bytes);
}

/* Relaxed: the flag guards no data, and seeing it late only wastes work. */
static bool is_cancelled(const struct xr_trace *trace)
{
	return trace->options.cancel &&
	       atomic_load_explicit(trace->options.cancel, memory_order_relaxed);
}

static bool take_corrected(void *data, const struct xr_event *event)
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

struct xr_process *xr_event_pass_process(const struct xr_event_pass *pass)
{
	return pass->processes->pdata[0];
}

void xr_event_pass_abandon(struct xr_event_pass *pass)
{
	pass->stopped = pass->abandoned = true;
}

bool xr_event_pass_reach(struct xr_event_pass *pass, uint64_t position)
{
	report_progress(pass, MIN(pass->done_bytes + position, pass->total_bytes - 1));
	if (is_cancelled(pass->trace))
		xr_event_pass_abandon(pass);
	return !pass->stopped;
}

static bool emit(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct xr_event_pass *pass = (struct xr_event_pass *)decoder;

	if (++pass->emitted % EVENTS_PER_PROGRESS_CALL == 0)
		xr_event_pass_reach(pass, decoder->stream.position);
	return xr_clock_filter_take(pass->clock_filter, event);
}

void xr_event_pass_read(struct xr_event_pass *pass, struct xr_extent extent)
{
	g_autoptr(GError) error = NULL;

	pass->decoder.extent = extent;
	pass->stopped |= !xr_pipeline_decode(pass->decoder.log, &pass->decoder, &error);
	if (!pass->error)
		pass->error = g_steal_pointer(&error);
}

bool xr_event_pass_is_regular(const struct xr_event_pass *pass)
{
	return !pass->has_damage && xr_clock_filter_is_idle(pass->clock_filter);
}

bool xr_event_pass_may_replay(const struct xr_event_pass *pass, const struct xr_summary *summary)
{
	const GArray *patches = xr_event_pass_process(pass)->patches;

	if (!summary->at || pass->stopped || !xr_event_pass_is_regular(pass))
		return false;
	for (unsigned i = 0; i < patches->len; i++) {
		uint64_t tsc = g_array_index(patches, struct xr_patch, i).tsc;

		if (tsc >= summary->head.first_tsc && tsc <= summary->head.last_tsc)
			return false;
	}
	return xr_clock_filter_would_idle(pass->clock_filter, *summary);
}

uint64_t xr_event_pass_replay(struct xr_event_pass *pass, struct xr_summary summary,
			      const struct xr_event_visitor *visitor, void *data)
{
	const struct xr_event_visitor *own_visitor = pass->visitor;
	const uint64_t events_before = pass->log_events;
	void *own_data = pass->data;
	struct xr_event event;

	if (visitor) {
		pass->visitor = visitor;
		pass->data = data;
	}
	for (; !pass->stopped && xr_summary_next(&summary, &event); pass->emitted++) {
		event.pid = xr_event_pass_process(pass)->pid;
		if (event.kind != XR_EV_SKIP || event.tid != XR_NOTE_TID)
			xr_clock_filter_take(pass->clock_filter, &event);
	}
	pass->visitor = own_visitor;
	pass->data = own_data;
	return pass->log_events - events_before;
}

void xr_event_pass_skim(void *data G_GNUC_UNUSED, struct xr_event_pass *pass,
			const struct xr_index *index)
{
	for (const struct xr_chunk *chunk = index->chunks;
	     chunk < index->chunks + index->count &&
	     xr_event_pass_reach(pass, chunk->extent.position);
	     chunk++)
		if (xr_event_pass_may_replay(pass, &chunk->summary))
			xr_event_pass_replay(pass, chunk->summary, NULL, NULL);
		else
			xr_event_pass_read(pass, chunk->extent);
}

static void read_records(struct xr_event_pass *pass, struct xr_log *log)
{
	struct xr_index *index =
		pass->visitor && pass->visitor->read_chunks && pass->series->has_notes
			? xr_index_read(log)
			: NULL;

	pass->decoder.log = log;
	log->damage = (struct xr_damage){ 0 };
	if (index)
		pass->visitor->read_chunks(pass->data, pass, index);
	else
		xr_event_pass_read(pass, (struct xr_extent){ 0 });
	xr_index_free(index);
}

/* Warns if the log that has just been read was damaged, or holds less than it should. */
static void check_log(struct xr_event_pass *pass, const struct xr_log *log, bool has_records)
{
	uint64_t written = pass->totals[XR_TOTALS_EVENTS];

	xr_trace_warn(pass->trace, xr_log_describe_damage(log));
	if (!has_records && !log->damage.places)
		xr_trace_warn(
			pass->trace,
			g_strdup_printf(
				"%s is only a header: it was cut short, or nothing was recorded",
				log->path));
	if (written != pass->totalled_events)
		xr_trace_warn(
			pass->trace,
			g_strdup_printf(
				"%s is damaged: %s events were written to it, but %s were read",
				log->path, xr_format_count(written).text,
				xr_format_count(pass->totalled_events).text));
	pass->next_first_event += written + pass->log_events - pass->totalled_events;
	if (log->damage.places)
		pass->next_first_event = 0;
}

static bool read_log(struct xr_event_pass *pass, struct xr_log *log, GError **error)
{
	const uint64_t emitted_before = pass->emitted;

	memset(pass->totals, 0, sizeof(pass->totals));
	pass->has_totals = false;
	pass->gap_events = pass->log_events = pass->totalled_events = 0;
	pass->thread = NULL;
	read_records(pass, log);
	if (pass->error) {
		g_propagate_error(error, pass->error);
		return false;
	}
	pass->done_bytes += log->size_bytes;
	if (!pass->stopped)
		check_log(pass, log, pass->emitted != emitted_before);
	if (!log->ours || pass->processes->len == 0)
		return true;

	struct xr_process *process = pass->processes->pdata[0];

	if (log->format == XR_FORMAT_BASIC) {
		process->counts.lost_events += log->header.extra;
		return true;
	}
	process->counts.lost_events +=
		pass->has_totals ? pass->totals[XR_TOTALS_LOST] : pass->gap_events;
	process->counts.filtered_events += pass->totals[XR_TOTALS_FILTERED];
	process->counts.suppressed_triggers += pass->totals[XR_TOTALS_SUPPRESSED_TRIGGERS];
	process->state = (enum xr_part_state)MIN(pass->totals[XR_TOTALS_STATE], XR_PART_FINAL);
	return true;
}

static void start_process(struct xr_process *process)
{
	process->selected = xr_selection_accepts(process->trace->options.selection.processes,
						 process->pid, process->program);
	process->counts = (struct xr_counts){ 0 };
	xr_notes_reset(process);
	/* Backwards, so that each tid starts with its first thread. */
	for (unsigned i = process->threads->len; i-- > 0;) {
		struct xr_thread *thread = process->threads->pdata[i];

		xr_trace_select_thread(thread);
		thread->events = thread->lost_events = 0;
		thread->has_first_ns = false;
		g_hash_table_insert(process->threads_by_tid, GUINT_TO_POINTER(thread->tid), thread);
	}
}

static void finish_process(struct xr_event_pass *pass, struct xr_process *process)
{
	struct xr_counts *counts = &process->counts, *sums = &pass->trace->counts;

	if (!pass->abandoned)
		xr_notes_finish(process);
	for (unsigned i = 0; i < process->threads->len; i++) {
		const struct xr_thread *thread = process->threads->pdata[i];

		if (!thread->events)
			continue;
		process->first_ns = counts->events ? MIN(process->first_ns, thread->first_ns)
						   : thread->first_ns;
		process->last_ns =
			counts->events ? MAX(process->last_ns, thread->last_ns) : thread->last_ns;
		counts->events += thread->events;
	}
	for (unsigned i = 0; i < process->threads->len; i++) {
		struct xr_thread *thread = process->threads->pdata[i];

		if (thread->selected && !pass->stopped && pass->visitor &&
		    pass->visitor->thread_end)
			pass->visitor->thread_end(pass->data, thread);
	}
	if (!process->selected)
		return;
	sums->events += counts->events;
	sums->lost_events += counts->lost_events;
	sums->filtered_events += counts->filtered_events;
	sums->suppressed_triggers += counts->suppressed_triggers;
	sums->unfinished_calls += counts->unfinished_calls;
	sums->calls_without_entry += counts->calls_without_entry;
	sums->uncertain_ns += counts->uncertain_ns;
	sums->unrecorded_switches += counts->unrecorded_switches;
	sums->guessed_stacks += counts->guessed_stacks;
}

struct origin_scan {
	struct xr_decoder decoder;
	uint64_t first_tsc;
};

static bool note_first_tsc(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct origin_scan *scan = (struct origin_scan *)decoder;
	struct xr_event first = *event;

	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	if (event->kind != XR_EV_DAMAGE && !(decoder->log->ours && event->tsc <= XR_NOTE_BEGIN_TSC))
		scan->first_tsc = MIN(scan->first_tsc, first.tsc);
	/* Blocks come in the order of their starts: a later one holds nothing earlier. */
	return !decoder->log->ranges || decoder->block_tsc <= scan->first_tsc;
}

static bool find_origin(struct xr_series *series, GError **error)
{
	struct origin_scan scan = { { .emit = note_first_tsc }, UINT64_MAX };

	series->scanned = true;
	if (!xr_log_decode(series->logs->pdata[0], &scan.decoder, error))
		return false;
	series->first_tsc = scan.first_tsc == UINT64_MAX ? 0 : scan.first_tsc;
	return true;
}

static int compare_processes(const void *left, const void *right)
{
	const struct xr_process *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->index > b->index) - (a->index < b->index);
}

static bool read_parts(struct xr_event_pass *pass, const struct xr_series *series, GError **error)
{
	const uint64_t *parts = (const uint64_t *)series->parts->data;
	bool good = true;

	pass->clock_filter = xr_clock_filter_new(series, take_corrected, pass);
	pass->next_first_event = 0;
	pass->has_damage = false;
	for (unsigned i = 0; good && i < series->logs->len && !pass->stopped; i++) {
		if (i > 0 && parts[i] != parts[i - 1] + 1) {
			pass->next_first_event = 0;
			mark_threads_damaged(pass);
		}
		good = read_log(pass, series->logs->pdata[i], error);
	}

	const GPtrArray *jumps = xr_clock_filter_warnings(pass->clock_filter);

	for (unsigned i = 0; i < jumps->len && pass->processes->len; i++)
		xr_notes_warn(pass->processes->pdata[0], jumps->pdata[i]);
	xr_clock_filter_free(pass->clock_filter);
	return good;
}

static bool read_series(struct xr_event_pass *pass, struct xr_series *series, GError **error)
{
	const struct xr_trace_options *options = &pass->trace->options;
	GHashTableIter walk;
	void *process;

	if (!series->has_notes && !series->scanned && !options->in_ticks &&
	    !find_origin(series, error))
		return false;
	pass->series = series;
	g_ptr_array_set_size(pass->processes, 0);
	g_hash_table_iter_init(&walk, series->processes);
	while (g_hash_table_iter_next(&walk, NULL, &process))
		g_ptr_array_add(pass->processes, process);
	g_ptr_array_sort(pass->processes, compare_processes);
	if (series->has_notes) {
		struct xr_process *only = pass->processes->pdata[0];

		only->selected = xr_selection_accepts(options->selection.processes, only->pid,
						      only->program);
		if (!only->selected ||
		    (options->selection.thread && options->selection.thread->process != only))
			return true;
	}
	for (unsigned i = 0; i < pass->processes->len; i++)
		start_process(pass->processes->pdata[i]);
	if (!read_parts(pass, series, error))
		return false;
	for (unsigned i = 0; i < pass->processes->len; i++)
		finish_process(pass, pass->processes->pdata[i]);
	return true;
}

static bool read_once(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		      GError **error)
{
	g_autoptr(GPtrArray) processes = g_ptr_array_new();
	g_autoptr(GArray) states = xr_slots_new(sizeof(struct thread_state), NULL);
	struct xr_event_pass pass = { { .emit = emit },	     trace, visitor, data, states,
				      .processes = processes };
	bool good = true;

	trace->passes++;
	trace->counts = (struct xr_counts){ 0 };
	for (unsigned i = 0; i < trace->series->len; i++) {
		const struct xr_series *series = trace->series->pdata[i];

		for (unsigned j = 0; j < series->logs->len; j++)
			pass.total_bytes += ((struct xr_log *)series->logs->pdata[j])->size_bytes;
	}
	for (unsigned i = 0; good && !pass.stopped && i < trace->series->len; i++)
		good = read_series(&pass, trace->series->pdata[i], error);
	report_progress(&pass, pass.total_bytes);
	return good && (!is_cancelled(trace) || XR_FAIL(error, "interrupted"));
}

static bool ignore_event(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			 const struct xr_event *event G_GNUC_UNUSED)
{
	return true;
}

bool xr_events_read(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		    GError **error)
{
	static const struct xr_event_visitor naming = { ignore_event,
							.read_chunks = xr_event_pass_skim };

	/* A thread may be named late or renamed, so choosing threads by name needs a pass first. */
	if (!trace->passes && visitor && xr_selection_names_threads(&trace->options.selection) &&
	    !read_once(trace, &naming, NULL, error))
		return false;
	return read_once(trace, visitor, data, error);
}
