/* patch_state.h: keeps a running process's sleds in line with its selection. The selection is in
 * the segment and is stored before any sled changes, so a successor finishes what was begun.
 * Whoever prepares, catches up or mutes must hold the turn (turn.h). */
#ifndef XR_TRACEE_PATCH_STATE_H
#define XR_TRACEE_PATCH_STATE_H

#include "tracee/filter.h"
#include "tracee/remote.h"

struct xr_patch_state {
	struct xr_module_table *modules;
	struct xr_remote remote;
	struct xr_filter filter;
	char *filter_fault; /* why the filter chooses nothing, or NULL */
	bool is_on;
	uint64_t until_ns;
};

/* What a round of changes did. Free it with xr_switch_result_fini(). */
struct xr_switch_result {
	uint32_t on_count;
	GArray *off; /* uint32_t ids, in rising order */
};

void xr_switch_result_init(struct xr_switch_result *change);
void xr_switch_result_fini(struct xr_switch_result *change);

/* Takes over `memory_fd`, which is negative if there is none yet. */
void xr_patch_state_init(struct xr_patch_state *state, struct xr_module_table *modules,
			 int memory_fd);
void xr_patch_state_fini(struct xr_patch_state *state);

/* Stores a new selection, and unmutes everything. No sled changes yet. On failure the old holds. */
int xr_patch_state_select(struct xr_patch_state *state, bool on, const char *words, uint64_t for_ns,
			  GError **error);

/* The functions of a module that should be live, as a bitmap for g_free(). */
uint8_t *xr_patch_state_wanted(const struct xr_patch_state *state, struct xr_module_file *entry);

/* Whether some loaded module is not patched to the selection. */
bool xr_patch_state_is_behind(const struct xr_patch_state *state);

/* Makes every module count as behind. */
void xr_patch_state_doubt(struct xr_patch_state *state);

/* Does the slow part of catching up, which has no effect on the process. Then the rest. */
int xr_patch_state_prepare(struct xr_patch_state *state, GError **error);
int xr_patch_state_catch_up(struct xr_patch_state *state, struct xr_switch_result *change,
			    GError **error);

/* For when another patches the process to the selection: describes it, as if from nothing. */
void xr_patch_state_assume(struct xr_patch_state *state, struct xr_switch_result *change);

/* Switches functions off for the budget. `ids` is a GArray of uint32_t. */
int xr_patch_state_mute(struct xr_patch_state *state, const GArray *ids,
			struct xr_switch_result *change, GError **error);

/* In a forked child: takes the chosen functions that are off to have been muted in the parent.
 * Returns false if it could not look at some module, as when the process is already exiting. */
bool xr_patch_state_inherit(struct xr_patch_state *state, struct xr_switch_result *change);

/* How many functions the loaded modules have, and how many of them are live. */
void xr_patch_state_count(const struct xr_module_table *modules, uint64_t *functions,
			  uint64_t *patched);

#endif
