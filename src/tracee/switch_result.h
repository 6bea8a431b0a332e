/* switch_result.h: what a switch did to a process's sleds, in the form that the trace needs. */
#ifndef XR_TRACEE_SWITCH_RESULT_H
#define XR_TRACEE_SWITCH_RESULT_H

#include "tracee/patch_state.h"

struct xr_switch_result {
	uint64_t tsc;	   /* when the patcher finished with the last module that changed, or 0 */
	uint32_t on_count; /* functions that were switched on */
	uint32_t unknown_sleds; /* that could not be switched on */
	GArray *off;		/* uint32_t ids of those that were switched off */
	GHashTable *stacks;	/* see xr_stacks_by_thread(); NULL if none were found */
	char *stacks_fault;	/* why some or all of them are missing, or NULL */
};

struct xr_switch_result xr_switch_result_new(void);
void xr_switch_result_fini(struct xr_switch_result *result);

/* Appends a sentence on the unknown sleds to `remarks`, if there are any. */
void xr_switch_result_remark(const struct xr_switch_result *result, GString *remarks);

/* Adds the functions in a module's bitmap to `off`. */
void xr_switch_result_add_off(struct xr_switch_result *result, struct xr_module_file *file,
			      const uint8_t *bitmap);

/* Adds a module as if its wanted functions had all just been switched on, and all the others off.
 * For use when nobody knows which were live before. */
void xr_switch_result_add_whole(struct xr_switch_result *result, const struct xr_patch_state *state,
				struct xr_module_file *file);

/* Adds to `off` the blocking library calls that are in the first set and not in the second. */
void xr_switch_result_add_waits(struct xr_switch_result *result, const struct xr_wait_set *before,
				const struct xr_wait_set *after);

#endif
