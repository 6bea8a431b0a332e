#include "trace/schedule.h"

#include <stdatomic.h>

/* Most calls lie in the same stretch of computing as the call before. */
static _Thread_local struct {
	uint64_t version; /* of the schedule */
	const struct xr_thread *thread;
	uint64_t from_ns;
	uint64_t to_ns;
} computing;

/* Relaxed: it only has to give each caller another number. */
static _Atomic uint64_t last_version;

struct thread_spans {
	struct xr_paged_array *spans[XR_SCHEDULE_STATES];
};

/* A time, and where it lies among the spans of one array. */
struct span_position {
	uint64_t count;		   /* of the spans that start before that time */
	struct xr_state_span last; /* of those; zeroes if there is none */
};

static struct xr_paged_array *spans_new(const struct xr_process *process)
{
	return xr_paged_array_new(process->trace->page_file, sizeof(struct xr_state_span), 1);
}

static struct xr_state_span span_at(const struct xr_paged_array *spans, uint64_t index)
{
	return XR_PAGED_AT(spans, struct xr_state_span, index);
}

static void free_thread(void *pointer)
{
	struct thread_spans *thread = pointer;

	for (int state = 0; state < XR_SCHEDULE_STATES; state++)
		xr_paged_array_free(thread->spans[state]);
	g_free(thread);
}

static struct span_position find_position(const struct xr_paged_array *spans, uint64_t time_ns)
{
	struct span_position position = { .count = xr_paged_array_count_below(spans, &time_ns) };

	if (position.count)
		position.last = span_at(spans, position.count - 1);
	return position;
}

static uint64_t sum_before(const struct xr_paged_array *spans, struct span_position position,
			   uint64_t time_ns)
{
	if (time_ns >= position.last.end_ns)
		return position.last.sum_ns;

	uint64_t earlier_ns = position.count > 1 ? span_at(spans, position.count - 2).sum_ns : 0;

	return MIN(position.last.sum_ns, earlier_ns + (time_ns - position.last.start_ns));
}

/* What the spans of one array have within a stretch of time. */
struct span_overlap {
	uint64_t ns;
	uint64_t starts;
	struct span_position end;
};

static struct span_overlap find_overlap(const struct xr_paged_array *spans, uint64_t start_ns,
					uint64_t end_ns)
{
	const struct span_position end = find_position(spans, end_ns);
	const struct span_position start =
		!end.count || end.last.start_ns < start_ns ? end : find_position(spans, start_ns);

	return (struct span_overlap){ sum_before(spans, end, end_ns) -
					      sum_before(spans, start, start_ns),
				      end.count - start.count, end };
}

/* Whatever the file says, the spans stay in order. The time in `excluded` is left out of the sum.
 */
static void append(struct xr_paged_array *spans, uint64_t start_ns, uint64_t end_ns,
		   const struct xr_paged_array *excluded)
{
	struct xr_state_span *last = xr_paged_array_last(spans);
	struct xr_state_span span = { MAX(start_ns, last ? last->end_ns : 0), end_ns,
				      last ? last->sum_ns : 0 };

	if (span.end_ns <= span.start_ns)
		return;
	span.sum_ns += end_ns - span.start_ns - find_overlap(excluded, span.start_ns, end_ns).ns;
	if (last && last->end_ns == span.start_ns && !excluded)
		*last = (struct xr_state_span){ last->start_ns, end_ns, span.sum_ns };
	else
		xr_paged_array_add(spans, &span);
}

static struct thread_spans *add_thread(const struct xr_process *process, uint32_t tid)
{
	const struct xr_schedule *schedule = process->schedule;
	struct thread_spans *thread = g_hash_table_lookup(schedule->threads, GUINT_TO_POINTER(tid));

	if (thread)
		return thread;
	thread = g_new(struct thread_spans, 1);
	for (int state = 0; state < XR_SCHEDULE_STATES; state++)
		thread->spans[state] = spans_new(process);
	g_hash_table_insert(schedule->threads, GUINT_TO_POINTER(tid), thread);
	return thread;
}

/* A note's period, on the trace's clock and on CLOCK_MONOTONIC. */
struct noted_period {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t monotonic_ns;
};

static uint64_t time_at(const struct noted_period *period, __int128 offset_ns)
{
	__int128 time_ns =
		period->start_ns + MIN(offset_ns, period->monotonic_ns) *
					   MIN(period->end_ns - period->start_ns, INT64_MAX) /
					   period->monotonic_ns;

	return (uint64_t)MAX(time_ns, 0);
}

void xr_schedule_add(struct xr_process *process, const struct xr_note *note)
{
	const uint64_t end_tsc = xr_note_number(note, XR_SCHEDULE_END_TSC);
	const struct noted_period period = {
		xr_process_ns(process, xr_note_number(note, XR_SCHEDULE_START_TSC)),
		xr_process_ns(process, end_tsc), xr_note_number(note, XR_SCHEDULE_LENGTH_NS)
	};
	struct xr_schedule *schedule = process->schedule;
	struct xr_schedule_span span;

	if (!schedule) {
		process->schedule = schedule = g_new0(struct xr_schedule, 1);
		schedule->known = spans_new(process);
		schedule->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
	}
	if (end_tsc <= schedule->noted_tsc)
		return;
	schedule->noted_tsc = end_tsc;
	schedule->lost += xr_note_number(note, XR_SCHEDULE_LOST);
	schedule->version = atomic_fetch_add_explicit(&last_version, 1, memory_order_relaxed) + 1;
	if (period.end_ns <= period.start_ns || !period.monotonic_ns)
		return;
	append(schedule->known, period.start_ns,
	       time_at(&period, xr_note_number(note, XR_SCHEDULE_COMPLETE_NS)), NULL);
	for (size_t at = 0; at + sizeof(span) <= note->tail_bytes; at += sizeof(span)) {
		memcpy(&span, (const uint8_t *)note->tail + at, sizeof(span));
		if (span.state >= XR_SCHEDULE_STATES)
			continue;

		struct xr_paged_array **spans = add_thread(process, span.tid)->spans;

		append(spans[span.state], time_at(&period, span.start_ns),
		       time_at(&period, (__int128)span.start_ns + span.duration_ns),
		       span.state == XR_SCHEDULE_FAULT ? spans[XR_SCHEDULE_PREEMPTED] : NULL);
	}
}

const struct xr_paged_array *xr_schedule_spans(const struct xr_thread *thread,
					       enum xr_schedule_state state)
{
	const struct xr_schedule *schedule = thread->process->schedule;
	const struct thread_spans *found =
		schedule ? g_hash_table_lookup(schedule->threads, GUINT_TO_POINTER(thread->tid))
			 : NULL;

	return found ? found->spans[state] : NULL;
}

const struct xr_paged_array *xr_schedule_known(const struct xr_process *process)
{
	return process->schedule ? process->schedule->known : NULL;
}

/* Finds each state's overlap. It also remembers the stretch of computing around the end, which may
 * be empty. Returns the time of which the schedule is known. */
static uint64_t find_overlaps(const struct xr_thread *thread, uint64_t start_ns, uint64_t end_ns,
			      struct span_overlap overlaps[XR_SCHEDULE_STATES])
{
	const struct xr_schedule *schedule = thread->process->schedule;
	const struct thread_spans *own =
		g_hash_table_lookup(schedule->threads, GUINT_TO_POINTER(thread->tid));
	const struct span_overlap known = find_overlap(schedule->known, start_ns, end_ns);

	computing.version = schedule->version;
	computing.thread = thread;
	computing.from_ns = known.end.count ? known.end.last.start_ns : UINT64_MAX;
	computing.to_ns = known.end.last.end_ns;
	for (enum xr_schedule_state state = 0; own && state < XR_SCHEDULE_STATES; state++) {
		const struct xr_paged_array *spans = own->spans[state];
		const struct span_position *end = &overlaps[state].end;

		overlaps[state] = find_overlap(spans, start_ns, end_ns);
		computing.from_ns = MAX(computing.from_ns, end->last.end_ns);
		if (end->count < xr_paged_array_length(spans))
			computing.to_ns = MIN(computing.to_ns, span_at(spans, end->count).start_ns);
	}
	return known.ns;
}

struct xr_time_split xr_schedule_split(const struct xr_thread *thread, uint64_t start_ns,
				       uint64_t end_ns)
{
	const struct xr_schedule *schedule = thread->process->schedule;
	struct xr_time_split split = { 0 };

	if (!schedule || (computing.version == schedule->version && computing.thread == thread &&
			  start_ns >= computing.from_ns && end_ns <= computing.to_ns)) {
		split.ns[schedule ? XR_TIME_COMPUTING : XR_TIME_UNKNOWN] = end_ns - start_ns;
		return split;
	}

	struct span_overlap overlaps[XR_SCHEDULE_STATES] = { 0 };
	uint64_t left_ns = end_ns - start_ns;
	const uint64_t unknown_ns = left_ns - find_overlaps(thread, start_ns, end_ns, overlaps);

	left_ns -= split.ns[XR_TIME_BLOCKED] = overlaps[XR_SCHEDULE_BLOCKED].ns;
	left_ns -= split.ns[XR_TIME_PREEMPTED] = MIN(overlaps[XR_SCHEDULE_PREEMPTED].ns, left_ns);
	left_ns -= split.ns[XR_TIME_UNKNOWN] = MIN(unknown_ns, left_ns);
	split.ns[XR_TIME_COMPUTING] = left_ns;
	split.ns[XR_TIME_FAULTS] = overlaps[XR_SCHEDULE_FAULT].ns;
	split.major_faults = overlaps[XR_SCHEDULE_FAULT].starts;
	return split;
}

bool xr_schedule_is_recorded(const struct xr_trace *trace)
{
	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (process->selected && process->schedule)
			return true;
	}
	return false;
}

uint64_t xr_schedule_lost(const struct xr_trace *trace)
{
	uint64_t lost = 0;

	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		lost += process->selected && process->schedule ? process->schedule->lost : 0;
	}
	return lost;
}
