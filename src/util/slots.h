/* slots.h: an array that grows when it is indexed, to keep state for each thread or function. */
#ifndef XR_UTIL_SLOTS_H
#define XR_UTIL_SLOTS_H

#include <glib.h>

/* New slots are all zeroes. `clear`, unless NULL, is called on each slot when the array is freed.
 */
static inline GArray *xr_slots_new(size_t slot_bytes, GDestroyNotify clear)
{
	GArray *slots = g_array_new(FALSE, TRUE, (guint)slot_bytes);

	g_array_set_clear_func(slots, clear);
	return slots;
}

static inline void *xr_slots_at(GArray *slots, size_t slot_bytes, guint index)
{
	if (G_UNLIKELY(index >= slots->len))
		g_array_set_size(slots, index + 1);
	return slots->data + slot_bytes * index;
}

/* Returns the slot at `index`. Growing the array to reach it may move the other slots. */
#define XR_SLOT(slots, type, index) ((type *)xr_slots_at(slots, sizeof(type), index))

#endif
