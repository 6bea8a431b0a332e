#include "trace/clock_filter.h"

#include "common/ticks.h"
#include "common/units.h"
#include "trace/clock_periods.h"

struct thread_clock {
	uint32_t tid;
	bool has_events;
	unsigned period;
	uint64_t tsc;	/* of its last event */
	uint64_t ticks; /* the same, corrected */
	uint64_t highest_tsc;
	uint64_t extra_ticks; /* makes up for steps back that no clock note explains */
};

struct xr_clock_filter {
	const struct xr_series *series;
	bool (*emit)(void *data, const struct xr_event *event);
	void *data;
	uint64_t second_ticks;	     /* 0 if the filter is not to act */
	GHashTable *threads;	     /* struct thread_clock, by tid */
	struct thread_clock *thread; /* of the last event */
	GPtrArray *warnings;
	bool said_unexplained;

	/* Until there is a sign of a jump. */
	struct xr_clock_track track;
	uint64_t horizon_tsc; /* UINT64_MAX before the first clock note */

	GArray *periods;	/* from then on: struct xr_clock_period */
	uint64_t reading_ticks; /* of the latest clock note so far */
	uint64_t event_ticks;	/* of the latest event so far */
	bool has_gap;		/* in this part */
};

struct xr_clock_filter *xr_clock_filter_new(const struct xr_series *series,
					    bool (*emit)(void *data, const struct xr_event *event),
					    void *data)
{
	struct xr_clock_filter *self = g_new0(struct xr_clock_filter, 1);
	const struct xr_log *log = series->logs->pdata[0];

	self->series = series;
	self->emit = emit;
	self->data = data;
	self->second_ticks = log->ours ? xr_series_rate(series) : 0;
	self->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->warnings = g_ptr_array_new_with_free_func(g_free);
	self->track.ticks_per_ns = (double)self->second_ticks / XR_NS_PER_S;
	self->horizon_tsc = UINT64_MAX;
	if (series->numbers[XR_PROCESS_PART] == 0)
		self->event_ticks = series->numbers[XR_PROCESS_START_TSC];
	return self;
}

void xr_clock_filter_free(struct xr_clock_filter *self)
{
	if (!self)
		return;
	g_clear_pointer(&self->periods, g_array_unref);
	g_ptr_array_unref(self->warnings);
	g_hash_table_unref(self->threads);
	g_free(self);
}

const GPtrArray *xr_clock_filter_warnings(const struct xr_clock_filter *self)
{
	return self->warnings;
}

static void read_periods(struct xr_clock_filter *self)
{
	if (!self->periods)
		self->periods = xr_clock_periods_read(self->series, self->warnings);
}

static const struct xr_clock_period *period_at(const struct xr_clock_filter *self, unsigned index)
{
	return &g_array_index(self->periods, struct xr_clock_period, index);
}

static bool holds(const struct xr_clock_period *period, uint64_t tsc)
{
	return tsc >= period->lowest_tsc && tsc <= period->highest_tsc;
}

static bool is_before(uint64_t ticks, uint64_t other)
{
	return ticks < other && other - ticks > XR_TSC_SKEW_TICKS;
}

static uint64_t distance(const struct xr_clock_period *period, uint64_t tsc, uint64_t near_ticks)
{
	uint64_t ticks = xr_clock_period_ticks(period, tsc);

	return MAX(ticks, near_ticks) - MIN(ticks, near_ticks);
}

/* Finds the period of the thread's next event. After the counter restarts, it goes through the same
 * values again, so a thread that has been silent for long goes in the period that puts its event
 * nearest to `near_ticks`. */
static unsigned find_period(const struct xr_clock_filter *self, const struct thread_clock *thread,
			    uint64_t tsc, uint64_t near_ticks)
{
	const uint64_t step = thread->has_events ? tsc - MIN(tsc, thread->tsc) : UINT64_MAX;
	unsigned best = thread->period;
	bool fits = holds(period_at(self, best), tsc) && !is_before(tsc, thread->tsc);

	for (unsigned i = best + 1; i < self->periods->len; i++) {
		const struct xr_clock_period *period = period_at(self, i);

		if (fits && step < (period->went_back ? self->second_ticks : period->least_step))
			break;
		if (holds(period, tsc) &&
		    (!fits || (!period->went_back && i == best + 1) ||
		     distance(period, tsc, near_ticks) <
			     distance(period_at(self, best), tsc, near_ticks))) {
			best = i;
			fits = true;
		}
	}
	return best;
}

/* Whether a step of the thread to `tsc` may hold the small jump that begins this period. */
static bool may_hold_jump(const struct xr_clock_filter *self, unsigned index,
			  const struct thread_clock *thread, uint64_t tsc)
{
	if (index == 0 || index >= self->periods->len)
		return false;

	const struct xr_clock_period *period = period_at(self, index);

	return period->is_vague && tsc >= period->lowest_tsc &&
	       thread->tsc <= period[-1].highest_tsc &&
	       tsc - MIN(tsc, thread->tsc) >= period->least_step;
}

static void warn_unexplained(struct xr_clock_filter *self)
{
	if (!self->said_unexplained)
		g_ptr_array_add(self->warnings,
				g_strdup("a thread's time jumps where no clock reading explains "
					 "it, as after a "
					 "suspend, a migration or damage; calls that span that are "
					 "marked, their "
					 "durations are wrong, and they are in no percentile"));
	self->said_unexplained = true;
}

/* Events are written soon after they happen, except in a flight snapshot whose buffer never filled.
 * That goes on, in order of time, from the events before it. */
static uint64_t expected_ticks(const struct xr_clock_filter *self)
{
	return self->series->numbers[XR_PROCESS_MODE] && self->event_ticks && !self->has_gap
		       ? self->event_ticks
		       : self->reading_ticks;
}

static void move_thread(struct xr_clock_filter *self, struct thread_clock *thread, uint64_t tsc,
			uint64_t ticks)
{
	thread->has_events = true;
	thread->tsc = tsc;
	thread->highest_tsc = MAX(thread->highest_tsc, tsc);
	thread->ticks = ticks;
	self->event_ticks = MAX(self->event_ticks, ticks);
}

/* Moves the thread to its next event. Returns whether a jump may lie in between. */
static bool step_thread(struct xr_clock_filter *self, struct thread_clock *thread, uint64_t tsc)
{
	const unsigned index = find_period(self, thread, tsc, expected_ticks(self));
	const struct xr_clock_period *period = period_at(self, index);
	bool jumped = index != thread->period;
	bool may_jump = jumped || may_hold_jump(self, index, thread, tsc) ||
			may_hold_jump(self, index + 1, thread, tsc);

	if (jumped)
		thread->extra_ticks = 0;

	uint64_t ticks = xr_clock_period_ticks(period, tsc) + thread->extra_ticks;
	bool went_back = is_before(ticks, thread->ticks);
	bool left_period =
		tsc > period->highest_tsc && tsc - MIN(tsc, thread->tsc) > self->second_ticks;
	bool had_events = thread->has_events;

	if (went_back)
		thread->extra_ticks += thread->ticks - ticks;
	if (had_events && !jumped && (went_back || left_period)) {
		may_jump = true;
		warn_unexplained(self);
	}
	thread->period = index;
	move_thread(self, thread, tsc, MAX(ticks, thread->ticks));
	return had_events && may_jump;
}

static bool emit_corrected(struct xr_clock_filter *self, struct thread_clock *thread,
			   struct xr_event event)
{
	bool may_jump = step_thread(self, thread, event.tsc);
	const struct xr_event jump = { XR_EV_CLOCK_JUMP, .pid = event.pid, .tid = event.tid,
				       .tsc = thread->ticks,
				       .end_tsc = period_at(self, thread->period)->first_ticks };

	event.tsc = thread->ticks;
	return (!may_jump || self->emit(self->data, &jump)) && self->emit(self->data, &event);
}

/* Whether the rest of a run, after its first event, is far from any jump. */
static bool is_even(const struct xr_clock_filter *self, const struct thread_clock *thread,
		    uint64_t end_tsc)
{
	const struct xr_clock_period *period = period_at(self, thread->period);

	return period->scale == 1 && end_tsc >= thread->tsc && holds(period, end_tsc) &&
	       !may_hold_jump(self, thread->period, thread, end_tsc) &&
	       find_period(self, thread, end_tsc, expected_ticks(self)) == thread->period &&
	       !may_hold_jump(self, thread->period + 1, thread, end_tsc);
}

static bool emit_corrected_run(struct xr_clock_filter *self, struct thread_clock *thread,
			       struct xr_event run)
{
	while (run.count) {
		xr_run_next(&run);
		run.count--;

		const struct xr_event one = { run.kind,	      run.cpu,	    .pid = run.pid,
					      .tid = run.tid, .id = run.id, .tsc = run.tsc };

		if (!emit_corrected(self, thread, one))
			return false;
		if (run.count && is_even(self, thread, run.end_tsc)) {
			run.kind = XR_EV_RUN;
			run.tsc = thread->ticks;
			move_thread(self, thread, run.end_tsc, run.tsc + run.end_tsc - thread->tsc);
			run.end_tsc = thread->ticks;
			return self->emit(self->data, &run);
		}
	}
	return true;
}

static struct thread_clock *thread_of(struct xr_clock_filter *self, uint32_t tid)
{
	if (self->thread && self->thread->tid == tid)
		return self->thread;
	self->thread = g_hash_table_lookup(self->threads, GUINT_TO_POINTER(tid));
	if (!self->thread) {
		self->thread = g_new0(struct thread_clock, 1);
		self->thread->tid = tid;
		g_hash_table_insert(self->threads, GUINT_TO_POINTER(tid), self->thread);
	}
	return self->thread;
}

static bool take_thread_event(struct xr_clock_filter *self, const struct xr_event *event)
{
	struct thread_clock *thread = thread_of(self, event->tid);
	struct xr_event first = *event;
	uint64_t last_tsc = event->kind == XR_EV_RUN ? event->end_tsc : event->tsc;

	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	if (G_LIKELY(!self->periods && !is_before(first.tsc, thread->tsc) &&
		     last_tsc <= self->horizon_tsc)) {
		move_thread(self, thread, last_tsc, last_tsc);
		return self->emit(self->data, event);
	}
	read_periods(self);
	return event->kind == XR_EV_RUN ? emit_corrected_run(self, thread, *event)
					: emit_corrected(self, thread, *event);
}

/* Whether the first clock note agrees with the start of the process, whose only clock is real time.
 */
static bool agrees_with_start(const struct xr_clock_filter *self, const struct xr_clock *clock)
{
	const uint64_t *numbers = self->series->numbers;
	const struct xr_clock start = { { [XR_CLOCK_TSC] = numbers[XR_PROCESS_START_TSC],
					  [XR_CLOCK_MONOTONIC_NS] =
						  numbers[XR_PROCESS_START_NS] } };
	struct xr_clock now = *clock;

	now.readings[XR_CLOCK_MONOTONIC_NS] = now.readings[XR_CLOCK_REALTIME_NS];
	return xr_clock_kept_rate(&start, &now, self->track.ticks_per_ns);
}

/* Returns whether the reading is a sign of a jump. */
static bool follow_reading(struct xr_clock_filter *self, const struct xr_clock *clock)
{
	bool is_first = self->horizon_tsc == UINT64_MAX;

	if (is_first)
		self->track.first = self->track.last = *clock;

	bool jumped = is_first ? !agrees_with_start(self, clock)
			       : xr_clock_track_add(&self->track, clock);

	self->horizon_tsc = xr_clock_horizon(clock, self->track.ticks_per_ns);
	return jumped;
}

/* Returns the corrected time of the reading. */
static uint64_t take_reading(struct xr_clock_filter *self, struct xr_clock clock)
{
	uint64_t ticks = clock.readings[XR_CLOCK_TSC];

	if (follow_reading(self, &clock))
		read_periods(self);
	if (self->periods) {
		const struct xr_clock_period *period = period_at(self, self->periods->len - 1);

		while (period > period_at(self, 0) &&
		       xr_clock_change(&period->first, &clock, XR_CLOCK_MONOTONIC_NS) < 0)
			period--;
		ticks = xr_clock_period_ticks(period, ticks);
	}
	self->reading_ticks = MAX(self->reading_ticks, ticks);
	return ticks;
}

static void set_number(const struct xr_note *note, uint32_t index, uint64_t value)
{
	if (index < note->count)
		memcpy((uint8_t *)note->numbers + index * sizeof(value), &value, sizeof(value));
}

static void correct_number(const struct xr_clock_filter *self, const struct xr_note *note,
			   uint32_t index)
{
	uint64_t tsc = xr_note_number(note, index);
	unsigned period = find_period(self, &(struct thread_clock){ 0 }, tsc, self->reading_ticks);

	set_number(note, index, xr_clock_period_ticks(period_at(self, period), tsc));
}

/* Corrects the times that the note holds, in a copy of it. */
static bool take_process_note(struct xr_clock_filter *self, const struct xr_event *event)
{
	struct xr_note note;

	if (xr_note_parse(event->data, event->size_bytes, &note) != 0 || note.type == XR_NOTE_INDEX)
		return self->emit(self->data, event);

	g_autofree uint8_t *payload = g_memdup2(event->data, event->size_bytes);
	struct xr_event copy = *event;

	copy.data = payload;
	xr_note_parse(payload, event->size_bytes, &note);
	if (note.type == XR_NOTE_PROCESS) {
		self->has_gap = false;
	} else if (note.type == XR_NOTE_CLOCK) {
		set_number(&note, XR_CLOCK_TSC, take_reading(self, xr_clock_of_note(&note)));
	} else if (self->periods && note.type == XR_NOTE_PATCH) {
		correct_number(self, &note, XR_PATCH_TSC);
	} else if (self->periods && note.type == XR_NOTE_TRIGGER) {
		correct_number(self, &note, XR_TRIGGER_START_TSC);
		correct_number(self, &note, XR_TRIGGER_END_TSC);
	} else if (self->periods &&
		   (note.type == XR_NOTE_SCHEDULE || note.type == XR_NOTE_COUNTERS)) {
		correct_number(self, &note, XR_SCHEDULE_START_TSC);
		correct_number(self, &note, XR_SCHEDULE_END_TSC);
	}
	return self->emit(self->data, &copy);
}

bool xr_clock_filter_take(struct xr_clock_filter *self, const struct xr_event *event)
{
	struct xr_note note;

	if (!self->second_ticks)
		return self->emit(self->data, event);
	if (event->kind == XR_EV_DAMAGE) {
		/* The times just before damage may be noise. */
		g_hash_table_remove_all(self->threads);
		self->thread = NULL;
		return self->emit(self->data, event);
	}
	if (event->kind == XR_EV_CUSTOM && event->tid == XR_NOTE_TID)
		return take_process_note(self, event);
	if (event->kind == XR_EV_CUSTOM &&
	    xr_note_parse(event->data, event->size_bytes, &note) == 0) {
		/* The times of these mean nothing. */
		if (note.type == XR_NOTE_BEGIN || note.type == XR_NOTE_NAME)
			return self->emit(self->data, event);
		self->has_gap |= note.type == XR_NOTE_GAP;
	}
	return take_thread_event(self, event);
}

bool xr_clock_filter_is_idle(const struct xr_clock_filter *self)
{
	return self->second_ticks && !self->periods;
}

/* Inside the chunk no thread's time goes back, or it would have no summary. */
bool xr_clock_filter_would_idle(const struct xr_clock_filter *self, struct xr_summary summary)
{
	struct xr_clock_filter trial = *self;
	const struct thread_clock *thread = NULL;
	struct xr_event event;
	struct xr_note note;

	if (!xr_clock_filter_is_idle(self))
		return false;
	while (xr_summary_next(&summary, &event)) {
		if (event.tid == XR_NOTE_TID && event.kind == XR_EV_CUSTOM) {
			if (xr_note_parse(event.data, event.size_bytes, &note) != 0 ||
			    note.type != XR_NOTE_CLOCK)
				continue;

			const struct xr_clock clock = xr_clock_of_note(&note);

			if (follow_reading(&trial, &clock))
				return false;
			continue;
		}
		if (!thread || thread->tid != event.tid)
			thread = g_hash_table_lookup(self->threads, GUINT_TO_POINTER(event.tid));
		if (event.tsc > trial.horizon_tsc ||
		    (thread && event.tsc && event.tsc < thread->highest_tsc))
			return false;
	}
	return true;
}
