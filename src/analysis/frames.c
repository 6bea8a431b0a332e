#include "analysis/frames.h"

#include "util/slots.h"

struct collection {
	GArray *framers; /* by thread */
	GArray *frames;
};

/* What follows is counted too: it is a frame, if an end with no beginning comes next. */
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

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	struct collection *self = data;
	struct xr_frame frame;

	if (xr_framer_take(framer_of(self, thread), thread, marker, &frame))
		g_array_append_val(self->frames, frame);
}

static void end_thread(void *data, struct xr_thread *thread)
{
	struct collection *self = data;
	struct xr_frame frame;

	if (xr_framer_end_thread(framer_of(self, thread), thread, &frame))
		g_array_append_val(self->frames, frame);
}

/* For a framer too, which starts with its frame. */
static void clear_frame(void *frame)
{
	g_free(((struct xr_frame *)frame)->label);
}

GArray *xr_framers_new(void)
{
	return xr_slots_new(sizeof(struct xr_framer), clear_frame);
}

static int earliest_first(const void *left, const void *right)
{
	const struct xr_frame *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

GArray *xr_frames_read(struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, .marker = take_marker,
							.thread_end = end_thread };
	g_autoptr(GArray) framers = xr_framers_new();
	g_autoptr(GArray) frames = xr_slots_new(sizeof(struct xr_frame), clear_frame);

	if (!xr_calls_read(trace, &visitor, &(struct collection){ framers, frames }, error))
		return NULL;
	g_array_sort(frames, earliest_first);
	return g_steal_pointer(&frames);
}
