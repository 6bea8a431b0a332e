#include "export/timeline.h"

#include "analysis/frames.h"
#include "util/text.h"

/* Perfetto keeps 512 levels, and its version 47 only 255. It drops the beginning of a deeper slice,
 * and then takes that slice's end for the end of an outer one. So deeper calls are left out. The
 * last level is for instants. */
enum {
	CALL_LEVELS = 254,
};

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_timeline *timeline = data;

	if (G_LIKELY(call->depth < CALL_LEVELS))
		timeline->enter(timeline, thread, call);
	else
		++*XR_SLOT(timeline->cut_calls, uint64_t, thread->index);
}

static void mark_cut_calls(struct xr_timeline *timeline, const struct xr_thread *thread,
			   uint64_t time_ns)
{
	uint64_t *count = XR_SLOT(timeline->cut_calls, uint64_t, thread->index);

	if (!*count)
		return;

	g_autofree char *name =
		g_strdup_printf("deeper calls left out: %s", xr_format_count(*count).text);

	timeline->all_cut_calls += *count;
	*count = 0;
	timeline->span(timeline, thread,
		       &(struct xr_span){ XR_SPAN_INSTANT, "cut", name, NULL, time_ns, time_ns });
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_timeline *timeline = data;

	if (G_UNLIKELY(call->depth == CALL_LEVELS - 1))
		mark_cut_calls(timeline, thread, call->end_ns);
	if (G_LIKELY(call->depth < CALL_LEVELS))
		timeline->exit(timeline, thread, call);
}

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

	timeline->span(
		timeline, thread,
		&(struct xr_span){ kind == XR_EV_GAP ? XR_SPAN_GAP : XR_SPAN_INSTANT,
				   xr_mark_kind(mark), name, NULL,
				   kind == XR_EV_GAP ? marker->previous_ns : marker->time_ns,
				   kind == XR_EV_CLOCK_JUMP
					   ? xr_process_ns(thread->process, marker->event->end_tsc)
					   : marker->time_ns });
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
	const struct xr_call_visitor visitor = { take_entry, take_exit, .marker = take_marker,
						 .thread_end = end_thread,
						 .stop = &export->out->failed };
	g_autoptr(GArray) framers = xr_framers_new();
	g_autoptr(GArray) cut_calls = xr_slots_new(sizeof(uint64_t), NULL);

	timeline->framers = framers;
	timeline->cut_calls = cut_calls;
	if (!xr_calls_read(export->trace, &visitor, timeline, error))
		return false;
	if (timeline->all_cut_calls)
		g_ptr_array_add(export->omissions,
				g_strdup_printf("left out %s call%s nested over %d levels deep, "
						"which Perfetto cannot show; "
						"the outer calls are whole. To see the rest, "
						"remove levels with --under or --skip",
						xr_format_count(timeline->all_cut_calls).text,
						timeline->all_cut_calls == 1 ? "" : "s",
						CALL_LEVELS));
	return true;
}
