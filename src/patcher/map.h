/* map.h: decodes the section xray_instr_map, in which the compiler lists every sled.
 * It allocates nothing, and trusts no entry: the caller checks the addresses before using them. */
#ifndef XR_PATCHER_MAP_H
#define XR_PATCHER_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XR_MAP_SECTION "xray_instr_map"

enum {
	XR_MAP_ENTRY_BYTES = 32,
	XR_MAP_MAX_VERSION = 2,
};

enum xr_sled_kind {
	XR_SLED_ENTRY = 0,
	XR_SLED_EXIT = 1,
	XR_SLED_TAIL = 2,
	XR_SLED_ENTRY_ARG = 3,
	XR_SLED_CUSTOM_EVENT = 4,
	XR_SLED_TYPED_EVENT = 5,
};

struct xr_sled {
	uint64_t address;
	uint64_t function;
	uint32_t id; /* from 1, as llvm-xray numbers functions */
	uint8_t kind;
	uint8_t version;
	bool always_instrument;
};

struct xr_map {
	const uint8_t *bytes; /* not aligned; versions 0 and 1 need their relocations applied */
	size_t size_bytes;
	uint64_t address; /* of the section: sled addresses come out in the same address space */
};

/* Start a walk from all zeroes. */
struct xr_map_walk {
	size_t offset;
	struct xr_sled sled;
};

/* Decodes the next entry into walk->sled. Returns false after the last whole one. */
bool xr_map_next(const struct xr_map *map, struct xr_map_walk *walk);

#endif
