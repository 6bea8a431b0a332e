/* bitmap.h: sets of small numbers, stored as one bit each. Not thread-safe. */
#ifndef XR_COMMON_BITMAP_H
#define XR_COMMON_BITMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t xr_bitmap_bytes(size_t bits)
{
	return (bits + 7) / 8;
}

static inline bool xr_bit(const uint8_t *bitmap, size_t index)
{
	return bitmap[index / 8] >> index % 8 & 1;
}

static inline void xr_bit_set(uint8_t *bitmap, size_t index)
{
	bitmap[index / 8] |= (uint8_t)(1 << index % 8);
}

static inline void xr_bit_clear(uint8_t *bitmap, size_t index)
{
	bitmap[index / 8] &= (uint8_t) ~(1 << index % 8);
}

#endif
