#include "suite.h"

#include "patcher/map.h"

#include <string.h>

enum {
	MAP_ADDRESS = 0x9001
};

static uint8_t section[1 + 8 * XR_MAP_ENTRY_BYTES];
static struct xr_map map = { section + 1, 0, MAP_ADDRESS }; /* real maps are unaligned too */
static struct xr_map_walk walk;

static void add_entry(uint64_t sled, uint64_t function, enum xr_sled_kind kind, uint8_t version)
{
	uint8_t *entry = section + 1 + map.size_bytes;
	uint64_t fields[] = { sled, function };

	if (version == 2) {
		fields[0] -= MAP_ADDRESS + map.size_bytes;
		fields[1] -= MAP_ADDRESS + map.size_bytes + 8;
	}
	memcpy(entry, fields, sizeof(fields));
	entry[16] = kind;
	entry[18] = version;
	map.size_bytes += XR_MAP_ENTRY_BYTES;
}

START_TEST(every_version_gives_the_same_addresses)
{
	for (int version = 0; version <= XR_MAP_MAX_VERSION; version++) {
		add_entry(0x1010, 0x1000, XR_SLED_TAIL, version);
		ck_assert(xr_map_next(&map, &walk));
		ck_assert_uint_eq(walk.sled.address, 0x1010);
		ck_assert_uint_eq(walk.sled.function, 0x1000);
		ck_assert_uint_eq(walk.sled.kind, XR_SLED_TAIL);
	}
}
END_TEST

START_TEST(ids_rise_whenever_the_function_changes)
{
	static const uint64_t functions[] = { 0, 0, 0x2000, 0x1000, 0x1000, 0x2000 };
	static const uint32_t ids[] = { 1, 1, 2, 3, 3, 4 };

	for (size_t i = 0; i < sizeof(ids) / sizeof(*ids); i++) {
		add_entry(functions[i] + i, functions[i], XR_SLED_EXIT, 2);
		ck_assert(xr_map_next(&map, &walk));
		ck_assert_uint_eq(walk.sled.id, ids[i]);
	}
}
END_TEST

START_TEST(a_partial_entry_ends_the_walk)
{
	ck_assert(!xr_map_next(&map, &walk));
	add_entry(0x1000, 0x1000, XR_SLED_ENTRY, 2);
	map.size_bytes += XR_MAP_ENTRY_BYTES - 1;
	ck_assert(xr_map_next(&map, &walk));
	ck_assert(!xr_map_next(&map, &walk));
}
END_TEST

XR_SUITE(map, every_version_gives_the_same_addresses, ids_rise_whenever_the_function_changes,
	 a_partial_entry_ends_the_walk)
