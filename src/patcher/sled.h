/* sled.h: one sled's bytes, dormant and live. Each architecture implements it in its own folder.
 *
 * A sled goes live in two steps. Preparing it rewrites bytes that no thread can be executing.
 * After that a single byte switches it on and off, which is safe under running threads.
 * A live sled calls through its module's island: a table of trampoline addresses, within reach of
 * the module's code. The island is data, so it needs no executable mapping and no unwind table. */
#ifndef XR_PATCHER_SLED_H
#define XR_PATCHER_SLED_H

#include "patcher/map.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XR_SLED_MAX_BYTES = 36,	      /* with what must be read of the code after it */
	XR_ISLAND_REACH = 0x7fff0000, /* that of x86-64's call, and half that of AArch64's adrp */
};

/* The island starts with three rows, in each of which a sled's kind is the index. The middle row
 * has the plain trampolines, and the two around it have those that capture values; x86_64/sled.c
 * says why. Then comes one slot for each tail sled, in the map's order. */
enum {
	XR_SLOT_ROW = 8,
	XR_SLOT_CAPTURE = 0,
	XR_SLOT_PLAIN = XR_SLOT_ROW,
	XR_SLOT_CAPTURE_COPY = 2 * XR_SLOT_ROW,
	XR_SLOT_FIRST_TAIL = 3 * XR_SLOT_ROW,
};

struct xr_slot {
	uint64_t trampoline;
	uint64_t word; /* the record of a conditional tail call, whose sled has no room for it */
};

struct xr_site {
	uint64_t address;
	uint64_t island;
	uint32_t id;
	uint32_t tail_slot;
	uint8_t kind;
};

enum xr_sled_state {
	XR_SLED_UNKNOWN, /* never written to: it may hold a breakpoint, or be no sled */
	XR_SLED_FOREIGN, /* patched by LLVM's runtime */
	XR_SLED_PRISTINE,
	XR_SLED_PREPARED,
	XR_SLED_LIVE,
};

size_t xr_sled_bytes(uint8_t kind);

/* Whether the code holds an entry or tail sled as the compiler wrote it. For a file with no map. */
bool xr_sled_is_in(const void *code, size_t size);

/* In each of these, `code` is a copy of the XR_SLED_MAX_BYTES at the site. */
enum xr_sled_state xr_sled_inspect(const struct xr_site *site, const uint8_t *code);

/* For a pristine sled. */
void xr_sled_prepare(const struct xr_site *site, uint8_t *code);

/* For a prepared or live sled. Returns the offset of the byte that it set. */
size_t xr_sled_switch(const struct xr_site *site, uint8_t *code, bool on);

/* Makes a prepared or live sled call the trampoline that captures values, or the plain one. It
 * changes one byte, and returns its offset. Returns -1 if the sled is so already, or cannot
 * capture. */
int xr_sled_route(const struct xr_site *site, uint8_t *code, bool captures);

#endif
