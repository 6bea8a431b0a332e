/* totals.h: the counts that a pass of events.h keeps for each log, thread and process, and their
 * sums for the trace. Private to this folder. */
#ifndef XR_TRACE_TOTALS_H
#define XR_TRACE_TOTALS_H

#include "trace/pass_state.h"

void xr_totals_start_log(struct xr_event_pass *pass);

/* Warns if the log was damaged or holds less than it should, and adds its totals to its process. */
void xr_totals_finish_log(struct xr_event_pass *pass, const struct xr_log *log, bool has_records);

/* Forgets what an earlier pass counted, and applies the selection to the process and its threads.
 */
void xr_totals_start_process(struct xr_process *process);

/* Adds up the threads, calls the visitor's `thread_end`, and adds the process to the trace. */
void xr_totals_finish_process(struct xr_event_pass *pass, struct xr_process *process);

#endif
