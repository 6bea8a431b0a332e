/* id_list.h: the list, in an index, of the functions that have events in a chunk. It holds only the
 * low 16 bits of each id, called its slot here. So it can show that a function is absent, but not
 * that it is present. xray-trace(5) has the layout. */
#ifndef XR_FORMAT_ID_LIST_H
#define XR_FORMAT_ID_LIST_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	XR_ID_SLOTS = 1 << 16,
};

struct xr_id_set {
	bool has[XR_ID_SLOTS];
};

static inline uint32_t xr_id_slot(uint32_t id)
{
	return id % XR_ID_SLOTS;
}

/* It points into bytes that the caller owns. Any bytes are a valid list. */
struct xr_id_list {
	const uint8_t *bytes;
	size_t size_bytes; /* 0 if there is no list, and the chunk may have any function */
};

/* Sorts the array, which holds distinct slots as uint32_t. */
GBytes *xr_id_list_encode(GArray *slots);

/* False if there is no list. */
bool xr_id_list_is_within(struct xr_id_list list, const struct xr_id_set *set);

#endif
