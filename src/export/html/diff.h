/* diff.h: `diff --html`: a comparison as a page, with a differential flame graph. */
#ifndef XR_EXPORT_HTML_DIFF_H
#define XR_EXPORT_HTML_DIFF_H

#include "analysis/verdict.h"
#include "util/output.h"

/* Reads the stacks of one side, in a form that outlasts its trace. Returns NULL if that fails. */
GArray *xr_diff_page_read_stacks(struct xr_trace *trace, GError **error);

/* What the rules of --fail-if make of a comparison. */
enum xr_gate_outcome {
	XR_GATE_PASSED,
	XR_GATE_PASSED_IN_DOUBT, /* --strict would make it undecided */
	XR_GATE_UNDECIDED,
	XR_GATE_FAILED,
};

struct xr_diff_page {
	const struct xr_comparison *comparison;
	const struct xr_rule *rule; /* that the changes were judged by */
	const GArray *changes;	    /* struct xr_change */
	const GPtrArray *notes;	    /* strings */
	const struct xr_selection *selection;
	char *const *inputs;	  /* of each side, as the user named them */
	GArray *stacks[XR_SIDES]; /* NULL for a baseline, which has none */

	const GArray *gate_rules; /* struct xr_rule, of --fail-if; may be empty */
	enum xr_gate_outcome outcome;
	const GPtrArray *findings; /* strings, which say why */
};

void xr_diff_page_write(const struct xr_diff_page *page, struct xr_output *out);

#endif
