/* compare.h: lines up two sets of runs of a program, the sides "before" and "after": which of their
 * functions are the same, and whether their runs can be paired. verdict.h judges the changes. */
#ifndef XR_ANALYSIS_COMPARE_H
#define XR_ANALYSIS_COMPARE_H

#include "analysis/runs.h"

enum xr_side {
	XR_BEFORE,
	XR_AFTER,
	XR_SIDES,
};

/* One function on both sides. */
struct xr_compared {
	const struct xr_function_runs *entry; /* gives its names */
	char *place; /* the file or module that tells it from others of its name, or NULL */
	bool muted;
	unsigned entries[XR_SIDES];	       /* how many of a side's functions it stands for */
	double *figures[XR_SIDES][XR_FIGURES]; /* a value for each run, or NAN */
};

/* Start from all zeroes, fill in both sides, and call xr_comparison_match(). */
struct xr_comparison {
	struct xr_runs sides[XR_SIDES];

	GPtrArray *functions;	    /* struct xr_compared */
	double traced_ns[XR_SIDES]; /* the median run's */
	double capped_ns;	    /* the same before, of capped self times */
	bool paired;		    /* the sides' runs were interleaved */

	GHashTable *by_entry; /* private: the struct xr_compared of each struct xr_function_runs */
};

/* Functions are matched by name, since a new build moves them and may rename their module. Those
 * that share a name stay apart if their files or modules match up, and are added up if not. */
void xr_comparison_match(struct xr_comparison *comparison);
void xr_comparison_fini(struct xr_comparison *comparison);

/* What the function at `index` of one side was matched as; NULL if there is none. */
const struct xr_compared *xr_comparison_find(const struct xr_comparison *comparison,
					     enum xr_side side, unsigned index);

/* The value of a figure in the median run of one side. */
double xr_comparison_median(const struct xr_comparison *comparison,
			    const struct xr_compared *compared, enum xr_side side, int figure);

/* Returns the struct xr_compared that every run of `side` called and no run of the other did, those
 * with the most time first. */
GPtrArray *xr_comparison_only_in(const struct xr_comparison *comparison, enum xr_side side);

/* Whether `side` is a baseline that does not say how many runs it adds up, and seems to be several:
 * most functions have far more calls in it than in a run of the other side. */
bool xr_comparison_seems_summed(const struct xr_comparison *comparison, enum xr_side side);

#endif
