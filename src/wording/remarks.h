/* remarks.h: what is said beside the figures of a profile or a call tree. */
#ifndef XR_WORDING_REMARKS_H
#define XR_WORDING_REMARKS_H

#include "analysis/outline.h"
#include "analysis/profile.h"

#define XR_COARSE_MARK "[coarse]"

/* Each appends what goes after a function's name, such as "  [2 unfinished]", or nothing. The line
 * must have a function. With `is_merged`, the number of its calls is shown elsewhere. */
void xr_line_add_remarks(GString *text, const struct xr_line *line, bool is_merged);
void xr_stats_add_remarks(GString *text, struct xr_stats *stats, bool has_schedule);

/* Whether the clock is too coarse for the function's median call. */
bool xr_stats_is_coarse(struct xr_stats *stats);

/* Returns the sentences that sum up a profile: its counts, and the tracer's share of the time.
 * `rows` comes from xr_profile_rows(). */
GPtrArray *xr_profile_summary(const GPtrArray *rows, const struct xr_trace *trace);

#endif
