/* stacks.h: finds the calls that are already open when `xrayctl on --stacks` starts tracing. It is
 * the one thing that stops the program's threads. The patcher (patcher.h) does that, with ptrace,
 * so the threads go on as soon as it exits or is killed. */
#ifndef XR_TRACEE_STACKS_H
#define XR_TRACEE_STACKS_H

#include "tracee/patch_state.h"

struct xr_stacks;

/* For the patcher's parent, before the fork. The result is in shared memory. NULL with errno set.
 */
struct xr_stacks *xr_stacks_new(const struct xr_patch_state *state);
void xr_stacks_free(struct xr_stacks *stacks);

/* For the patcher: the first before it switches the sleds, and the second afterwards. */
void xr_stacks_stop_threads(struct xr_stacks *stacks);
void xr_stacks_unwind(struct xr_stacks *stacks);

/* For the parent, afterwards. Maps each tid to a GArray of the uint32_t ids of its open calls,
 * outermost first. If some are missing it sets `fault`, for g_free(); if all are, it returns NULL.
 */
GHashTable *xr_stacks_by_thread(const struct xr_stacks *stacks, char **fault);

#endif
