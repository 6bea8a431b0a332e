/* browser.h: the state of `xrayctl browse`: what is known of a trace, and a stack of views, of
 * which the last is on the screen. keys.h has the main loop, and views.h lists the views.
 *
 * To start quickly it reads only the flat profile. A view that needs more makes its own pass. */
#ifndef XR_XRAYCTL_BROWSE_BROWSER_H
#define XR_XRAYCTL_BROWSE_BROWSER_H

#include "analysis/call_graph.h"
#include "analysis/profile.h"
#include "xrayctl/browse/pane.h"
#include "xrayctl/browse/task.h"

struct xr_browser {
	struct xr_trace *trace;

	/* From the first pass. Later passes change the counts that these were made from. */
	struct xr_profile profile;
	GPtrArray *functions; /* struct xr_stats, by name */
	GPtrArray *remarks;   /* strings, by the function's index: what follows its name */
	GPtrArray *summary;   /* strings */
	GPtrArray *notes;     /* strings: where the trace is incomplete */
	char *filter;	      /* the flags that select a part of the trace, or "" */
	uint64_t traced_ns;
	bool has_schedule;

	/* Read when first needed. */
	struct xr_call_graph *graph;
	GArray *merged_lines; /* struct xr_line */
	bool has_sources;

	/* Private to browser.c and keys.c. */
	GPtrArray *views;
	char *message;
	char *search;
};

/* Makes the first pass, and returns as xr_task_run() does. The terminal must be open. */
bool xr_browser_load(struct xr_browser *browser, GError **error);
void xr_browser_fini(struct xr_browser *browser);

/* The rest is for the views. */

/* The view on the screen. */
struct xr_pane *xr_browser_view(const struct xr_browser *browser);

/* Takes the view, and shows it on top of the current one. */
void xr_browser_push(struct xr_browser *browser, struct xr_pane *view);

/* Shows a message in the status line until the next key. */
void xr_browser_say(struct xr_browser *browser, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Runs the task. If it fails or is interrupted, says so and returns false. */
bool xr_browser_do(struct xr_browser *browser, struct xr_task task);

/* Looks up the source lines that the trace lacks, the first time that it is called. */
bool xr_browser_find_sources(struct xr_browser *browser);

/* After a pass over the whole selection: adds the notes that are new. */
void xr_browser_gather_notes(struct xr_browser *browser);

/* The function's row of the profile. NULL if it has none, as when a filter leaves it out. */
struct xr_stats *xr_browser_stats(const struct xr_browser *browser,
				  const struct xr_function *function);

#endif
