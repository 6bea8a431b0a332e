/* patch.h: switches a module's sleds, in this process or in another, while its threads run.
 * It allocates nothing. One patcher at a time may work on a module. A patcher that dies at any
 * point leaves every sled either dormant or live. */
#ifndef XR_PATCHER_PATCH_H
#define XR_PATCHER_PATCH_H

#include "patcher/map.h"
#include "patcher/sled.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The way to a process's code. `read` and `write` return 0 or -errno. */
struct xr_code {
	int (*read)(struct xr_code *code, uint64_t address, void *bytes, size_t size);
	int (*write)(struct xr_code *code, uint64_t address, const void *bytes, size_t size);
	/* One write normally covers all of a page's changes, and the unchanged bytes between them.
	 * That could undo a breakpoint, so set this if a debugger may be at work. */
	bool write_singly;
};

struct xr_target {
	struct xr_map map; /* these three at link-time addresses */
	uint64_t text_start;
	uint64_t text_end;
	uint64_t bias;
	uint64_t island;
	uint32_t first_id;
	uint32_t ids;
	uint32_t tails_before; /* if `map` is only a part of the module's: the tail sleds before it
				*/
};

struct xr_survey {
	uint32_t live;	  /* functions */
	uint32_t foreign; /* sleds */
	uint32_t unknown; /* sleds */
};

/* In all of these, a bitmap has bit 0 for the module's first function, and NULL means all. */

/* Changes nothing. If `live` is not NULL, sets the bits of the functions with a live sled. */
int xr_patch_survey(const struct xr_target *target, struct xr_code *code, uint8_t *live,
		    struct xr_survey *survey);

/* Returns how many sleds it prepared, or -errno. If there were any, and the module's code may be
 * running, call xr_patch_sync_cores() before xr_patch_switch(). */
int xr_patch_prepare(const struct xr_target *target, struct xr_code *code,
		     const uint8_t *functions);

/* Returns when every core has dropped the instructions that it had fetched: some milliseconds. */
void xr_patch_sync_cores(void);

/* Takes the turn to patch (common/segment.h), or returns false at once. */
bool xr_patcher_enter(_Atomic uint32_t *word, uint32_t self);
void xr_patcher_leave(_Atomic uint32_t *word);

/* Exits go on before entries and off after them, so a recorded entry finds its exit live for as
 * long as can be. */
int xr_patch_switch(const struct xr_target *target, struct xr_code *code, const uint8_t *functions,
		    bool on);

/* `trampolines` has one for each sled kind, and then the one for conditional tail calls. */
size_t xr_island_bytes(const struct xr_map *map);
void xr_island_fill(struct xr_slot *island, const struct xr_map *map, uint32_t first_id,
		    void (*const trampolines[XR_SLOT_FIRST_TAIL + 1])(void));

#endif
