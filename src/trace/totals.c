#include "trace/totals.h"

#include "trace/notes.h"
#include "util/text.h"

void xr_totals_start_log(struct xr_event_pass *pass)
{
	memset(pass->totals, 0, sizeof(pass->totals));
	pass->has_totals = false;
	pass->gap_events = pass->log_events = pass->totalled_events = 0;
}

static void check_log(struct xr_event_pass *pass, const struct xr_log *log, bool has_records)
{
	uint64_t written = pass->totals[XR_TOTALS_EVENTS];

	xr_trace_warn(pass->trace, xr_log_describe_damage(log));
	if (!has_records && !log->damage.places)
		xr_trace_warn(
			pass->trace,
			g_strdup_printf(
				"%s is only a header: it was cut short, or nothing was recorded",
				log->path));
	if (written != pass->totalled_events)
		xr_trace_warn(
			pass->trace,
			g_strdup_printf(
				"%s is damaged: %s events were written to it, but %s were read",
				log->path, xr_format_count(written).text,
				xr_format_count(pass->totalled_events).text));
	pass->next_first_event += written + pass->log_events - pass->totalled_events;
	if (log->damage.places)
		pass->next_first_event = 0;
}

void xr_totals_finish_log(struct xr_event_pass *pass, const struct xr_log *log, bool has_records)
{
	if (!pass->stopped)
		check_log(pass, log, has_records);
	if (!log->ours || pass->processes->len == 0)
		return;

	struct xr_process *process = pass->processes->pdata[0];

	if (log->format == XR_FORMAT_BASIC) {
		process->counts.lost_events += log->header.extra;
		return;
	}
	process->counts.lost_events +=
		pass->has_totals ? pass->totals[XR_TOTALS_LOST] : pass->gap_events;
	process->counts.filtered_events += pass->totals[XR_TOTALS_FILTERED];
	process->counts.suppressed_triggers += pass->totals[XR_TOTALS_SUPPRESSED_TRIGGERS];
	process->state = (enum xr_part_state)MIN(pass->totals[XR_TOTALS_STATE], XR_PART_FINAL);
}

void xr_totals_start_process(struct xr_process *process)
{
	process->selected = xr_selection_accepts(process->trace->options.selection.processes,
						 process->pid, process->program);
	process->counts = (struct xr_counts){ 0 };
	xr_notes_reset(process);
	/* Backwards, so that each tid starts with its first thread. */
	for (unsigned i = process->threads->len; i-- > 0;) {
		struct xr_thread *thread = process->threads->pdata[i];

		xr_trace_select_thread(thread);
		thread->events = thread->lost_events = 0;
		thread->has_first_ns = false;
		g_hash_table_insert(process->threads_by_tid, GUINT_TO_POINTER(thread->tid), thread);
	}
}

void xr_totals_finish_process(struct xr_event_pass *pass, struct xr_process *process)
{
	struct xr_counts *counts = &process->counts, *sums = &pass->trace->counts;

	if (!pass->abandoned)
		xr_notes_finish(process);
	for (unsigned i = 0; i < process->threads->len; i++) {
		const struct xr_thread *thread = process->threads->pdata[i];

		if (!thread->events)
			continue;
		process->first_ns = counts->events ? MIN(process->first_ns, thread->first_ns)
						   : thread->first_ns;
		process->last_ns =
			counts->events ? MAX(process->last_ns, thread->last_ns) : thread->last_ns;
		counts->events += thread->events;
	}
	for (unsigned i = 0; i < process->threads->len; i++) {
		struct xr_thread *thread = process->threads->pdata[i];

		if (thread->selected && !pass->stopped && pass->visitor &&
		    pass->visitor->thread_end)
			pass->visitor->thread_end(pass->data, thread);
	}
	if (!process->selected)
		return;
	sums->events += counts->events;
	sums->lost_events += counts->lost_events;
	sums->filtered_events += counts->filtered_events;
	sums->suppressed_triggers += counts->suppressed_triggers;
	sums->unfinished_calls += counts->unfinished_calls;
	sums->calls_without_entry += counts->calls_without_entry;
	sums->uncertain_ns += counts->uncertain_ns;
	sums->unrecorded_switches += counts->unrecorded_switches;
	sums->guessed_stacks += counts->guessed_stacks;
}
