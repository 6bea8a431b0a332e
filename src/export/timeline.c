#include "export/timeline.h"

#include "analysis/frames.h"

static void write_frame(struct xr_timeline *timeline, struct xr_frame *frame)
{
	timeline->span(timeline, frame->thread,
		       &(struct xr_span){ XR_SPAN_FRAME, "frame",
					  *frame->label ? frame->label : "frame",
					  frame->incomplete ? "incomplete" : NULL, frame->start_ns,
					  frame->end_ns });
	g_free(frame->label);
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	struct xr_timeline *timeline = data;
	enum xr_event_kind kind = marker->event->kind;
	struct xr_framer *framer = XR_SLOT(timeline->framers, struct xr_framer, thread->index);
	struct xr_frame frame;

	if (xr_framer_take(framer, thread, marker, &frame))
		write_frame(timeline, &frame);
	if (kind == XR_EV_FRAME_BEGIN || kind == XR_EV_FRAME_END)
		return;

	g_autofree struct xr_mark *mark = xr_mark_new(marker);
	g_autofree char *name = kind == XR_EV_ANNOTATION && mark->size_bytes
					? xr_mark_payload(mark)
					: xr_mark_describe(mark);

	timeline->span(timeline, thread,
		       &(struct xr_span){ kind == XR_EV_GAP ? XR_SPAN_GAP : XR_SPAN_INSTANT,
					  xr_mark_kind(mark), name, NULL,
					  kind == XR_EV_GAP ? marker->previous_ns : marker->time_ns,
					  marker->time_ns });
}

static void end_thread(void *data, struct xr_thread *thread)
{
	struct xr_timeline *timeline = data;
	struct xr_framer *framer = XR_SLOT(timeline->framers, struct xr_framer, thread->index);
	struct xr_frame frame;

	if (xr_framer_end_thread(framer, thread, &frame))
		write_frame(timeline, &frame);
	timeline->thread_end(timeline, thread);
}

bool xr_timeline_read(struct xr_timeline *timeline, const struct xr_export *export, GError **error)
{
	const struct xr_call_visitor visitor = { timeline->enter, timeline->exit,
						 .marker = take_marker, .thread_end = end_thread,
						 .stop = &export->out->failed };
	g_autoptr(GArray) framers = xr_framers_new();

	timeline->framers = framers;
	return xr_calls_read(export->trace, &visitor, timeline, error);
}
