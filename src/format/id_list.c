/* id_list.c: each byte is the distance from the previous slot, which starts at -1. A 0 moves on by
 * LONGEST_STEP, and lists no slot. */
#include "format/id_list.h"

enum {
	LONGEST_STEP = UINT8_MAX,
};

static int lowest_first(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

GBytes *xr_id_list_encode(GArray *slots)
{
	uint8_t *bytes = g_malloc(slots->len + XR_ID_SLOTS / LONGEST_STEP), *at = bytes;
	uint32_t previous = UINT32_MAX;

	g_array_sort(slots, lowest_first);
	for (unsigned i = 0; i < slots->len; i++) {
		const uint32_t slot = g_array_index(slots, uint32_t, i);

		for (; slot - previous > LONGEST_STEP; previous += LONGEST_STEP)
			*at++ = 0;
		*at++ = (uint8_t)(slot - previous);
		previous = slot;
	}
	if (at == bytes)
		*at++ = 0;

	const size_t size_bytes = (size_t)(at - bytes);

	return g_bytes_new_take(g_realloc(bytes, size_bytes), size_bytes);
}

bool xr_id_list_is_within(struct xr_id_list list, const struct xr_id_set *set)
{
	uint32_t slot = UINT32_MAX;

	for (size_t i = 0; i < list.size_bytes; i++) {
		slot += list.bytes[i] ? list.bytes[i] : LONGEST_STEP;
		if (list.bytes[i] && !set->has[xr_id_slot(slot)])
			return false;
	}
	return list.size_bytes != 0;
}
