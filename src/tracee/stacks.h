/* stacks.h: finds the calls that are already open when tracing starts in mid-run. This is the one
 * thing that stops the program's threads: for as long as it takes to switch and to unwind. */
#ifndef XR_TRACEE_STACKS_H
#define XR_TRACEE_STACKS_H

#include "tracee/patch_state.h"

struct xr_stacks {
	GHashTable *by_tid; /* to a GArray of uint32_t ids, outermost first; NULL on failure */
	char *fault;	    /* why some or all are missing, or NULL */
};

/* As xr_patch_state_catch_up(), but with every thread stopped and then unwound. If the threads
 * cannot be stopped it still switches. The caller frees both members of `stacks`. */
int xr_stacks_catch_up(struct xr_patch_state *patch_state, struct xr_switch_result *change,
		       struct xr_stacks *stacks, GError **error);

#endif
