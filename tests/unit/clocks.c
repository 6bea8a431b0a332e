/* Traces of a simulated machine whose counter jumps. A busy thread makes calls of a known length,
 * one after another. An idle one sleeps in a call through the jump, and a third starts after it. */
#include "common/units.h"
#include "script.h"
#include "suite.h"

#include <inttypes.h>

#define MS XR_NS_PER_MS
#define S ((int64_t)XR_NS_PER_S)
#define START_TSC (3 * S) /* so that a counter that restarts goes through the same values again */

enum {
	BUSY = 1, /* each is a tid, and the id of that thread's function */
	IDLE,
	LATE,
	CALL_NS = 10400000,
	BUSY_CALLS = 600,
	JUMP_CALL = 240, /* the jump comes half way through this one */
	IDLE_END_CALL = 500,
	LATE_CALL = 430,
	WRITE_CALLS = 10,
	READING_CALLS = 90,
	TICKS_PER_NS = 2,
};

static const struct machine {
	const char *warning;
	int64_t jump_ticks;
	int64_t suspended_ns;
	double later_rate;
	unsigned most_marked; /* of the busy thread's calls */
} machines[] = {
	{ NULL, 0, 0, 2, 0 },
	{ "suspended for 60.0 s", 120 * S, 60 * S, 2, 1 },
	{ "suspended for 60.0 s", -7 * S, 60 * S, 2, 1 },
	{ "suspended for 60.0 s", 0, 60 * S, 2, READING_CALLS + 25 },
	{ "jumped forward by 3600 s", 7200 * S, 0, 2, 1 },
	{ "jumped forward by 300 ms", 600 * (int64_t)MS, 0, 2, 1 },
	{ "jumped back by 3.50 s", -7 * S, 0, 2, 1 },
	{ "ran at 2.5 GHz, not 2 GHz", 7200 * S, 0, 2.5, 1 },
};

struct simulation {
	const struct machine *machine;
	bool is_flight;	 /* every clock note comes before every event */
	bool notes_jump; /* the collector reads the clocks around the jump, unlike release 0.1.0 */
	GByteArray *notes; /* not yet in `file` */
	GByteArray *events;
	GByteArray *file;
};

static const uint64_t jump_ns = (uint64_t)JUMP_CALL * CALL_NS + CALL_NS / 2;

static uint64_t counter_at(const struct machine *machine, uint64_t time_ns)
{
	if (time_ns < jump_ns)
		return START_TSC + TICKS_PER_NS * time_ns;
	return START_TSC + TICKS_PER_NS * jump_ns + (uint64_t)machine->jump_ticks +
	       (uint64_t)(machine->later_rate * (double)(time_ns - jump_ns));
}

static void put_note(const struct simulation *self, struct xr_note note)
{
	uint8_t block[256];
	uint8_t *end = xr_note_put(xr_fdr_begin_block(block, 1, XR_NOTE_TID, 0, 0, 1), &note, 0);

	xr_fdr_end_block(block, end);
	g_byte_array_append(self->notes, block, (unsigned)(end - block));
}

static void put_reading(const struct simulation *self, uint64_t time_ns)
{
	uint64_t real_ns =
		time_ns + (time_ns < jump_ns ? 0 : (uint64_t)self->machine->suspended_ns);
	const uint64_t numbers[] = { counter_at(self->machine, time_ns), S + time_ns, S + real_ns,
				     real_ns };

	put_note(self, (struct xr_note){ XR_NOTE_CLOCK, G_N_ELEMENTS(numbers), numbers, NULL, 0 });
}

/* An exit and the next entry make one run of records. */
static void put_events(const struct simulation *self, uint32_t tid, uint64_t time_ns, bool exits,
		       bool enters)
{
	uint8_t block[256];
	uint8_t *end = xr_fdr_begin_block(block, 1, tid, 0, 0, counter_at(self->machine, time_ns));

	if (exits)
		end = xr_fdr_put_function(end, xr_fdr_word(tid, XR_FDR_EXIT), 0);
	if (enters)
		end = xr_fdr_put_function(end, xr_fdr_word(tid, XR_FDR_ENTER), 0);
	xr_fdr_end_block(block, end);
	g_byte_array_append(self->events, block, (unsigned)(end - block));
}

static void write_out(const struct simulation *self)
{
	g_byte_array_append(self->file, self->notes->data, self->notes->len);
	g_byte_array_append(self->file, self->events->data, self->events->len);
	g_byte_array_set_size(self->notes, 0);
	g_byte_array_set_size(self->events, 0);
}

static const char *simulate(struct simulation self)
{
	const struct xr_log_header header = { XR_FDR_VERSION,	XR_LOG_FDR, 3,
					      TICKS_PER_NS * S, 0,	    XR_LOG_WRITER };
	const uint64_t process[XR_PROCESS_NUMBERS] = { [XR_PROCESS_PID] = 1,
						       [XR_PROCESS_START_TSC] = START_TSC,
						       [XR_PROCESS_MODE] = self.is_flight };
	g_autoptr(GByteArray) notes = g_byte_array_new();
	g_autoptr(GByteArray) events = g_byte_array_new();
	g_autoptr(GByteArray) file = g_byte_array_new();

	self.notes = notes;
	self.events = events;
	self.file = file;
	g_byte_array_append(file, (const uint8_t *)&header, sizeof(header));
	put_note(&self, (struct xr_note){ XR_NOTE_PROCESS, XR_PROCESS_NUMBERS, process, NULL, 0 });
	for (unsigned call = 0; call <= BUSY_CALLS; call++) {
		uint64_t time_ns = (uint64_t)call * CALL_NS;

		put_events(&self, BUSY, time_ns, call > 0, call < BUSY_CALLS);
		if (call == 0 || call == IDLE_END_CALL)
			put_events(&self, IDLE, time_ns, call > 0, call == 0);
		if (call == LATE_CALL || call == LATE_CALL + 1)
			put_events(&self, LATE, time_ns, call > LATE_CALL, call == LATE_CALL);
		if (call % READING_CALLS == 0 || call == BUSY_CALLS ||
		    (self.notes_jump && (call == JUMP_CALL || call == JUMP_CALL + WRITE_CALLS)))
			put_reading(&self, time_ns);
		if (call == BUSY_CALLS || (!self.is_flight && call % WRITE_CALLS == 0))
			write_out(&self);
	}
	return script_file(file->data, file->len);
}

struct findings {
	char *label;
	uint64_t error_ns; /* allowed in the length of a call that spans the jump, and in later
			      starts */
	unsigned calls[LATE + 1];
	unsigned marked[LATE + 1];
};

static void expect_near(const struct findings *findings, const struct xr_call *call,
			uint64_t found_ns, uint64_t wanted_ns, uint64_t error_ns)
{
	if (MAX(found_ns, wanted_ns) - MIN(found_ns, wanted_ns) > error_ns)
		ck_abort_msg("%s: call %u of #%u has %" PRIu64 " for %" PRIu64, findings->label,
			     findings->calls[call->id], call->id, found_ns, wanted_ns);
}

static void check_call(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct findings *findings = data;
	uint64_t start_ns =
		(uint64_t)(call->id == LATE ? LATE_CALL : findings->calls[call->id]) * CALL_NS;
	uint64_t duration_ns = (uint64_t)(call->id == IDLE ? IDLE_END_CALL : 1) * CALL_NS;
	bool spans = start_ns < jump_ns && start_ns + duration_ns > jump_ns;
	bool is_marked = call->flags & XR_CALL_CLOCK_JUMP;

	expect_near(findings, call, call->start_ns, start_ns, findings->error_ns);
	expect_near(findings, call, xr_call_duration_ns(call), duration_ns,
		    spans ? findings->error_ns : 2);
	findings->calls[call->id]++;
	findings->marked[call->id] += is_marked;
	if (spans && !is_marked && findings->error_ns)
		ck_abort_msg("%s: the call of #%u that spans the jump is not marked",
			     findings->label, call->id);
}

static void check_trace(struct simulation simulation)
{
	const struct machine *machine = simulation.machine;
	const char *paths[] = { simulate(simulation), NULL };
	struct xr_trace *trace =
		xr_trace_open(script_series(paths), &(struct xr_trace_options){ 0 });
	g_autofree char *label =
		g_strdup_printf("machine %td, flight %d, notes the jump %d", machine - machines,
				simulation.is_flight, simulation.notes_jump);

	for (int pass = 0; pass < 2; pass++) {
		struct findings findings = { label, .error_ns = machine->warning ? 100 : 0 };

		ck_assert(xr_calls_read(trace, &(struct xr_call_visitor){ .exit = check_call },
					&findings, NULL));
		ck_assert_uint_eq(findings.calls[BUSY] + findings.calls[IDLE] +
					  findings.calls[LATE],
				  BUSY_CALLS + 2);
		ck_assert_msg(findings.marked[BUSY] <= machine->most_marked &&
				      !findings.marked[LATE],
			      "%s: %u calls are marked", label, findings.marked[BUSY]);
	}

	const GPtrArray *warnings = ((struct xr_process *)trace->processes->pdata[0])->warnings;
	const char *last = warnings->len ? warnings->pdata[warnings->len - 1] : "";

	ck_assert_msg(machine->warning ? strstr(last, machine->warning) != NULL : !*last, "%s: %s",
		      label, last);
	xr_trace_close(trace);
}

START_TEST(calls_keep_their_times_and_those_that_span_a_jump_are_marked)
{
	for (size_t i = 0; i < 4 * G_N_ELEMENTS(machines); i++) {
		const struct simulation simulation = { &machines[i / 4], .is_flight = i & 1,
						       .notes_jump = i & 2 };
		bool is_small = (uint64_t)simulation.machine->jump_ticks < 2 * S * TICKS_PER_NS;

		/* The events give no sign of a small jump, so its note must come before them. */
		if (simulation.is_flight || simulation.notes_jump || !is_small)
			check_trace(simulation);
	}
}
END_TEST

START_TEST(slewing_the_system_clock_is_no_jump)
{
	struct xr_clock now = { { 0 } };
	struct xr_clock_track track = { now, now, TICKS_PER_NS, false };

	for (int second = 0; second < 100; second++) {
		uint64_t step_ns = second % 50 < 10 ? S - S / 12 : S;

		now.readings[XR_CLOCK_TSC] += TICKS_PER_NS * S;
		now.readings[XR_CLOCK_MONOTONIC_NS] += step_ns;
		now.readings[XR_CLOCK_BOOTTIME_NS] += step_ns;
		now.readings[XR_CLOCK_REALTIME_NS] += second == 70 ? 3600 * S : step_ns;
		ck_assert(!xr_clock_track_add(&track, &now));
	}
}
END_TEST

XR_SUITE(clocks, calls_keep_their_times_and_those_that_span_a_jump_are_marked,
	 slewing_the_system_clock_is_no_jump)
