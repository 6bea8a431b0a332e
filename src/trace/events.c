#include "trace/events.h"

#include "trace/clock_filter.h"
#include "trace/delivery.h"
#include "trace/event_pass.h"
#include "trace/notes.h"
#include "trace/series.h"
#include "trace/totals.h"
#include "util/errors.h"
#include "util/slots.h"

enum {
	EVENTS_PER_PROGRESS_CALL = 64,
};

static bool emit(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct xr_event_pass *pass = (struct xr_event_pass *)decoder;

	if (++pass->emitted % EVENTS_PER_PROGRESS_CALL == 0)
		xr_event_pass_reach(pass, decoder->stream.position);
	return xr_clock_filter_take(pass->clock_filter, event);
}

static void read_records(struct xr_event_pass *pass, struct xr_log *log)
{
	struct xr_index *index =
		pass->visitor && pass->visitor->read_chunks && pass->series->has_notes
			? xr_index_read(log)
			: NULL;

	pass->decoder.log = log;
	log->damage = (struct xr_damage){ 0 };
	if (index)
		pass->visitor->read_chunks(pass->data, pass, index);
	else
		xr_event_pass_read(pass, (struct xr_extent){ 0 });
	xr_index_free(index);
}

static bool read_log(struct xr_event_pass *pass, struct xr_log *log, GError **error)
{
	const uint64_t emitted_before = pass->emitted;

	xr_totals_start_log(pass);
	pass->thread = NULL;
	read_records(pass, log);
	if (pass->error) {
		g_propagate_error(error, pass->error);
		return false;
	}
	pass->done_bytes += log->size_bytes;
	xr_totals_finish_log(pass, log, pass->emitted != emitted_before);
	return true;
}

struct origin_scan {
	struct xr_decoder decoder;
	uint64_t first_tsc;
};

static bool note_first_tsc(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct origin_scan *scan = (struct origin_scan *)decoder;
	struct xr_event first = *event;

	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	if (event->kind != XR_EV_DAMAGE && !(decoder->log->ours && event->tsc <= XR_NOTE_BEGIN_TSC))
		scan->first_tsc = MIN(scan->first_tsc, first.tsc);
	/* Blocks come in the order of their starts: a later one holds nothing earlier. */
	return !decoder->log->ranges || decoder->block_tsc <= scan->first_tsc;
}

static bool find_origin(struct xr_series *series, GError **error)
{
	struct origin_scan scan = { { .emit = note_first_tsc }, UINT64_MAX };

	series->scanned = true;
	if (!xr_log_decode(series->logs->pdata[0], &scan.decoder, error))
		return false;
	series->first_tsc = scan.first_tsc == UINT64_MAX ? 0 : scan.first_tsc;
	return true;
}

static int compare_processes(const void *left, const void *right)
{
	const struct xr_process *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->index > b->index) - (a->index < b->index);
}

static bool read_parts(struct xr_event_pass *pass, const struct xr_series *series, GError **error)
{
	const uint64_t *parts = (const uint64_t *)series->parts->data;
	bool good = true;

	pass->clock_filter = xr_clock_filter_new(series, xr_delivery_take, pass);
	pass->next_first_event = 0;
	pass->has_damage = false;
	for (unsigned i = 0; good && i < series->logs->len && !pass->stopped; i++) {
		if (i > 0 && parts[i] != parts[i - 1] + 1) {
			pass->next_first_event = 0;
			xr_delivery_mark_damage(pass);
		}
		good = read_log(pass, series->logs->pdata[i], error);
	}

	const GPtrArray *jumps = xr_clock_filter_warnings(pass->clock_filter);

	for (unsigned i = 0; i < jumps->len && pass->processes->len; i++)
		xr_notes_warn(pass->processes->pdata[0], jumps->pdata[i]);
	xr_clock_filter_free(pass->clock_filter);
	return good;
}

static bool read_series(struct xr_event_pass *pass, struct xr_series *series, GError **error)
{
	const struct xr_trace_options *options = &pass->trace->options;
	GHashTableIter walk;
	void *process;

	if (!series->has_notes && !series->scanned && !options->in_ticks &&
	    !find_origin(series, error))
		return false;
	pass->series = series;
	g_ptr_array_set_size(pass->processes, 0);
	g_hash_table_iter_init(&walk, series->processes);
	while (g_hash_table_iter_next(&walk, NULL, &process))
		g_ptr_array_add(pass->processes, process);
	g_ptr_array_sort(pass->processes, compare_processes);
	if (series->has_notes) {
		struct xr_process *only = pass->processes->pdata[0];

		only->selected = xr_selection_accepts(options->selection.processes, only->pid,
						      only->program);
		if (!only->selected ||
		    (options->selection.thread && options->selection.thread->process != only))
			return true;
	}
	for (unsigned i = 0; i < pass->processes->len; i++)
		xr_totals_start_process(pass->processes->pdata[i]);
	if (!read_parts(pass, series, error))
		return false;
	for (unsigned i = 0; i < pass->processes->len; i++)
		xr_totals_finish_process(pass, pass->processes->pdata[i]);
	return true;
}

static bool read_once(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		      GError **error)
{
	g_autoptr(GPtrArray) processes = g_ptr_array_new();
	g_autoptr(GArray) states = xr_slots_new(sizeof(struct xr_pass_thread), NULL);
	struct xr_event_pass pass = { { .emit = emit },	     trace, visitor, data, states,
				      .processes = processes };
	bool good = true;

	trace->passes++;
	trace->counts = (struct xr_counts){ 0 };
	for (unsigned i = 0; i < trace->series->len; i++) {
		const struct xr_series *series = trace->series->pdata[i];

		for (unsigned j = 0; j < series->logs->len; j++)
			pass.total_bytes += ((struct xr_log *)series->logs->pdata[j])->size_bytes;
	}
	for (unsigned i = 0; good && !pass.stopped && i < trace->series->len; i++)
		good = read_series(&pass, trace->series->pdata[i], error);
	if (trace->options.progress)
		trace->options.progress(pass.total_bytes, pass.total_bytes);
	return good && (!xr_trace_is_cancelled(trace) || XR_FAIL(error, "interrupted"));
}

static bool ignore_event(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			 const struct xr_event *event G_GNUC_UNUSED)
{
	return true;
}

bool xr_events_read(struct xr_trace *trace, const struct xr_event_visitor *visitor, void *data,
		    GError **error)
{
	static const struct xr_event_visitor naming = { ignore_event,
							.read_chunks = xr_event_pass_skim };

	/* A thread may be named late or renamed, so choosing threads by name needs a pass first. */
	if (!trace->passes && visitor && xr_selection_names_threads(&trace->options.selection) &&
	    !read_once(trace, &naming, NULL, error))
		return false;
	return read_once(trace, visitor, data, error);
}
