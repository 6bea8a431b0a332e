#include "llvm_compat/convert.h"

#include "trace/events.h"
#include "trace/series.h"
#include "util/slots.h"

/* Turns the trace's events into the single events of LLVM's formats, and passes them to `take`. */
struct feed {
	xr_event_sink *take;
	void *data;
	GArray *last_ids; /* by thread index: the function id of its last event */
};

/* LLVM's formats have no frames, annotations or pauses, so each is written as the custom event
 * that holds it in our files. */
static bool feed_note(struct feed *feed, struct xr_thread *thread, struct xr_event event)
{
	struct xr_note note = { (uint8_t)(XR_NOTE_FRAME_BEGIN + event.kind - XR_EV_FRAME_BEGIN),
				XR_TEXT_NUMBERS, &event.count, event.data, event.size_bytes };
	g_autofree uint8_t *record = g_malloc(xr_note_record_bytes(&note));

	event.kind = XR_EV_CUSTOM;
	event.data = record + XR_FDR_METADATA_BYTES;
	event.size_bytes = (size_t)(xr_note_put(record, &note, 0) - event.data);
	return feed->take(feed->data, thread, &event);
}

static bool feed_event(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct feed *feed = data;
	struct xr_event one = *event;
	uint32_t *last_id = XR_SLOT(feed->last_ids, uint32_t, thread->index);

	if (xr_event_is_bookkeeping(event))
		return true;
	if (event->kind == XR_EV_RUN) {
		for (uint64_t i = 0; i < event->count; i++) {
			xr_run_next(&one);
			if (!feed->take(feed->data, thread, &one))
				return false;
		}
	} else if (event->kind >= XR_EV_CUSTOM && !one.id) {
		one.id = *last_id; /* as llvm-xray shows it */
	}
	*last_id = one.id;
	if (event->kind == XR_EV_RUN)
		return true;
	return one.kind > XR_EV_TYPED ? feed_note(feed, thread, one)
				      : feed->take(feed->data, thread, &one);
}

bool xr_writer_run(struct xr_writer *writer, GError **error)
{
	const struct xr_conversion *conversion = writer->conversion;
	g_autoptr(GArray) last_ids = xr_slots_new(sizeof(uint32_t), NULL);
	struct xr_sorter *sorter = NULL;

	if (conversion->sort && conversion->format != XR_CONVERT_FDR &&
	    !xr_sorter_new_if_needed(conversion->trace, &sorter, error))
		return false;

	struct feed feed = { sorter ? xr_sorter_add : writer->write,
			     sorter ? (void *)sorter : writer, last_ids };
	bool good = xr_events_read(conversion->trace,
				   &(struct xr_event_visitor){ .event = feed_event }, &feed, error);

	good = xr_sorter_finish(sorter, good, writer->write, writer, error);
	if (writer->error)
		g_propagate_error(error, writer->error);
	return good && !writer->error;
}

char *xr_conversion_name(const struct xr_conversion *conversion, const struct xr_function *function)
{
	if (!conversion->symbolize)
		return g_strdup_printf("%d", (int32_t)function->id);
	return g_strdup(conversion->mangled && *function->symbol ? function->symbol
								 : function->name);
}

bool xr_convert(const struct xr_conversion *conversion, GError **error)
{
	struct xr_trace *trace = conversion->trace;
	const struct xr_series *series = trace->series->pdata[0];
	const struct xr_log_header *first = &((struct xr_log *)series->logs->pdata[0])->header;
	struct xr_writer writer = {
		conversion, .header = { first->version, first->type,
					first->flags & (XR_LOG_CONSTANT_TSC | XR_LOG_NONSTOP_TSC),
					.ticks_per_second = first->ticks_per_second }
	};

	if (conversion->format == XR_CONVERT_TRACE_EVENT)
		return xr_convert_to_trace_event(writer, error);
	if (!xr_series_share_rate(trace->series))
		xr_trace_warn(trace, g_strdup("the logs have different clock rates, and the result "
					      "has the first one's; convert them one by one"));
	if (conversion->format == XR_CONVERT_YAML)
		return xr_convert_to_yaml(writer, error);
	return (conversion->format == XR_CONVERT_FDR ? xr_convert_to_fdr
						     : xr_convert_to_basic)(writer, error);
}
