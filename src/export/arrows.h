/* arrows.h: pairs the end of each wait for a lock with the release that ended it, for a timeline.
 * Threads are not read in the order of time, so the pairs are known only after the pass. */
#ifndef XR_EXPORT_ARROWS_H
#define XR_EXPORT_ARROWS_H

#include "analysis/contention.h"

struct xr_arrows {
	struct xr_contention contention;
	struct xr_paged_array *waits; /* struct xr_lock_call */
};

void xr_arrows_init(struct xr_arrows *arrows);
void xr_arrows_fini(struct xr_arrows *arrows);

/* Takes a library call that has ended, with its times on the timeline's own clock. */
void xr_arrows_add(struct xr_arrows *arrows, const struct xr_thread *thread,
		   const struct xr_call *call, uint64_t start_ns, uint64_t end_ns);

/* Calls `draw` for each wait that returned after a release. */
bool xr_arrows_draw(struct xr_arrows *arrows,
		    void (*draw)(void *data, const struct xr_release *release,
				 const struct xr_lock_call *wait),
		    void *data, GError **error);

#endif
