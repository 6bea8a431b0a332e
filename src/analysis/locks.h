/* locks.h: sums the selected waits for each lock and condition variable of a trace, with the stacks
 * that waited and the stacks that released. Holders are looked for in all threads, selected or not.
 */
#ifndef XR_ANALYSIS_LOCKS_H
#define XR_ANALYSIS_LOCKS_H

#include "analysis/contention.h"

/* A stack's share of a lock's waits. */
struct xr_lock_stack {
	const struct xr_node *node; /* keyed by struct xr_function; the root if no call was open */
	uint64_t waits;		    /* that it made, or that it had a hold in */
	uint64_t wait_ns;
};

struct xr_lock {
	const struct xr_process *process;
	uint64_t address;
	enum xr_wait_type type; /* of its first wait */
	uint64_t waits;
	uint64_t open_waits; /* these had not returned when the trace ended, and count until then */
	uint64_t wait_ns;
	uint64_t max_ns;
	uint64_t waking_ns;  /* the part of wait_ns that came after a wait's last release */
	uint64_t unknown_ns; /* the part in waits that saw no release */
	GPtrArray *waiters;  /* struct xr_lock_stack, the longest first */
	GPtrArray *holders;  /* the same, for the stacks at their releases */
};

/* It starts as all zeroes. */
struct xr_locks {
	struct xr_contention contention; /* first, for xr_contention_enter(). It owns the stacks */
	GPtrArray *locks;		 /* struct xr_lock, the longest total wait first */

	/* Private. */
	GHashTable *by_address;
	GHashTable *shares;
};

bool xr_locks_read(struct xr_locks *locks, struct xr_trace *trace, GError **error);
void xr_locks_fini(struct xr_locks *locks);

#endif
