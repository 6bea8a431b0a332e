/* outline.h: a call tree as a list of lines, each below its parent and one level deeper. Lines hold
 * no pointers to each other, so that a tree of any depth is walked with a loop. */
#ifndef XR_ANALYSIS_OUTLINE_H
#define XR_ANALYSIS_OUTLINE_H

#include "analysis/mark.h"

/* Calls of one function, or a mark. With neither, it stands for calls that were pruned. */
struct xr_line {
	const struct xr_function *function;
	struct xr_mark *mark; /* the line's own */
	uint64_t start_ns;    /* of the first call */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns; /* with the time in callees that are not selected */
	uint64_t max_ns;
	uint64_t typical_ns; /* the total_ns of a typical call, where lines are set against one */
	uint64_t argument;
	uint32_t flags; /* enum xr_call_flag, of any of the calls */
	uint32_t depth;
	uint32_t loop; /* it starts this many siblings that were called in turn; or 0 */
	bool blamed;   /* on the way down to what made a call slow */

	uint32_t to_sibling; /* the outline's own: how far back the one before is, or 0 */
};

/* An array of struct xr_line, which frees their marks. */
GArray *xr_lines_new(void);

/* The line of one call that has ended; and of a marker. */
struct xr_line xr_line_of_call(const struct xr_call *call);
struct xr_line xr_line_of_marker(const struct xr_marker *marker);

/* Whether two lines may be shown as one; and making them so. */
bool xr_line_repeats(const struct xr_line *line, const struct xr_line *later);
void xr_line_absorb(struct xr_line *line, const struct xr_line *later);

/* Drops the calls that are shorter than `cutoff_ns`, and all that they hold.
 * Neighbours that reach the cutoff together leave one line in their place. */
void xr_lines_prune(GArray *lines, uint64_t cutoff_ns);

/* Each thread's calls and marks in the order of time. Set the first three, and zero the rest. */
struct xr_outline {
	bool fold;	    /* repeats of a call, or of a few calls in turn, share their lines */
	uint64_t max_lines; /* of all threads together; 0 for no limit */
	uint64_t detail_ns; /* a shorter call keeps its own line only */

	uint64_t omitted; /* calls and marks that came after the limit */
	uint64_t full_ns; /* when that was reached */

	uint64_t lines;
	GArray *threads;
};

bool xr_outline_read(struct xr_outline *outline, struct xr_trace *trace, GError **error);

/* NULL if the thread has none. They stay the outline's. */
GArray *xr_outline_lines(const struct xr_outline *outline, const struct xr_thread *thread);

void xr_outline_fini(struct xr_outline *outline);

#endif
