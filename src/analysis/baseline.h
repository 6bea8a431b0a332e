/* baseline.h: reads a baseline, which is the saved output of `xrayctl report --json`, so that it
 * can stand for the traces of one side of a comparison.
 *
 * The report of a few runs has each run's figures in its "by_run" members. Any other is read as one
 * run: the mean run, if it says how many it adds up. */
#ifndef XR_ANALYSIS_BASELINE_H
#define XR_ANALYSIS_BASELINE_H

#include "analysis/runs.h"

enum {
	XR_BASELINE_MAX_RUNS = 100, /* the report of more runs has no "by_run" */
};

/* Whether `path` is meant as a baseline and not as a trace, by its name or its first bytes. */
bool xr_is_baseline(const char *path);

/* Call xr_runs_fini() whether or not it succeeds. */
bool xr_baseline_read(struct xr_runs *runs, const char *path, GError **error);

#endif
