/* weights.h: builds a merged call tree (merge.h) whose times are only those on the CPU, or only
 * those off it, for flame graphs and pprof. */
#ifndef XR_ANALYSIS_WEIGHTS_H
#define XR_ANALYSIS_WEIGHTS_H

#include "analysis/merge.h"

enum xr_weight {
	XR_WEIGHT_TIME, /* all of it */
	XR_WEIGHT_CPU,
	XR_WEIGHT_OFF_CPU,
	XR_WEIGHT_BLOCKED,
	XR_WEIGHT_PREEMPTED,
};

/* By enum xr_weight, and then NULL. */
extern const char *const xr_weight_names[];

/* As xr_merge_read(). Sets *unknown_ns to the time that is left out because its state is unknown.
 */
bool xr_merge_read_weighted(struct xr_trie *trie, struct xr_trace *trace, enum xr_weight weight,
			    uint64_t *unknown_ns, GError **error);

#endif
