/* patch_state.h: which functions of a running process should be live, and which are. It holds a
 * copy of the segment's selection, with its globs parsed. To change the selection, edit this copy
 * with xr_patch_state_select() or xr_patch_state_mute(), and then run a patcher (patcher.h). */
#ifndef XR_TRACEE_PATCH_STATE_H
#define XR_TRACEE_PATCH_STATE_H

#include "tracee/filter.h"

struct xr_patch_state {
	struct xr_module_table *modules;
	struct xr_patch_selection selection;
	struct xr_filter filter;
	char *filter_fault; /* why the filter chooses nothing, or NULL */
	/* What xr_patch_state_select() replaced, in case no patcher publishes the new selection. */
	struct xr_filter old_filter;
	uint32_t old_words_number; /* 0 if there is none */
	int memory_fd;		   /* /proc/PID/mem; negative until it is needed */
};

/* The totals of the loaded modules, as `xrayctl ps` shows them. */
struct xr_patch_summary {
	uint64_t functions;
	uint64_t patched;
	bool is_on;
	bool is_switching; /* a patcher is at work, or has died half way */
};

/* Takes over `memory_fd`, which is negative if there is none yet. */
void xr_patch_state_init(struct xr_patch_state *state, struct xr_module_table *modules,
			 int memory_fd);
void xr_patch_state_fini(struct xr_patch_state *state);

/* Reads the segment's selection again. That drops an edit that no patcher has published. */
void xr_patch_state_refresh(struct xr_patch_state *state);

/* Makes the copy a new selection, with nothing muted. On failure the copy is unchanged. */
int xr_patch_state_select(struct xr_patch_state *state, bool on, const char *words, uint64_t for_ns,
			  GError **error);

/* Makes a new selection with the same words, if a new module has changed what they mean. */
void xr_patch_state_renew(struct xr_patch_state *state);

/* Makes the copy a new selection that also leaves out `ids`, a GArray of uint32_t. */
int xr_patch_state_mute(struct xr_patch_state *state, const GArray *ids, GError **error);

/* The selection's muted ids, as a new sorted array of uint32_t. */
GArray *xr_patch_state_muted_ids(const struct xr_patch_state *state);

/* Sets, in a bitmap of the module's functions, the selection's muted ids from the `first` on. */
void xr_patch_state_muted(const struct xr_patch_state *state, const struct xr_module_file *file,
			  uint32_t first, uint8_t *bitmap);

/* The functions of a module that should be live, as a bitmap for g_free(). */
uint8_t *xr_patch_state_wanted(const struct xr_patch_state *state, struct xr_module_file *file);

/* The struct xr_plan of those that should capture values, by id, as a new array. */
GArray *xr_patch_state_plans(const struct xr_patch_state *state, struct xr_module_file *file);

/* Whether tracing is on, with waits=on. */
static inline bool xr_patch_state_waits(const struct xr_patch_state *state)
{
	return state->selection.policy != XR_POLICY_OFF && state->filter.waits;
}

/* The blocking library calls that should be recorded. */
struct xr_wait_set xr_patch_state_wanted_waits(const struct xr_patch_state *state);

/* Whether the module is loaded, and the selection has yet to be applied to it. A module on which a
 * patcher has failed does not count, until the next `on` or `off`. */
bool xr_patch_state_is_behind(const struct xr_patch_state *state,
			      const struct xr_module_file *file);

struct xr_patch_summary xr_patch_summarize(const struct xr_module_table *modules);

#endif
