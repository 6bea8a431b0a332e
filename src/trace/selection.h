/* selection.h: which part of a trace a reader wants. All zeroes selects everything, and so does a
 * NULL or empty array. All but `threads` may change between passes. */
#ifndef XR_TRACE_SELECTION_H
#define XR_TRACE_SELECTION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_function;
struct xr_process;
struct xr_thread;

struct xr_selection {
	GPtrArray *processes; /* strings: a pid, or a glob on the program's name */
	GPtrArray *threads;   /* strings: a tid, or a glob on any name that the thread had */
	const struct xr_thread *thread; /* only this one, from an earlier pass */

	/* The rest choose among calls, for xr_calls_read(). */
	uint64_t from_ns;     /* calls are clipped to this window */
	uint64_t to_ns;	      /* 0: no end */
	GPtrArray *functions; /* globs: only calls of these */
	GPtrArray *under;     /* globs: only calls of these, and what they call */
	GPtrArray *skipped;   /* globs: not calls of these; their callees stay */
	uint64_t min_duration_ns;
	uint64_t max_depth; /* levels of selected calls */
};

enum xr_function_match {
	XR_MATCH_SHOWN = 1, /* by `functions` and `skipped` */
	XR_MATCH_UNDER = 2,
};

static inline bool xr_selection_has(const GPtrArray *patterns)
{
	return patterns && patterns->len;
}

bool xr_selection_narrows_calls(const struct xr_selection *selection);
bool xr_selection_names_threads(const struct xr_selection *selection);
bool xr_selection_takes_process(const struct xr_selection *selection,
				const struct xr_process *process);
bool xr_selection_takes_thread(const struct xr_selection *selection, struct xr_thread *thread);
uint8_t xr_selection_match_function(const struct xr_selection *selection,
				    const struct xr_function *function);

#endif
