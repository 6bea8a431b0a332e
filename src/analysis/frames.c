#include "analysis/frames.h"

#include "util/slots.h"

enum {
	MAX_LINES = 400000, /* of one frame, before short calls are pruned */
};

struct collection {
	GArray *framers; /* struct xr_framer, by the thread's index */
	struct xr_frames *frames;
	size_t budget; /* of the histogram */
};

struct frame_visit {
	void (*take)(const struct xr_frame *frame, void *data);
	void *data;
	uint64_t count;
};

/* Calls outside a frame are counted too. If the next marker is an end, its beginning was not
 * recorded, and they are that frame's calls. */
static void restart(struct xr_framer *framer, uint64_t time_ns)
{
	framer->frame = (struct xr_frame){ .start_ns = time_ns };
	framer->open = false;
}

static bool end_frame(struct xr_framer *framer, const struct xr_thread *thread, uint64_t time_ns,
		      bool whole, struct xr_frame *ended)
{
	uint64_t from_ns = thread->process->trace->options.selection.from_ns;

	*ended = framer->frame;
	ended->thread = thread;
	ended->label = ended->label ? ended->label : g_strdup("");
	ended->start_ns = MAX(ended->start_ns, MAX(from_ns, thread->first_ns));
	ended->end_ns = MAX(time_ns, ended->start_ns);
	ended->incomplete |= !whole;
	restart(framer, time_ns);
	return true;
}

bool xr_framer_take(struct xr_framer *framer, const struct xr_thread *thread,
		    const struct xr_marker *marker, struct xr_frame *ended)
{
	enum xr_event_kind kind = marker->event->kind;

	if (kind == XR_EV_FRAME_END)
		return end_frame(framer, thread, marker->time_ns, framer->open, ended);
	if (kind == XR_EV_PAUSE || kind == XR_EV_RESUME) {
		framer->paused = kind == XR_EV_PAUSE;
		framer->frame.incomplete = true;
	}
	framer->frame.incomplete |= kind == XR_EV_CLOCK_JUMP;
	framer->frame.annotations += kind == XR_EV_ANNOTATION;
	if (kind != XR_EV_FRAME_BEGIN && kind != XR_EV_GAP)
		return false;

	bool had_frame =
		framer->open &&
		end_frame(framer, thread, kind == XR_EV_GAP ? marker->previous_ns : marker->time_ns,
			  false, ended);

	restart(framer, marker->time_ns);
	if (kind == XR_EV_FRAME_BEGIN) {
		g_autofree struct xr_mark *mark = xr_mark_new(marker);

		framer->frame.label =
			g_strconcat(mark->bytes, mark->count > mark->size_bytes ? "..." : "", NULL);
		framer->frame.incomplete = framer->paused;
		framer->open = true;
	}
	return had_frame;
}

bool xr_framer_end_thread(struct xr_framer *framer, const struct xr_thread *thread,
			  struct xr_frame *ended)
{
	uint64_t to_ns = thread->process->trace->options.selection.to_ns;

	return framer->open &&
	       end_frame(framer, thread, to_ns ? MIN(to_ns, thread->last_ns) : thread->last_ns,
			 false, ended);
}

static struct xr_framer *framer_of(const struct collection *self, const struct xr_thread *thread)
{
	return XR_SLOT(self->framers, struct xr_framer, thread->index);
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_frame *frame = &framer_of(data, thread)->frame;

	frame->calls += !(call->flags & XR_CALL_REOPENED);
}

/* A record is the frame, and then its label. */
static void store(struct xr_sorted_records *records, uint64_t key, const struct xr_frame *frame)
{
	xr_sorted_records_add(records, key, frame, sizeof(*frame), frame->label);
}

static void keep(struct collection *self, const struct xr_frame *frame)
{
	self->frames->count++;
	if (!frame->incomplete)
		xr_histogram_add(&self->frames->durations, xr_frame_duration_ns(frame),
				 &self->budget);
	store(self->frames->by_start, frame->start_ns, frame);
	g_free(frame->label);
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	struct collection *self = data;
	struct xr_frame frame;

	if (xr_framer_take(framer_of(self, thread), thread, marker, &frame))
		keep(self, &frame);
}

static void end_thread(void *data, struct xr_thread *thread)
{
	struct collection *self = data;
	struct xr_frame frame;

	if (xr_framer_end_thread(framer_of(self, thread), thread, &frame))
		keep(self, &frame);
}

static void clear_framer(void *framer)
{
	g_free(((struct xr_framer *)framer)->frame.label);
}

GArray *xr_framers_new(void)
{
	return xr_slots_new(sizeof(struct xr_framer), clear_framer);
}

static void take_record(const char *record, void *data)
{
	struct frame_visit *visit = data;
	struct xr_frame frame;

	memcpy(&frame, record, sizeof(frame));
	frame.label = (char *)record + sizeof(frame);
	/* Those by start were stored before their numbers were known. */
	if (!frame.number)
		frame.number = ++visit->count;
	visit->take(&frame, visit->data);
}

bool xr_frames_visit(const struct xr_frames *frames, enum xr_frame_order order,
		     void (*take)(const struct xr_frame *frame, void *data), void *data,
		     GError **error)
{
	return xr_sorted_records_read(
		order == XR_FRAMES_BY_START ? frames->by_start : frames->by_duration, take_record,
		&(struct frame_visit){ take, .data = data }, error);
}

static void rank(const struct xr_frame *frame, void *data)
{
	struct xr_frames *frames = data;
	struct xr_frame *chosen = &frames->chosen;
	uint64_t duration_ns = xr_frame_duration_ns(frame);

	store(frames->by_duration, UINT64_MAX - duration_ns, frame);
	if (frames->wanted ? frame->number != frames->wanted
			   : chosen->thread && duration_ns <= xr_frame_duration_ns(chosen))
		return;
	g_free(chosen->label);
	*chosen = *frame;
	chosen->label = g_strdup(frame->label);
}

bool xr_frames_read(struct xr_frames *frames, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, .marker = take_marker,
							.thread_end = end_thread };
	g_autoptr(GArray) framers = xr_framers_new();

	frames->by_start = xr_sorted_records_new(0);
	frames->by_duration = xr_sorted_records_new(frames->ranked);
	return xr_calls_read(trace, &visitor,
			     &(struct collection){ framers, frames, XR_HISTOGRAM_BUDGET }, error) &&
	       xr_frames_visit(frames, XR_FRAMES_BY_START, rank, frames, error);
}

void xr_frames_fini(struct xr_frames *frames)
{
	g_free(frames->chosen.label);
	xr_sorted_records_free(frames->by_start);
	xr_sorted_records_free(frames->by_duration);
	xr_histogram_fini(&frames->durations);
}

static bool is_frame_marker(const struct xr_line *line)
{
	return line->mark &&
	       (line->mark->kind == XR_EV_FRAME_BEGIN || line->mark->kind == XR_EV_FRAME_END);
}

GArray *xr_frame_read_calls(const struct xr_frame *frame, uint64_t min_ppm, uint64_t *omitted,
			    GError **error)
{
	struct xr_trace *trace = frame->thread->process->trace;
	struct xr_selection *selection = &trace->options.selection;
	struct xr_counts counts = trace->counts;
	uint64_t cutoff_ns = MAX(xr_lines_cutoff_ns(xr_frame_duration_ns(frame), min_ppm),
				 selection->min_duration_ns);
	struct xr_outline outline = { true, MAX_LINES, .detail_ns = cutoff_ns };
	GArray *lines = NULL;

	selection->thread = frame->thread;
	selection->from_ns = frame->start_ns;
	selection->to_ns = MAX(frame->end_ns, 1);
	if (xr_outline_read(&outline, trace, error)) {
		lines = xr_outline_lines(&outline, frame->thread);
		lines = lines ? g_array_ref(lines) : xr_lines_new();
		xr_lines_prune(lines, cutoff_ns);
	}
	for (unsigned i = lines ? lines->len : 0; i-- > 0;)
		if (is_frame_marker(&g_array_index(lines, struct xr_line, i)))
			g_array_remove_index(lines, i);
	trace->counts = counts;
	*omitted = outline.omitted;
	xr_outline_fini(&outline);
	return lines;
}
