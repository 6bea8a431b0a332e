/* selection.h: the filters that choose which part of a trace a command reads: processes, threads,
 * a time window, functions and call depth. A zero field, or a NULL or empty array, filters nothing.
 * Every field but `threads` may be changed between passes. */
#ifndef XR_TRACE_SELECTION_H
#define XR_TRACE_SELECTION_H

#include "trace/function.h"

#include <glib.h>

struct xr_thread;

struct xr_selection {
	GPtrArray *processes; /* strings: a pid, or a glob on the program's name */
	GPtrArray *threads;   /* strings: a tid, or a glob on any name that the thread had */
	const struct xr_thread *thread; /* only this one, from an earlier pass */
	bool every_thread;		/* ignore `threads` */

	/* The remaining fields filter calls, and only xr_calls_read() applies them. */
	uint64_t from_ns;     /* calls are clipped to this window */
	uint64_t to_ns;	      /* 0: no end */
	GPtrArray *functions; /* globs: only calls of these */
	GPtrArray *under;     /* globs: only calls of these, and what they call */
	GPtrArray *skipped;   /* globs: not calls of these; their callees stay */
	uint64_t min_duration_ns;
	uint64_t max_depth; /* levels of selected calls */
};

enum xr_function_match {
	XR_MATCH_SHOWN = 1, /* it passes `functions` and `skipped` */
	XR_MATCH_UNDER = 2, /* it passes `under` */
};

static inline bool xr_selection_has(const GPtrArray *patterns)
{
	return patterns && patterns->len;
}

/* Whether any filter on calls is set. */
bool xr_selection_narrows_calls(const struct xr_selection *selection);

/* Whether any thread is chosen by name, and not by tid. */
bool xr_selection_names_threads(const struct xr_selection *selection);

/* Whether a process or thread passes `patterns`, which is one of the first two fields. */
bool xr_selection_accepts(const GPtrArray *patterns, uint32_t id, const char *name);

/* Returns bits of enum xr_function_match. */
uint8_t xr_selection_match_function(const struct xr_selection *selection,
				    const struct xr_function *function);

#endif
