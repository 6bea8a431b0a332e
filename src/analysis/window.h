/* window.h: what every thread did during a window of time, in a bounded number of slices.
 *
 * A long call is one slice. Where a thread has too many, its neighbouring short calls are joined
 * into one slice, without their callees. No time is dropped that way. The user's filters on threads
 * and calls do not apply, since the point is to see what else was going on. */
#ifndef XR_ANALYSIS_WINDOW_H
#define XR_ANALYSIS_WINDOW_H

#include "trace/calls.h"

enum {
	XR_WINDOW_LEVELS = 100,	 /* deeper calls are left out, and counted */
	XR_WINDOW_THREADS = 200, /* the same for the threads that made the fewest calls */
};

/* One call, a run of short calls from one caller, or with no calls, a gap of lost events. */
struct xr_slice {
	const struct xr_function *function; /* NULL for a run of different functions, or a gap */
	uint64_t start_ns;		    /* cut to the window, like end_ns */
	uint64_t end_ns;
	uint64_t busy_ns; /* the sum of its calls, without the time between them */
	uint64_t calls;
	uint32_t flags; /* XR_CALL_PARTIAL ones, of any of its calls */
	uint16_t depth;
	bool is_short; /* its callees were left out */
};

struct xr_window_thread {
	const struct xr_thread *thread;
	GArray *slices;	    /* struct xr_slice in the order of time, callers before callees */
	uint64_t calls;	    /* at every depth */
	uint64_t detail_ns; /* calls shorter than this are short */
	uint64_t too_deep;  /* how many calls were below XR_WINDOW_LEVELS */
	uint32_t levels;    /* private: one more than its deepest slice's depth so far */
};

/* Set the first three, and zero the rest. */
struct xr_window {
	uint64_t from_ns;
	uint64_t to_ns;
	unsigned max_slices; /* of all threads; exceeded only by calls that last the whole window */

	GArray *threads; /* struct xr_window_thread of those with any slice, in the trace's order */
	unsigned omitted_threads;

	/* Private. */
	GHashTable *kept_tids;
	unsigned busy_threads; /* that have had too many slices */
};

/* Before reading: asks for that thread not to be omitted, however few calls it made. */
void xr_window_keep_thread(struct xr_window *window, uint32_t tid);
bool xr_window_keeps_thread(const struct xr_window *window, const struct xr_thread *thread);

/* Fills in all the windows, which may overlap, in one pass. */
bool xr_windows_read(struct xr_window *windows, unsigned count, struct xr_trace *trace,
		     GError **error);
void xr_window_fini(struct xr_window *window);

#endif
