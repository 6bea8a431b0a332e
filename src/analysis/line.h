/* line.h: a call tree stored as it is printed: a flat array of lines, in which a call's callees
 * follow it with a depth one greater. Lines hold no pointers to each other, so a loop can walk a
 * tree of any depth. */
#ifndef XR_ANALYSIS_LINE_H
#define XR_ANALYSIS_LINE_H

#include "analysis/mark.h"

#define XR_WHOLE_PPM 1000000 /* 100%, in parts per million */

/* One or more calls of a function, or a mark. A line with neither stands for pruned calls. */
struct xr_line {
	const struct xr_function *function;
	struct xr_mark *mark;	  /* owned by the line */
	struct xr_values *values; /* of each call, or NULL; the line owns a reference */
	uint64_t start_ns;	  /* of the first call */
	uint64_t calls;
	uint64_t total_ns;
	uint64_t self_ns; /* with the time in callees that are not selected */
	uint64_t max_ns;
	uint64_t typical_ns; /* for `slowest`: the total_ns of this line in a typical call */
	uint64_t argument;
	uint32_t flags; /* enum xr_call_flag, of any of the calls */
	uint32_t depth;
	uint32_t loop; /* the length of the repeated sequence of siblings that it starts, or 0 */
	bool blamed;   /* for `slowest`: it is on the path to what made the call slow */

	uint32_t to_sibling; /* private: how many lines back its previous sibling is, or 0 */
};

/* Returns an empty array of struct xr_line, which will clear them. */
GArray *xr_lines_new(void);

/* Frees the line's mark and values. */
void xr_line_clear(void *line);

/* Each makes a line, for xr_line_clear(): for a call that has ended, or for a marker. */
struct xr_line xr_line_of_call(const struct xr_call *call);
struct xr_line xr_line_of_marker(const struct xr_marker *marker);

/* Whether two lines are alike enough to be shown as one. */
bool xr_line_repeats(const struct xr_line *line, const struct xr_line *later);

/* Adds the calls and times of `later` to `line`. */
void xr_line_absorb(struct xr_line *line, const struct xr_line *later);

/* Returns `ppm` millionths of `whole_ns`, as a cutoff for xr_lines_prune(). */
uint64_t xr_lines_cutoff_ns(uint64_t whole_ns, uint64_t ppm);

/* Removes the calls that are shorter than `cutoff_ns`, with their callees and marks. Neighbouring
 * calls that reach the cutoff together are replaced by one line. */
void xr_lines_prune(GArray *lines, uint64_t cutoff_ns);

#endif
