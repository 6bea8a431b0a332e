/* patch.h: switches a module's sleds, in this process or in another, while its threads run.
 * It allocates nothing. Whoever changes sleds holds the patch lock (lock.h). A caller that dies at
 * any point leaves every sled either dormant or live. */
#ifndef XR_PATCHER_PATCH_H
#define XR_PATCHER_PATCH_H

#include "common/value_plan.h"
#include "patcher/map.h"
#include "patcher/sled.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads and writes a process's code. `read` and `write` return 0 or -errno. */
struct xr_code {
	int (*read)(struct xr_code *code, uint64_t address, void *bytes, size_t size);
	int (*write)(struct xr_code *code, uint64_t address, const void *bytes, size_t size);
	/* One write normally covers all of a page's changes, and the unchanged bytes between them.
	 * That could undo a breakpoint, so set this if a debugger may be at work. */
	bool write_singly;
};

/* A loaded module, or a part of one. */
struct xr_target {
	struct xr_map map; /* these three at link-time addresses */
	uint64_t text_start;
	uint64_t text_end;
	uint64_t bias;
	uint64_t island;
	uint32_t first_id;
	uint32_t ids;
	uint32_t tails_before; /* for a part of a module: how many tail sleds come before it */
	/* Built with -finstrument-functions. It has no sleds: `island` is the address of a bitmap
	 * of muted ids, which the hooks consult. */
	bool is_hooked;
	/* The module's program headers. With several executable segments, the text has gaps that
	 * may not be mapped. NULL means that it has none. */
	const Elf64_Phdr *segments;
	size_t segment_count;
};

struct xr_survey {
	uint32_t live;	  /* functions */
	uint32_t foreign; /* sleds */
	uint32_t unknown; /* sleds */
};

/* The argument and the results of xr_patch_apply(). In a bitmap of functions, bit 0 is the target's
 * first function, and NULL means all of them. */
struct xr_patch_change {
	bool on; /* if false, no function is wanted */
	const uint8_t *wanted;
	const uint8_t *scope; /* the other functions are known to be as wanted already */
	/* With `routes`, the wanted functions that have one of these plans capture their values,
	 * and no others do. Without it, that stays as it is. */
	bool routes;
	const struct xr_plan *plans; /* by id */
	uint32_t plan_count;

	uint8_t *switched_off; /* gets the bits of the functions that go off; may be NULL */
	/* Counts within the scope. A function is live if any of its sleds is. */
	uint32_t was_live;
	uint32_t stayed_live;
	uint32_t live;
	uint32_t unknown_sleds;
};

/* Counts the sleds in each state, and changes nothing. */
int xr_patch_survey(const struct xr_target *target, struct xr_code *code, struct xr_survey *survey);

/* Writes the bytes that the functions' sleds need before they can be switched on. Returns how many
 * sleds it prepared, or -errno. If there were any, and the module's code may be running, call
 * xr_patch_sync_cores() before xr_patch_apply(). */
int xr_patch_prepare(const struct xr_target *target, struct xr_code *code,
		     const uint8_t *functions);

/* For a patcher outside the process. Waits some milliseconds, until every busy core has taken an
 * interrupt. The kernel does not promise that a core then drops the instructions that it has
 * fetched; "Other cores" in docs/patching.md says why this is enough. */
void xr_patch_sync_cores(void);

/* The same for a program that patches itself, to which the kernel does give that promise. */
void xr_patch_sync_own_cores(void);

/* Switches the wanted functions on, and the others off. Nothing else switches a sled. Exits go on
 * before entries and off after them, so that a recorded entry finds its exit live. */
int xr_patch_apply(const struct xr_target *target, struct xr_code *code,
		   struct xr_patch_change *change);

/* Makes the change's plans the active ones of their functions, in the table at that address. Call
 * it before xr_patch_apply(). Returns -ENOBUFS if the table has no room for some; their functions
 * then have no plan. */
int xr_patch_install_plans(uint64_t table, struct xr_code *memory,
			   const struct xr_patch_change *change);

struct xr_trampolines {
	void (*plain[XR_SLOT_ROW])(void); /* by sled kind */
	void (*capturing[XR_SLOT_ROW])(void);
	void (*conditional_tail)(void);
};

size_t xr_island_bytes(const struct xr_map *map);
void xr_island_fill(struct xr_slot *island, const struct xr_map *map, uint32_t first_id,
		    const struct xr_trampolines *trampolines);

#endif
