/* runs.h: each function's figures in each of several runs of a program. A run is the processes that
 * one command started, or one log that xrayd did not write. This is one side of a comparison. It
 * keeps no pointer into the trace that it came from. */
#ifndef XR_ANALYSIS_RUNS_H
#define XR_ANALYSIS_RUNS_H

#include "analysis/profile.h"

/* The figures are the metrics up to XR_METRIC_P99, and then two capped times.
 *
 * A capped time is a sum in which no call counts for more than the function's median call in
 * that run. A busy machine keeps a thread off the CPU for milliseconds at a time. That lengthens a
 * few calls greatly, which sways the plain sum and hardly moves the capped one. */
enum {
	XR_FIGURE_CAPPED_SELF = XR_METRIC_P99 + 1,
	XR_FIGURE_CAPPED_TOTAL,
	XR_FIGURES,
};

/* Each figure's name in JSON. */
extern const char *const xr_figure_keys[XR_FIGURES];

struct xr_function_runs {
	struct xr_function_names *names; /* one reference; NULL in an unused slot */
	bool muted;
	double *figures[XR_FIGURES]; /* a value for each run, or NAN; all NULL in an unused slot */
};

/* Start from all zeroes. */
struct xr_runs {
	unsigned count;
	double *start_ns;    /* of each run, rising; CLOCK_REALTIME, or 0 if unknown */
	double *traced_ns;   /* of each run: the self time of all functions */
	GArray *functions;   /* struct xr_function_runs; from a trace, by the function's index */
	bool lacks_events;   /* some were lost or unreadable, so the sums are too low */
	bool lacks_cpu_time; /* so XR_METRIC_CPU must not be compared */

	/* Only of a baseline file. */
	bool lacks_functions; /* it lists only some of the functions that were called */
	bool count_unknown;   /* it does not say how many runs it adds up; `count` is 1 */
};

/* After any pass over a trace: how many of its runs have events, and whether it lacks some events.
 */
unsigned xr_runs_count(const struct xr_trace *trace);
bool xr_runs_lack_events(const struct xr_trace *trace);

/* Makes one pass over the trace. Runs with no selected call are left out. */
bool xr_runs_read(struct xr_runs *runs, struct xr_trace *trace, GError **error);

/* Makes room for `count` runs, with no functions yet. */
void xr_runs_init(struct xr_runs *runs, unsigned count);
void xr_runs_fini(struct xr_runs *runs);

/* Returns the slot at `index`. An unused one is first set up as a function of those names that no
 * run called: its sums are 0, and its percentiles NAN. */
struct xr_function_runs *xr_runs_function(struct xr_runs *runs, unsigned index,
					  struct xr_function_names *names, bool muted);

static inline bool xr_figure_is_percentile(int figure)
{
	return figure == XR_METRIC_P50 || figure == XR_METRIC_P99;
}

#endif
