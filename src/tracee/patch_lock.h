/* patch_lock.h: how a patcher (patcher.h) holds the patch lock. The traced program waits for this
 * lock without a time limit, so the patcher limits itself: a timer in the kernel kills it if it
 * stops making progress, and the kernel then frees the lock. Only a patcher may call these. */
#ifndef XR_TRACEE_PATCH_LOCK_H
#define XR_TRACEE_PATCH_LOCK_H

#include "patcher/lock.h"
#include "tracee/view.h"

/* Starts the timer and takes the lock. Returns -EBUSY if another holds it for `patience_ms`. */
int xr_patcher_lock(const struct xr_view *view, unsigned patience_ms, GError **error);

/* Reports progress. The patcher is killed unless it calls this again, or exits, in that time. */
void xr_patcher_extend(unsigned timeout_ms);

#endif
