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
	GArray *spans[XR_SCHEDULE_STATES];
};

static GArray *spans_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct xr_state_span));
}

static struct xr_state_span *span_at(const GArray *spans, unsigned index)
{
	return &g_array_index(spans, struct xr_state_span, index);
}

static void free_thread(void *pointer)
{
	struct thread_spans *thread = pointer;

	for (int state = 0; state < XR_SCHEDULE_STATES; state++)
		g_array_unref(thread->spans[state]);
	g_free(thread);
}

/* How many spans start before that time. */
static unsigned count_before(const GArray *spans, uint64_t time_ns)
{
	unsigned low = 0, high = spans ? spans->len : 0;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (span_at(spans, middle)->start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t sum_before(const GArray *spans, uint64_t time_ns)
{
	unsigned count = count_before(spans, time_ns);

	if (!spans || count == 0)
		return 0;

	const struct xr_state_span *last = span_at(spans, count - 1);
	uint64_t earlier_ns = count > 1 ? last[-1].sum_ns : 0;

	return MIN(last->sum_ns, earlier_ns + (time_ns - last->start_ns));
}

static uint64_t overlap_ns(const GArray *spans, uint64_t start_ns, uint64_t end_ns)
{
	return sum_before(spans, end_ns) - sum_before(spans, start_ns);
}

/* Whatever the file says, the spans stay in order. The time in `excluded` is left out of the sum.
 */
static void append(GArray *spans, uint64_t start_ns, uint64_t end_ns, const GArray *excluded)
{
	struct xr_state_span *last = spans->len ? span_at(spans, spans->len - 1) : NULL;
	struct xr_state_span span = { MAX(start_ns, last ? last->end_ns : 0), end_ns,
				      last ? last->sum_ns : 0 };

	if (span.end_ns <= span.start_ns)
		return;
	span.sum_ns += end_ns - span.start_ns - overlap_ns(excluded, span.start_ns, end_ns);
	if (last && last->end_ns == span.start_ns && !excluded)
		*last = (struct xr_state_span){ last->start_ns, end_ns, span.sum_ns };
	else
		g_array_append_val(spans, span);
}

static struct thread_spans *add_thread(struct xr_schedule *schedule, uint32_t tid)
{
	struct thread_spans *thread = g_hash_table_lookup(schedule->threads, GUINT_TO_POINTER(tid));

	if (thread)
		return thread;
	thread = g_new(struct thread_spans, 1);
	for (int state = 0; state < XR_SCHEDULE_STATES; state++)
		thread->spans[state] = spans_new();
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
		schedule->known = spans_new();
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

		GArray **spans = add_thread(schedule, span.tid)->spans;

		append(spans[span.state], time_at(&period, span.start_ns),
		       time_at(&period, (__int128)span.start_ns + span.duration_ns),
		       span.state == XR_SCHEDULE_FAULT ? spans[XR_SCHEDULE_PREEMPTED] : NULL);
	}
}

const GArray *xr_schedule_spans(const struct xr_thread *thread, enum xr_schedule_state state)
{
	const struct xr_schedule *schedule = thread->process->schedule;
	const struct thread_spans *found =
		schedule ? g_hash_table_lookup(schedule->threads, GUINT_TO_POINTER(thread->tid))
			 : NULL;

	return found ? found->spans[state] : NULL;
}

const GArray *xr_schedule_known(const struct xr_process *process)
{
	return process->schedule ? process->schedule->known : NULL;
}

/* Remembers the stretch of computing around that time, which may be empty. */
static void find_computing(const struct xr_schedule *schedule, const struct xr_thread *thread,
			   uint64_t time_ns)
{
	unsigned count = count_before(schedule->known, time_ns);
	uint64_t from_ns = count ? span_at(schedule->known, count - 1)->start_ns : UINT64_MAX;
	uint64_t to_ns = count ? span_at(schedule->known, count - 1)->end_ns : 0;

	for (enum xr_schedule_state state = 0; state < XR_SCHEDULE_STATES; state++) {
		const GArray *spans = xr_schedule_spans(thread, state);

		count = count_before(spans, time_ns);
		if (spans && count)
			from_ns = MAX(from_ns, span_at(spans, count - 1)->end_ns);
		if (spans && count < spans->len)
			to_ns = MIN(to_ns, span_at(spans, count)->start_ns);
	}
	computing.version = schedule->version;
	computing.thread = thread;
	computing.from_ns = from_ns;
	computing.to_ns = to_ns;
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

	const GArray *faults = xr_schedule_spans(thread, XR_SCHEDULE_FAULT);
	uint64_t left_ns = end_ns - start_ns;

	left_ns -= split.ns[XR_TIME_BLOCKED] =
		overlap_ns(xr_schedule_spans(thread, XR_SCHEDULE_BLOCKED), start_ns, end_ns);

	uint64_t preempted_ns =
		overlap_ns(xr_schedule_spans(thread, XR_SCHEDULE_PREEMPTED), start_ns, end_ns);
	uint64_t unknown_ns = end_ns - start_ns - overlap_ns(schedule->known, start_ns, end_ns);

	left_ns -= split.ns[XR_TIME_PREEMPTED] = MIN(preempted_ns, left_ns);
	left_ns -= split.ns[XR_TIME_UNKNOWN] = MIN(unknown_ns, left_ns);
	split.ns[XR_TIME_COMPUTING] = left_ns;
	split.ns[XR_TIME_FAULTS] = overlap_ns(faults, start_ns, end_ns);
	split.major_faults = count_before(faults, end_ns) - count_before(faults, start_ns);
	find_computing(schedule, thread, end_ns);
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
