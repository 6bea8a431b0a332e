/* last.h: where each thread was when the trace ended: the calls that were still open, and the last
 * calls that it had made. This is what explains a crash or a hang. */
#ifndef XR_ANALYSIS_LAST_H
#define XR_ANALYSIS_LAST_H

#include "analysis/outline.h"

/* How one thread's trace ends. */
struct xr_ending {
	const struct xr_thread *thread;
	GArray *stack;	    /* struct xr_line: the open calls, the innermost first */
	GArray *recent;	    /* struct xr_line: the final calls and marks, in the order of time */
	uint64_t dropped;   /* how many earlier lines were removed from the front of `recent` */
	uint64_t last_ns;   /* the time of the thread's last event */
	uint64_t silent_ns; /* from then until the end of its process's trace */

	/* Private. */
	uint64_t skipped_ns;	/* the pass has left out calls up to this time */
	uint64_t inexact_lines; /* so many of the first lines may be wrong for that reason */
};

/* Reads the end of the trace, keeping `max_lines` recent lines for each thread. Returns an array
 * of struct xr_ending with the thread that was active last first, or NULL on an error. */
GArray *xr_endings_read(struct xr_trace *trace, uint64_t max_lines, GError **error);

#endif
