/* outline.h: builds a call tree of lines (line.h) for each thread, in the order of time. */
#ifndef XR_ANALYSIS_OUTLINE_H
#define XR_ANALYSIS_OUTLINE_H

#include "analysis/line.h"

/* Each thread's calls and marks in the order of time. Set the first four, and zero the rest. */
struct xr_outline {
	bool fold;	    /* repeats of a call, or of a short sequence of calls, share lines */
	uint64_t max_lines; /* of all threads together; 0 for no limit */
	uint64_t detail_ns; /* the callees and marks of a shorter call are dropped */
	bool may_spool; /* older lines go to a temporary file, and repeats of them are not folded */

	uint64_t omitted; /* calls and marks that came after the limit */
	uint64_t full_ns; /* when the limit was reached */

	/* Private. */
	uint64_t lines;
	GArray *threads;
	size_t held_bytes; /* of the lines in memory */
	bool has_spool;
	int spool_fd;
	GError *error;
};

bool xr_outline_read(struct xr_outline *outline, struct xr_trace *trace, GError **error);

/* Returns the thread's lines, which the outline owns, or NULL if it has none. With `may_spool`,
 * these are only the last ones. */
GArray *xr_outline_lines(const struct xr_outline *outline, const struct xr_thread *thread);

/* Passes all the lines of a thread that has some to `take`, in batches. */
bool xr_outline_visit(const struct xr_outline *outline, const struct xr_thread *thread,
		      void (*take)(const GArray *lines, void *data), void *data, GError **error);

void xr_outline_fini(struct xr_outline *outline);

#endif
