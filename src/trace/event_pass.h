/* event_pass.h: steers a pass of events.h through a log that has an index. For each chunk in turn,
 * the caller has the pass either read it or replay its summary. Private to this folder. */
#ifndef XR_TRACE_EVENT_PASS_H
#define XR_TRACE_EVENT_PASS_H

#include "format/index.h"
#include "trace/trace.h"

struct xr_event_pass;
struct xr_event_visitor;

struct xr_process *xr_event_pass_process(const struct xr_event_pass *pass);

/* Reports the progress up to that position in the file. Returns whether the pass goes on. */
bool xr_event_pass_reach(struct xr_event_pass *pass, uint64_t position);

/* Ends the pass, whose caller will discard what it found. */
void xr_event_pass_abandon(struct xr_event_pass *pass);

void xr_event_pass_read(struct xr_event_pass *pass, struct xr_extent extent);

/* False once the process's trace has shown damage or a jump of the clock. */
bool xr_event_pass_is_regular(const struct xr_event_pass *pass);

/* Whether replaying the next chunk's summary leaves the pass exactly as reading the chunk would.
 * That is not so if the clock may jump, or sleds are switched, during the chunk. */
bool xr_event_pass_may_replay(const struct xr_event_pass *pass, const struct xr_summary *summary);

/* Gives the summary's events to `visitor`, or with NULL to the pass's own. Returns how many of the
 * program's events they stand for. */
uint64_t xr_event_pass_replay(struct xr_event_pass *pass, struct xr_summary summary,
			      const struct xr_event_visitor *visitor, void *data);

/* A `read_chunks` for a pass that needs only names and counts: it replays whatever it may. */
void xr_event_pass_skim(void *data, struct xr_event_pass *pass, const struct xr_index *index);

#endif
