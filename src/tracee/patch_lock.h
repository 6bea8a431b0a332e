/* patch_lock.h: the right to change a running process's sleds, which one party has at a time. */
#ifndef XR_TRACEE_PATCH_LOCK_H
#define XR_TRACEE_PATCH_LOCK_H

#include "tracee/view.h"

#include <linux/futex.h>

/* It stays in one place, with one thread, while it is held. */
struct xr_patch_lock {
	_Atomic uint32_t *word; /* NULL unless it is held */
	struct robust_list_head list;
	struct robust_list_head *libc_list;
};

/* Returns 0, or -EBUSY if another has had it for all of `patience_ms`. */
int xr_patch_lock_take(struct xr_patch_lock *turn, const struct xr_view *view, unsigned patience_ms,
		       GError **error);

/* Does nothing to a zeroed turn, or to one that was refused. */
void xr_patch_lock_release(struct xr_patch_lock *turn);

typedef struct xr_patch_lock xr_scoped_patch_lock;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(xr_scoped_patch_lock, xr_patch_lock_release)

#endif
