#include "trace/event_pass.h"

#include "trace/clock_filter.h"
#include "trace/pass_state.h"
#include "trace/pipeline.h"

struct xr_process *xr_event_pass_process(const struct xr_event_pass *pass)
{
	return pass->processes->pdata[0];
}

void xr_event_pass_abandon(struct xr_event_pass *pass)
{
	pass->stopped = pass->abandoned = true;
}

bool xr_event_pass_reach(struct xr_event_pass *pass, uint64_t position)
{
	if (pass->trace->options.progress)
		pass->trace->options.progress(
			MIN(pass->done_bytes + position, pass->total_bytes - 1), pass->total_bytes);
	if (xr_trace_is_cancelled(pass->trace))
		xr_event_pass_abandon(pass);
	return !pass->stopped;
}

void xr_event_pass_read(struct xr_event_pass *pass, struct xr_extent extent)
{
	g_autoptr(GError) error = NULL;

	pass->decoder.extent = extent;
	pass->stopped |= !xr_pipeline_decode(pass->decoder.log, &pass->decoder, &error);
	if (!pass->error)
		pass->error = g_steal_pointer(&error);
}

bool xr_event_pass_is_regular(const struct xr_event_pass *pass)
{
	return !pass->has_damage && xr_clock_filter_is_idle(pass->clock_filter);
}

bool xr_event_pass_may_replay(const struct xr_event_pass *pass, const struct xr_summary *summary)
{
	const GArray *patches = xr_event_pass_process(pass)->patches;

	if (!summary->at || pass->stopped || !xr_event_pass_is_regular(pass))
		return false;
	for (unsigned i = 0; i < patches->len; i++) {
		uint64_t tsc = g_array_index(patches, struct xr_patch, i).tsc;

		if (tsc >= summary->head.first_tsc && tsc <= summary->head.last_tsc)
			return false;
	}
	return xr_clock_filter_would_idle(pass->clock_filter, *summary);
}

uint64_t xr_event_pass_replay(struct xr_event_pass *pass, struct xr_summary summary,
			      const struct xr_event_visitor *visitor, void *data)
{
	const struct xr_event_visitor *own_visitor = pass->visitor;
	const uint64_t events_before = pass->log_events;
	void *own_data = pass->data;
	struct xr_event event;

	if (visitor) {
		pass->visitor = visitor;
		pass->data = data;
	}
	for (; !pass->stopped && xr_summary_next(&summary, &event); pass->emitted++) {
		event.pid = xr_event_pass_process(pass)->pid;
		if (event.kind != XR_EV_SKIP || event.tid != XR_NOTE_TID)
			xr_clock_filter_take(pass->clock_filter, &event);
	}
	pass->visitor = own_visitor;
	pass->data = own_data;
	return pass->log_events - events_before;
}

void xr_event_pass_skim(void *data G_GNUC_UNUSED, struct xr_event_pass *pass,
			const struct xr_index *index)
{
	for (const struct xr_chunk *chunk = index->chunks;
	     chunk < index->chunks + index->count &&
	     xr_event_pass_reach(pass, chunk->extent.position);
	     chunk++)
		if (xr_event_pass_may_replay(pass, &chunk->summary))
			xr_event_pass_replay(pass, chunk->summary, NULL, NULL);
		else
			xr_event_pass_read(pass, chunk->extent);
}
