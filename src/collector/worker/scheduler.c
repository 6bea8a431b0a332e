#include "collector/worker/scheduler.h"

#include "common/units.h"
#include "tracee/namespace.h"
#include "tracee/perf_events.h"
#include "tracee/procfs.h"
#include "tracee/thread_counters.h"
#include "util/errors.h"

#include <limits.h>
#include <sys/mman.h>

enum {
	BUSY_MS = 10,
	QUIET_MS = 100,
	SAMPLE_MS = 20,	       /* without perf events; with them, QUIET_MS */
	SAMPLING_ONE_IN = 100, /* of the time at most, however many threads there are */
	/* A period ends at either limit. Readers take the clocks to run evenly during it. */
	PERIOD_SPANS = 4096,
	PERIOD_NS = 1000000000,
	WRITE_BYTES = 256 << 10,
	MOST_WAITING_BYTES = 16 << 20,
};

struct followed_thread {
	uint32_t inner_tid;	 /* as the trace has it */
	enum xr_perf_kind state; /* blocked, preempted or running */
	bool is_unsure;		 /* it was runnable at the start, and has had no record since */
	uint64_t since_ns;
	uint64_t fault_ns; /* when its latest page fault began, or 0 */
};

struct waiting_note {
	uint8_t type;
	uint64_t numbers[XR_SCHEDULE_NUMBERS];
	GArray *items; /* spans or counters, which have one size */
};

static atomic_flag *said_refusal; /* shared by a supervisor's workers; may be NULL */

void xr_scheduler_prepare(void)
{
	if (said_refusal)
		return;

	void *page = mmap(NULL, sizeof(*said_refusal), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	said_refusal = page == MAP_FAILED ? NULL : page;
}

static uint64_t ns_of(const struct xr_clock *clock)
{
	return clock->readings[XR_CLOCK_MONOTONIC_NS];
}

static struct xr_clock read_clocks(const struct xr_scheduler *self)
{
	struct xr_clock now;

	xr_clocks_read(self->clocks, now.readings);
	return now;
}

/* Returns NULL for a thread in a container that ended before we could look up its id there. */
static struct followed_thread *thread_of(struct xr_scheduler *self, uint32_t tid)
{
	struct followed_thread *thread = g_hash_table_lookup(self->threads, GUINT_TO_POINTER(tid));

	if (thread)
		return thread;

	bool is_contained = self->view->pid != self->view->identity.pid;
	uint32_t inner_tid = is_contained ? xr_namespace_inner_id(tid) : tid;

	if (is_contained && inner_tid == tid)
		return NULL;
	thread = g_new(struct followed_thread, 1);
	*thread = (struct followed_thread){ .inner_tid = inner_tid, .state = XR_PERF_RUNNING };
	g_hash_table_insert(self->threads, GUINT_TO_POINTER(tid), thread);
	return thread;
}

/* Starts a period that follows no other: at first, and after a loss. */
static void restart(struct xr_scheduler *self)
{
	self->start = read_clocks(self);

	g_autoptr(GArray) states = xr_perf_thread_states(self->view->pid);

	g_hash_table_remove_all(self->threads);
	for (unsigned i = 0; i < states->len; i++) {
		const struct xr_perf_record *state =
			&g_array_index(states, struct xr_perf_record, i);
		struct followed_thread *thread = thread_of(self, state->tid);

		if (thread)
			*thread = (struct followed_thread){ thread->inner_tid, state->kind,
							    state->kind == XR_PERF_RUNNING,
							    .since_ns = ns_of(&self->start) };
	}
}

static void add_span(struct xr_scheduler *self, const struct followed_thread *thread,
		     enum xr_schedule_state state, uint64_t start_ns, uint64_t end_ns)
{
	const struct xr_schedule_span span = { thread->inner_tid, state,
					       (int64_t)(start_ns - ns_of(&self->start)),
					       end_ns - start_ns };

	if (end_ns > start_ns)
		g_array_append_val(self->spans, span);
}

static void add_time_off_cpu(struct xr_scheduler *self, struct followed_thread *thread,
			     uint64_t end_ns)
{
	if (thread->state == XR_PERF_RUNNING)
		return;
	add_span(self, thread,
		 thread->state == XR_PERF_BLOCKED ? XR_SCHEDULE_BLOCKED : XR_SCHEDULE_PREEMPTED,
		 thread->since_ns, end_ns);
	thread->since_ns = end_ns;
}

static void follow(struct xr_scheduler *self, struct followed_thread *thread,
		   const struct xr_perf_record *record)
{
	if (record->kind == XR_PERF_EXITED) {
		g_hash_table_remove(self->threads, GUINT_TO_POINTER(record->tid));
		return;
	}
	if (record->kind == XR_PERF_RUNNING) {
		if (thread->is_unsure)
			thread->state = XR_PERF_PREEMPTED;
		add_time_off_cpu(self, thread, record->time_ns);
	} else if (record->kind == XR_PERF_FAULT_BEGAN) {
		thread->fault_ns = record->time_ns;
	} else if (record->kind == XR_PERF_MAJOR_FAULT_ENDED && thread->fault_ns) {
		add_span(self, thread, XR_SCHEDULE_FAULT, thread->fault_ns, record->time_ns);
		thread->fault_ns = 0;
	}
	thread->state = MIN(record->kind, XR_PERF_RUNNING);
	thread->since_ns = record->time_ns;
	thread->is_unsure = false;
}

static size_t tail_bytes(const struct waiting_note *note)
{
	return note->items->len * sizeof(struct xr_schedule_span);
}

static void drop_oldest_note(struct xr_scheduler *self)
{
	struct waiting_note *note = g_queue_pop_head(&self->notes);

	self->waiting_bytes -= sizeof(*note) + tail_bytes(note);
	if (note->type == XR_NOTE_SCHEDULE)
		self->overwritten += note->items->len + note->numbers[XR_SCHEDULE_LOST];
	g_array_unref(note->items);
	g_free(note);
}

/* Takes over the note's items. */
static void add_note(struct xr_scheduler *self, const struct waiting_note *note)
{
	g_queue_push_tail(&self->notes, g_memdup2(note, sizeof(*note)));
	self->waiting_bytes += sizeof(*note) + tail_bytes(note);
	while (self->waiting_bytes > MOST_WAITING_BYTES)
		drop_oldest_note(self);
}

static void sample_counters(struct xr_scheduler *self)
{
	const uint64_t cpu_ns = xr_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct waiting_note note = { .type = XR_NOTE_COUNTERS };

	note.numbers[XR_SCHEDULE_START_TSC] = xr_clocks_ticks(self->clocks);
	note.items = xr_thread_counters_read(self->view->pid);
	note.numbers[XR_SCHEDULE_END_TSC] = xr_clocks_ticks(self->clocks);
	for (unsigned i = 0; self->view->pid != self->view->identity.pid && i < note.items->len;
	     i++) {
		uint32_t *tid = &g_array_index(note.items, struct xr_thread_counters, i).tid;

		*tid = xr_namespace_inner_id(*tid);
	}
	add_note(self, &note);

	uint64_t cost_ns = xr_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	uint64_t interval_ns = (self->events ? QUIET_MS : SAMPLE_MS) * XR_NS_PER_MS;

	self->next_sample_ns =
		xr_clock_ns(CLOCK_MONOTONIC) + MAX(interval_ns, cost_ns * SAMPLING_ONE_IN);
}

/* Ends the period at `end_ns`, which is `now` or earlier. */
static void end_period(struct xr_scheduler *self, const struct xr_clock *now, uint64_t end_ns)
{
	GHashTableIter threads;
	void *thread;

	g_hash_table_iter_init(&threads, self->threads);
	while (g_hash_table_iter_next(&threads, NULL, &thread))
		add_time_off_cpu(self, thread, end_ns);

	const struct waiting_note note = {
		XR_NOTE_SCHEDULE,
		{ [XR_SCHEDULE_START_TSC] = self->start.readings[XR_CLOCK_TSC],
		  [XR_SCHEDULE_END_TSC] = now->readings[XR_CLOCK_TSC],
		  [XR_SCHEDULE_LENGTH_NS] = ns_of(now) - ns_of(&self->start),
		  [XR_SCHEDULE_COMPLETE_NS] = end_ns - ns_of(&self->start),
		  [XR_SCHEDULE_LOST] = self->lost },
		self->spans,
	};

	add_note(self, &note);
	self->start = *now;
	self->spans = g_array_new(FALSE, FALSE, sizeof(struct xr_schedule_span));
	self->lost = 0;
}

static void read_records(struct xr_scheduler *self, bool must_end_period)
{
	const struct xr_clock now = read_clocks(self);
	const uint64_t start_ns = ns_of(&self->start);
	struct xr_perf_reading reading =
		xr_perf_events_read(self->events, ns_of(&now), self->records);
	uint64_t end_ns = MAX(reading.complete_ns, start_ns);

	self->is_busy = reading.is_busy;
	self->lost += reading.dropped;
	for (unsigned i = 0; i < self->records->len; i++) {
		const struct xr_perf_record *record =
			&g_array_index(self->records, struct xr_perf_record, i);

		if (record->time_ns < start_ns)
			continue;

		struct followed_thread *thread =
			record->time_ns <= end_ns ? thread_of(self, record->tid) : NULL;

		if (thread) {
			follow(self, thread, record);
		} else {
			end_ns = MIN(end_ns, record->time_ns);
			self->lost++;
		}
	}
	/* The kernel gives its count with its next record, and there may never be one. */
	if (end_ns < ns_of(&now))
		self->lost = MAX(self->lost, 1);
	if (must_end_period || end_ns < ns_of(&now) || self->spans->len >= PERIOD_SPANS ||
	    end_ns - start_ns >= PERIOD_NS)
		end_period(self, &now, end_ns);
	if (end_ns < ns_of(&now))
		restart(self);
}

static char *start(struct xr_scheduler *self)
{
	g_autoptr(GError) error = NULL;
	int result = self->view->pid ? xr_procfs_maps_segment(self->view->pid, self->view->fd) : 0;

	if (result == -ESRCH)
		return NULL;
	if (!self->view->pid || result)
		return g_strdup("time off the CPU is unknown, since the collector may not inspect "
				"the process");
	self->samples = true;
	self->events = xr_perf_events_open(self->view->pid, &error);
	if (!self->events)
		return error ? g_strconcat("time off the CPU is unknown, but for samples: ",
					   error->message, NULL)
			     : NULL;
	self->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->records = g_array_new(FALSE, FALSE, sizeof(struct xr_perf_record));
	self->spans = g_array_new(FALSE, FALSE, sizeof(struct xr_schedule_span));
	restart(self);
	return NULL;
}

static void stop(struct xr_scheduler *self)
{
	self->samples = false;
	g_clear_pointer(&self->events, xr_perf_events_close);
	g_clear_pointer(&self->threads, g_hash_table_unref);
	g_clear_pointer(&self->records, g_array_unref);
	g_clear_pointer(&self->spans, g_array_unref);
}

void xr_scheduler_fini(struct xr_scheduler *self)
{
	stop(self);
	xr_scheduler_clear(self);
}

char *xr_scheduler_step(struct xr_scheduler *self, const struct xr_view *view,
			const struct xr_clocks *clocks, bool is_wanted)
{
	bool starts = is_wanted && !self->is_wanted;

	self->view = view;
	self->clocks = clocks;
	self->is_wanted = is_wanted;
	if (self->events)
		read_records(self, !is_wanted);
	if (!is_wanted)
		stop(self);

	char *warning = starts ? start(self) : NULL;

	if (warning && !(said_refusal && atomic_flag_test_and_set(said_refusal)))
		xr_log("%s", warning);
	if (self->samples && xr_clock_ns(CLOCK_MONOTONIC) >= self->next_sample_ns)
		sample_counters(self);
	return warning;
}

void xr_scheduler_read(struct xr_scheduler *self)
{
	if (self->events)
		read_records(self, false);
}

unsigned xr_scheduler_timeout_ms(const struct xr_scheduler *self)
{
	if (!self->events)
		return self->samples ? SAMPLE_MS : UINT_MAX;
	return self->is_busy ? BUSY_MS : QUIET_MS;
}

bool xr_scheduler_needs_write(const struct xr_scheduler *self)
{
	return self->waiting_bytes > WRITE_BYTES;
}

void xr_scheduler_append_to(struct xr_scheduler *self, struct xr_batch *batch)
{
	if (self->events)
		read_records(self, true);
	for (const GList *link = self->notes.head; link && !batch->is_basic; link = link->next) {
		struct waiting_note *note = link->data;
		bool is_schedule = note->type == XR_NOTE_SCHEDULE;

		if (is_schedule) {
			note->numbers[XR_SCHEDULE_LOST] += self->overwritten;
			self->overwritten = 0;
		}
		xr_bytes_put_note(&batch->head,
				  &(struct xr_note){ note->type,
						     is_schedule ? XR_SCHEDULE_NUMBERS
								 : XR_SCHEDULE_END_TSC + 1,
						     note->numbers, note->items->data,
						     tail_bytes(note) },
				  0);
	}
}

void xr_scheduler_clear(struct xr_scheduler *self)
{
	while (self->notes.length)
		drop_oldest_note(self);
	self->overwritten = 0;
}
