/* lock_cause.h: for a slow call that waited for locks, finds the lock that it waited longest for,
 * the thread that held that lock longest, and what that thread was doing. */
#ifndef XR_ANALYSIS_LOCK_CAUSE_H
#define XR_ANALYSIS_LOCK_CAUSE_H

#include "analysis/contention.h"

struct xr_lock_cause {
	struct xr_paged_array
		*all_waits; /* struct xr_lock_call: added by the caller, in the order of time */

	char *name; /* see xr_variable_name() */
	uint64_t address;
	enum xr_wait_type type;
	uint64_t waits;
	uint64_t wait_ns;

	/* For a condition variable, the holder is the thread that signalled it. */
	uint32_t holder_tid; /* 0 if unknown */
	uint64_t held_ns;
	bool is_exact;	  /* otherwise held_ns is an upper limit: see struct xr_hold */
	bool saw_release; /* of that thread */
	GPtrArray *path;  /* the struct xr_function that it was in for most of held_ns, outermost
			   * first.  It starts at the one that went on to release the lock. */
	const struct xr_function *releaser; /* in which its longest hold ended; may be NULL */
	uint32_t other_holders;
	uint64_t others_held_ns;
	uint64_t waking_ns; /* between the last release and the end of each wait */
};

struct xr_lock_cause *xr_lock_cause_new(const struct xr_trace *trace);
void xr_lock_cause_free(struct xr_lock_cause *cause);

/* Fills in each struct xr_lock_cause of `causes`, with two passes over the trace. */
bool xr_lock_causes_read(const GPtrArray *causes, struct xr_trace *trace, GError **error);

#endif
