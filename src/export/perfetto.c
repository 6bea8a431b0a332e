/* perfetto.c: writes Perfetto's native trace, a stream of TracePacket messages with track events.
 *
 * Each thread is a packet sequence of its own, with a default track, its own interned names, and an
 * incremental clock tied to CLOCK_BOOTTIME, which is the clock of system traces. So an entry or an
 * exit takes about 14 bytes. The field numbers and values below are those of protos/perfetto/trace.
 */
#include "analysis/value_text.h"
#include "export/arrows.h"
#include "export/protobuf.h"
#include "export/thread_states.h"
#include "export/timeline.h"
#include "trace/sources.h"

#include <inttypes.h>

enum {
	TRACE_PACKET = 1,

	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_CLOCK_ID = 58, /* in its defaults, too */
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	DEFAULTS_TRACK_EVENT = 11,

	SNAPSHOT_CLOCK = 1,
	CLOCK_ID = 1,
	CLOCK_TIMESTAMP = 2,
	CLOCK_IS_INCREMENTAL = 3,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	OWNER_PID = 1, /* of a process and of a thread */
	PROCESS_NAME = 6,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK = 11, /* in its defaults, too */
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_SOURCE_IID = 34,
	EVENT_FLOW = 47,
	EVENT_ENDING_FLOW = 48,
	ANNOTATION_BOOL = 2,
	ANNOTATION_NUMBER = 3,
	ANNOTATION_SIGNED = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_TEXT = 6,
	ANNOTATION_POINTER = 7,
	ANNOTATION_NAME = 10,

	INTERNED_EVENT_NAME = 2,
	INTERNED_SOURCE = 4,
	INTERNED_IID = 1,
	INTERNED_NAME = 2,
	SOURCE_FILE = 2,
	SOURCE_FUNCTION = 3,
	SOURCE_LINE = 4,

	STATE_CLEARED = 1, /* sequence flags */
	NEEDS_STATE = 2,

	SLICE_BEGIN = 1, /* event types */
	SLICE_END = 2,
	INSTANT = 3,

	REALTIME = 1, /* clock ids */
	MONOTONIC = 3,
	BOOTTIME = 6,
	SEQUENCE_CLOCK = 64,
};

enum track {
	PROCESS_TRACK = 1,
	THREAD_TRACK,
	FRAME_TRACK,
	STATE_TRACK,
	FAULT_TRACK,
};

enum {
	PLAIN_PACKET_BYTES = 64,
	/* Durations are exact until the system clock has drifted this far from the trace's. */
	MAX_DRIFT_NS = 20000,
};

struct packet_sequence {
	uint32_t id;
	GArray *interned; /* by function: whether its name was written; NULL before the first packet
			   */
	uint64_t clock_ns;  /* what its incremental clock reads */
	uint64_t offset_ns; /* from the trace's time to CLOCK_BOOTTIME */
	unsigned next_clock;
	uint64_t next_clock_ns; /* no clock note is due before this */
	char *name;		/* the thread's name in its last track descriptor */
	uint64_t frame_end_ns;	/* on CLOCK_BOOTTIME; 0 before its first frame */
};

struct perfetto {
	struct xr_timeline timeline;
	struct xr_output *out;
	GArray *sequences; /* by thread */
	GArray *described; /* by process: whether its track descriptor was written */
	bool has_system_clocks;
	struct xr_arrows arrows;
	uint64_t flows;
};

static uint64_t uuid_of(const struct xr_thread *thread, enum track track)
{
	return (uint64_t)(track == PROCESS_TRACK ? thread->process->index : thread->index) << 3 |
	       track;
}

static void write_packet(const struct perfetto *self, const struct packet_sequence *sequence,
			 GString *packet)
{
	xr_proto_number(packet, PACKET_SEQUENCE, sequence->id);
	xr_proto_write(self->out, xr_proto_nest(NULL, TRACE_PACKET, packet));
}

static void write_track_descriptor(const struct perfetto *self, struct packet_sequence *sequence,
				   const struct xr_thread *thread, enum track track)
{
	GString *message = xr_proto_number(NULL, TRACK_UUID, uuid_of(thread, track));
	uint32_t pid = MAX(thread->process->pid, 1); /* 0 is the kernel's idle task */

	if (track == PROCESS_TRACK) {
		xr_proto_nest(message, TRACK_PROCESS,
			      xr_proto_text(xr_proto_number(NULL, OWNER_PID, pid), PROCESS_NAME,
					    thread->process->program));
	} else if (track == THREAD_TRACK) {
		GString *owner = xr_proto_number(xr_proto_number(NULL, OWNER_PID, pid), THREAD_TID,
						 thread->tid);

		if (*thread->name)
			xr_proto_text(owner, THREAD_NAME, thread->name);
		xr_proto_nest(message, TRACK_THREAD, owner);
		g_free(sequence->name);
		sequence->name = g_strdup(thread->name);
	} else {
		static const char *const titles[] = { [FRAME_TRACK] = "Frames",
						      [STATE_TRACK] = "State",
						      [FAULT_TRACK] = "Page faults" };
		g_autofree char *name = g_strdup_printf("%s of %u", titles[track], thread->tid);

		xr_proto_text(message, TRACK_NAME, name);
		xr_proto_number(message, TRACK_PARENT, uuid_of(thread, PROCESS_TRACK));
	}
	write_packet(self, sequence, xr_proto_nest(NULL, PACKET_TRACK, message));
}

static GString *clock_reading(unsigned id, uint64_t time_ns)
{
	return xr_proto_number(xr_proto_number(NULL, CLOCK_ID, id), CLOCK_TIMESTAMP, time_ns);
}

/* Lets a viewer show the time of day, and line up sources that use the other clocks. */
static void write_system_clocks(const struct perfetto *self, const struct packet_sequence *sequence,
				const uint64_t *readings)
{
	GString *snapshot = xr_proto_nest(NULL, SNAPSHOT_CLOCK,
					  clock_reading(BOOTTIME, readings[XR_CLOCK_BOOTTIME_NS]));

	xr_proto_nest(snapshot, SNAPSHOT_CLOCK,
		      clock_reading(MONOTONIC, readings[XR_CLOCK_MONOTONIC_NS]));
	xr_proto_nest(snapshot, SNAPSHOT_CLOCK,
		      clock_reading(REALTIME, readings[XR_CLOCK_REALTIME_NS]));
	write_packet(self, sequence, xr_proto_nest(NULL, PACKET_CLOCK_SNAPSHOT, snapshot));
}

/* Updates offset_ns from the clock notes up to `time_ns`. All threads of a process make the same
 * corrections at the same times, so their tracks stay aligned. */
static void follow_clocks(struct packet_sequence *sequence, const struct xr_process *process,
			  uint64_t time_ns)
{
	for (; sequence->next_clock < process->clocks->len; sequence->next_clock++) {
		const uint64_t *readings =
			g_array_index(process->clocks, struct xr_clock, sequence->next_clock)
				.readings;
		uint64_t note_ns = xr_process_ns(process, readings[XR_CLOCK_TSC]);
		uint64_t offset_ns = readings[XR_CLOCK_BOOTTIME_NS] - note_ns;

		if (sequence->next_clock > 0 && note_ns > time_ns) {
			sequence->next_clock_ns = note_ns;
			return;
		}
		if (imaxabs((int64_t)(offset_ns - sequence->offset_ns)) > MAX_DRIFT_NS)
			sequence->offset_ns = offset_ns;
	}
}

static void begin_sequence(struct perfetto *self, struct packet_sequence *sequence,
			   const struct xr_thread *thread)
{
	const struct xr_process *process = thread->process;
	bool *described = XR_SLOT(self->described, bool, process->index);

	sequence->id = thread->index + 2; /* 1 is the tracing service's */
	sequence->interned = xr_slots_new(sizeof(bool), NULL);
	follow_clocks(sequence, process, 0);
	sequence->clock_ns = (uint64_t)MAX((int64_t)sequence->offset_ns, 0);

	GString *defaults = xr_proto_nest(
		xr_proto_number(NULL, PACKET_CLOCK_ID, SEQUENCE_CLOCK), DEFAULTS_TRACK_EVENT,
		xr_proto_number(NULL, EVENT_TRACK, uuid_of(thread, THREAD_TRACK)));
	GString *snapshot =
		xr_proto_nest(NULL, SNAPSHOT_CLOCK, clock_reading(BOOTTIME, sequence->clock_ns));
	GString *packet = xr_proto_number(NULL, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);

	if (process->clocks->len && !self->has_system_clocks) {
		write_system_clocks(self, sequence,
				    g_array_index(process->clocks, struct xr_clock, 0).readings);
		self->has_system_clocks = true;
	}
	xr_proto_nest(snapshot, SNAPSHOT_CLOCK,
		      xr_proto_number(clock_reading(SEQUENCE_CLOCK, sequence->clock_ns),
				      CLOCK_IS_INCREMENTAL, true));
	xr_proto_nest(packet, PACKET_DEFAULTS, defaults);
	write_packet(self, sequence, xr_proto_nest(packet, PACKET_CLOCK_SNAPSHOT, snapshot));
	if (!*described)
		write_track_descriptor(self, sequence, thread, PROCESS_TRACK);
	*described = true;
	write_track_descriptor(self, sequence, thread, THREAD_TRACK);
}

static inline struct packet_sequence *sequence_of(struct perfetto *self,
						  const struct xr_thread *thread)
{
	struct packet_sequence *sequence =
		XR_SLOT(self->sequences, struct packet_sequence, thread->index);

	if (G_UNLIKELY(!sequence->interned))
		begin_sequence(self, sequence, thread);
	return sequence;
}

/* Moves the sequence's clock to `time_ns`, but never backwards, and returns the step. */
static inline uint64_t advance(struct packet_sequence *sequence, const struct xr_process *process,
			       uint64_t time_ns)
{
	if (G_UNLIKELY(sequence->next_clock < process->clocks->len &&
		       time_ns >= sequence->next_clock_ns))
		follow_clocks(sequence, process, time_ns);

	uint64_t step_ns =
		(uint64_t)MAX((int64_t)(time_ns + sequence->offset_ns - sequence->clock_ns), 0);

	sequence->clock_ns += step_ns;
	return step_ns;
}

/* Stands for the function's name, and for its source location. */
static inline uint32_t iid_of(const struct xr_function *function)
{
	return function->index + 1;
}

/* The fast path, for an entry or exit with no annotation. An exit has no `function`. The lengths of
 * the packet and of the event each fit in one byte, and are filled in last. */
static inline void write_plain(const struct perfetto *self, const struct packet_sequence *sequence,
			       uint64_t step_ns, unsigned type, const struct xr_function *function)
{
	char *packet = xr_proto_put_length(xr_output_reserve(self->out, PLAIN_PACKET_BYTES),
					   TRACE_PACKET, 0);
	char *at = xr_proto_put_number(packet, PACKET_TIMESTAMP, step_ns);

	at = xr_proto_put_number(at, PACKET_SEQUENCE, sequence->id);
	at = xr_proto_put_number(at, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);

	char *event = xr_proto_put_length(at, PACKET_TRACK_EVENT, 0);

	at = xr_proto_put_number(event, EVENT_TYPE, type);
	if (function)
		at = xr_proto_put_number(at, EVENT_NAME_IID, iid_of(function));
	if (function && function->source_path)
		at = xr_proto_put_number(at, EVENT_SOURCE_IID, iid_of(function));
	event[-1] = (char)(at - event);
	packet[-1] = (char)(at - packet);
	self->out->at = at;
}

/* `packet` may be NULL. Both messages are freed. */
static void write_event(const struct perfetto *self, const struct packet_sequence *sequence,
			GString *packet, uint64_t timestamp_ns, GString *event)
{
	packet = xr_proto_number(packet, PACKET_TIMESTAMP, timestamp_ns);
	xr_proto_number(packet, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
	write_packet(self, sequence, xr_proto_nest(packet, PACKET_TRACK_EVENT, event));
}

static GString *add_state(GString *event, const char *state)
{
	return state ? xr_proto_nest(event, EVENT_ANNOTATION,
				     xr_proto_text(xr_proto_text(NULL, ANNOTATION_NAME, "state"),
						   ANNOTATION_TEXT, state))
		     : event;
}

static GString *add_value(GString *event, const struct xr_value *value)
{
	static const unsigned number_fields[XR_VALUE_KINDS] = {
		[XR_VALUE_SIGNED] = ANNOTATION_SIGNED,
		[XR_VALUE_UNSIGNED] = ANNOTATION_NUMBER,
		[XR_VALUE_BOOL] = ANNOTATION_BOOL,
		[XR_VALUE_POINTER] = ANNOTATION_POINTER,
	};
	enum xr_value_kind kind = value->type->kind;
	GString *annotation = xr_proto_text(NULL, ANNOTATION_NAME, value->type->name);

	if (value->state != XR_VALUE_PRESENT || kind == XR_VALUE_STRING ||
	    xr_value_enumerator(value)) {
		GString *text = g_string_new(NULL);

		xr_value_append_plain(text, value);
		g_string_append(text, value->state == XR_VALUE_CUT ? "... [cut]" : "");
		xr_proto_nest(annotation, ANNOTATION_TEXT, text);
	} else if (kind == XR_VALUE_FLOAT) {
		xr_proto_fixed64(annotation, ANNOTATION_DOUBLE, value->number);
	} else {
		xr_proto_number(annotation, number_fields[kind], value->number);
	}
	return xr_proto_nest(event, EVENT_ANNOTATION, annotation);
}

/* Perfetto adds the annotations of a slice's end to those of its beginning. */
static GString *add_values(GString *event, const struct xr_values *values)
{
	struct xr_value_list list;

	xr_values_decode(values, &list);
	for (unsigned i = 0; i < list.count; i++)
		add_value(event, &list.values[i]);
	return event;
}

/* A source location has no field for the module, so that follows the function's name. */
static GString *intern_function(const struct xr_function *function)
{
	GString *name = xr_proto_number(NULL, INTERNED_IID, iid_of(function));
	GString *interned = xr_proto_nest(NULL, INTERNED_EVENT_NAME,
					  xr_proto_text(name, INTERNED_NAME, function->label));

	if (function->source_path) {
		const char *module = function->names->module;
		g_autofree char *in_module =
			g_strdup_printf(*module ? "%s [%s]" : "%s%s", function->name, module);
		GString *source = xr_proto_number(NULL, INTERNED_IID, iid_of(function));

		xr_proto_text(source, SOURCE_FILE, function->source_path);
		xr_proto_text(source, SOURCE_FUNCTION, in_module);
		xr_proto_number(source, SOURCE_LINE, function->source_line);
		xr_proto_nest(interned, INTERNED_SOURCE, source);
	}
	return xr_proto_nest(NULL, PACKET_INTERNED_DATA, interned);
}

static void write_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct packet_sequence *sequence = sequence_of(data, thread);
	uint64_t step_ns = advance(sequence, thread->process, call->start_ns);
	bool *interned = XR_SLOT(sequence->interned, bool, call->function->index);

	call->user = sequence->clock_ns;
	if (G_LIKELY(*interned && !(call->flags & XR_CALL_ARGUMENT))) {
		write_plain(data, sequence, step_ns, SLICE_BEGIN, call->function);
		return;
	}

	GString *packet = NULL, *event = xr_proto_number(NULL, EVENT_TYPE, SLICE_BEGIN);

	if (!*interned)
		packet = intern_function(call->function);
	*interned = true;
	if (call->function->source_path)
		xr_proto_number(event, EVENT_SOURCE_IID, iid_of(call->function));
	if (call->flags & XR_CALL_ARGUMENT)
		xr_proto_nest(event, EVENT_ANNOTATION,
			      xr_proto_number(xr_proto_text(NULL, ANNOTATION_NAME, "arg"),
					      ANNOTATION_NUMBER, call->argument));
	write_event(data, sequence, packet, step_ns,
		    xr_proto_number(event, EVENT_NAME_IID, iid_of(call->function)));
}

static void write_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct packet_sequence *sequence = sequence_of(data, thread);
	uint64_t step_ns = advance(sequence, thread->process, call->end_ns);

	if (G_UNLIKELY(xr_is_wait_id(call->id)))
		xr_arrows_add(&((struct perfetto *)data)->arrows, thread, call, call->user,
			      sequence->clock_ns);
	if (G_LIKELY(!(call->flags & (XR_CALL_PARTIAL | XR_CALL_VALUES))))
		write_plain(data, sequence, step_ns, SLICE_END, NULL);
	else
		write_event(data, sequence, NULL, step_ns,
			    add_state(add_values(xr_proto_number(NULL, EVENT_TYPE, SLICE_END),
						 xr_call_values(call)),
				      xr_call_state(call->flags)));
}

/* A frame is reported at its end, when the incremental clock has passed its start. So both of its
 * events carry absolute times. */
static void write_frame(const struct perfetto *self, struct packet_sequence *sequence,
			const struct xr_thread *thread, const struct xr_span *span, GString *begin)
{
	GString *events[] = { begin, xr_proto_number(NULL, EVENT_TYPE, SLICE_END) };
	uint64_t times_ns[] = { span->start_ns, span->end_ns };

	if (!sequence->frame_end_ns)
		write_track_descriptor(self, sequence, thread, FRAME_TRACK);
	follow_clocks(sequence, thread->process, span->end_ns);
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		sequence->frame_end_ns =
			MAX(times_ns[i] + sequence->offset_ns, MAX(sequence->frame_end_ns, 1));
		write_event(self, sequence, xr_proto_number(NULL, PACKET_CLOCK_ID, BOOTTIME),
			    sequence->frame_end_ns,
			    xr_proto_number(events[i], EVENT_TRACK, uuid_of(thread, FRAME_TRACK)));
	}
}

static void write_span(void *data, const struct xr_thread *thread, const struct xr_span *span)
{
	struct packet_sequence *sequence = sequence_of(data, thread);
	GString *event = xr_proto_number(NULL, EVENT_TYPE,
					 span->kind == XR_SPAN_INSTANT ? INSTANT : SLICE_BEGIN);

	xr_proto_text(event, EVENT_CATEGORY, span->category);
	add_state(xr_proto_text(event, EVENT_NAME, span->name), span->state);
	/* So that the time of a suspend goes to the calls that are marked as spanning it. */
	if (span->kind == XR_SPAN_INSTANT)
		follow_clocks(sequence, thread->process, span->end_ns);
	if (span->kind == XR_SPAN_FRAME)
		write_frame(data, sequence, thread, span, event);
	else
		write_event(data, sequence, NULL,
			    advance(sequence, thread->process, span->start_ns), event);
	if (span->kind == XR_SPAN_GAP)
		write_plain(data, sequence, advance(sequence, thread->process, span->end_ns),
			    SLICE_END, NULL);
}

/* An instant that starts or ends the latest flow. */
static void write_arrow_end(const struct perfetto *self, const struct xr_thread *thread,
			    uint64_t time_ns, unsigned flow_field, const char *name)
{
	GString *event = xr_proto_number(NULL, EVENT_TYPE, INSTANT);

	xr_proto_text(xr_proto_text(event, EVENT_CATEGORY, "lock"), EVENT_NAME, name);
	xr_proto_fixed64(event, flow_field, self->flows);
	write_event(self, &g_array_index(self->sequences, struct packet_sequence, thread->index),
		    xr_proto_number(NULL, PACKET_CLOCK_ID, BOOTTIME), time_ns,
		    xr_proto_number(event, EVENT_TRACK, uuid_of(thread, THREAD_TRACK)));
}

/* Perfetto draws a flow to the start of a slice, so the arrow joins instants inside the two calls.
 */
static void write_arrow(void *data, const struct xr_release *release,
			const struct xr_lock_call *wait)
{
	struct perfetto *self = data;
	g_autofree char *wakes = g_strdup_printf("wakes thread %u", wait->thread->tid);
	g_autofree char *woken = g_strdup_printf("woken by thread %u", release->thread->tid);

	self->flows++;
	write_arrow_end(self, release->thread, release->time_ns, EVENT_FLOW, wakes);
	write_arrow_end(self, wait->thread, wait->end_ns - 1, EVENT_ENDING_FLOW, woken);
}

/* States are written at the thread's end, so they follow the clock notes again from the start. */
struct state_track {
	const struct perfetto *perfetto;
	const struct xr_thread *thread;
	enum track track;
	struct packet_sequence replay;
	bool is_described;
	uint64_t last_ns;
};

static void write_state_event(struct state_track *self, uint64_t time_ns, GString *event)
{
	follow_clocks(&self->replay, self->thread->process, time_ns);
	self->last_ns = MAX(self->last_ns, time_ns + self->replay.offset_ns);
	write_event(self->perfetto, &self->replay, xr_proto_number(NULL, PACKET_CLOCK_ID, BOOTTIME),
		    self->last_ns,
		    xr_proto_number(event, EVENT_TRACK, uuid_of(self->thread, self->track)));
}

static void write_state(void *data, const struct xr_state_slice *slice)
{
	struct state_track *self = data;
	GString *begin = xr_proto_number(NULL, EVENT_TYPE, SLICE_BEGIN);

	if (!self->is_described)
		write_track_descriptor(self->perfetto, &self->replay, self->thread, self->track);
	self->is_described = true;
	xr_proto_text(xr_proto_text(begin, EVENT_CATEGORY, "state"), EVENT_NAME, slice->name);
	write_state_event(self, slice->start_ns, begin);
	write_state_event(self, slice->end_ns, xr_proto_number(NULL, EVENT_TYPE, SLICE_END));
}

static void clear_sequence(void *slot)
{
	struct packet_sequence *sequence = slot;

	g_clear_pointer(&sequence->interned, g_array_unref);
	g_clear_pointer(&sequence->name, g_free);
}

static void end_thread(void *data, const struct xr_thread *thread)
{
	struct perfetto *self = data;
	struct packet_sequence *sequence =
		XR_SLOT(self->sequences, struct packet_sequence, thread->index);

	if (sequence->name && strcmp(sequence->name, thread->name) != 0)
		write_track_descriptor(self, sequence, thread, THREAD_TRACK);
	if (sequence->interned) {
		struct state_track states = { self, thread, STATE_TRACK,
					      .replay.id = sequence->id };
		struct state_track faults = { self, thread, FAULT_TRACK,
					      .replay.id = sequence->id };

		xr_thread_states(thread, write_state, &states);
		xr_thread_faults(thread, write_state, &faults);
	}
	clear_sequence(sequence);
}

static void ignore_skip(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			uint64_t time_ns G_GNUC_UNUSED)
{
}

/* The note with a function's source line can come after its first calls. So this makes a pass that
 * reads the notes, and as few calls as the index allows. */
static bool read_sources(struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .last_chunks = 1, .skipped = ignore_skip };

	if (!xr_calls_read(trace, &visitor, NULL, error))
		return false;
	xr_sources_find(trace);
	return true;
}

bool xr_export_perfetto(const struct xr_export *export, GError **error)
{
	g_autoptr(GArray) sequences = xr_slots_new(sizeof(struct packet_sequence), clear_sequence);
	g_autoptr(GArray) described = xr_slots_new(sizeof(bool), NULL);
	struct perfetto self = { { write_entry, write_exit, write_span, .thread_end = end_thread },
				 export->out,
				 sequences,
				 .described = described };

	if (!read_sources(export->trace, error))
		return false;
	xr_arrows_init(&self.arrows);

	bool good = xr_timeline_read(&self.timeline, export, error) &&
		    xr_arrows_draw(&self.arrows, write_arrow, &self, error);

	xr_arrows_fini(&self.arrows);
	return good;
}
