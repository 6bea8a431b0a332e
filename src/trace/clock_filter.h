/* clock_filter.h: corrects the times of one process's events for jumps of the time stamp counter.
 * It stands between the decoder and the rest of a pass, which sees a counter that never jumps.
 * Before an event that may be a thread's first after a jump, it inserts an XR_EV_CLOCK_JUMP.
 *
 * It changes nothing until it sees a sign of a jump. Then it reads all the clock notes of the
 * process at once (clock_periods.h), because the note that tells of a jump may follow the events.
 */
#ifndef XR_TRACE_CLOCK_FILTER_H
#define XR_TRACE_CLOCK_FILTER_H

#include "format/summary.h"
#include "trace/series.h"

struct xr_clock_filter;

/* The filter gives its events to `emit`, which returns false to stop. Logs that xrayd did not write
 * go through unchanged. */
struct xr_clock_filter *xr_clock_filter_new(const struct xr_series *series,
					    bool (*emit)(void *data, const struct xr_event *event),
					    void *data);
void xr_clock_filter_free(struct xr_clock_filter *filter);

/* Takes the next event of the series. Returns false to stop. */
bool xr_clock_filter_take(struct xr_clock_filter *filter, const struct xr_event *event);

/* Whether the filter has seen no sign of a jump so far. */
bool xr_clock_filter_is_idle(const struct xr_clock_filter *filter);

/* Whether it would see none in the chunk that has this summary either, and no thread's time would
 * go back even a little. */
bool xr_clock_filter_would_idle(const struct xr_clock_filter *filter, struct xr_summary summary);

/* A sentence about each jump so far. The filter owns them. */
const GPtrArray *xr_clock_filter_warnings(const struct xr_clock_filter *filter);

#endif
