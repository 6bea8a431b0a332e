/* patcher.h: switches a running process's sleds from outside, for a worker or for xrayctl.
 *
 * The work is done by a patcher: a child process that takes the patch lock, publishes the
 * selection, applies it and exits. It is a process of its own so that it can be killed when it
 * stalls, and so that its parent never holds the lock. docs/patching.md has the protocol. */
#ifndef XR_TRACEE_PATCHER_H
#define XR_TRACEE_PATCHER_H

#include "tracee/switch_result.h"

enum xr_patcher_flag {
	XR_PATCHER_STACKS = 1,	/* stop the threads for the switch, and find their open calls */
	XR_PATCHER_HURRIED = 2, /* wait 20 ms for the lock, and not a second */
};

/* Publishes the state's selection if it is new, and applies it to each module that is behind. Adds
 * what was done to `result`, also after a failure, and refreshes the state.
 *
 * One module's failure does not stop the others, and the first is returned. -EACCES or -EPERM means
 * that the caller may not write to the process, and nothing has changed. -EBUSY means that another
 * holds the lock, and -EAGAIN that some other cause may pass. */
int xr_patcher_run(struct xr_patch_state *state, unsigned flags, struct xr_switch_result *result,
		   GError **error);

#endif
