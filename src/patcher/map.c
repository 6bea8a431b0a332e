#include "patcher/map.h"

#include <string.h>

struct entry {
	uint64_t address;
	uint64_t function;
	uint8_t kind;
	uint8_t always_instrument;
	uint8_t version;
	uint8_t padding[13];
};
_Static_assert(sizeof(struct entry) == XR_MAP_ENTRY_BYTES, "fixed by the compiler");

bool xr_map_next(const struct xr_map *map, struct xr_map_walk *walk)
{
	struct xr_sled *sled = &walk->sled;
	struct entry entry;

	if (map->size_bytes - walk->offset < sizeof(entry))
		return false;
	memcpy(&entry, map->bytes + walk->offset, sizeof(entry));
	if (entry.version >= 2) {
		entry.address += map->address + walk->offset + offsetof(struct entry, address);
		entry.function += map->address + walk->offset + offsetof(struct entry, function);
	}
	if (walk->offset == 0 || entry.function != sled->function)
		sled->id++;
	sled->address = entry.address;
	sled->function = entry.function;
	sled->kind = entry.kind;
	sled->version = entry.version;
	sled->always_instrument = entry.always_instrument;
	walk->offset += sizeof(entry);
	return true;
}
