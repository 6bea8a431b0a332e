/* slots.h: state for each thread or function, kept in an array by its index. */
#ifndef XR_UTIL_SLOTS_H
#define XR_UTIL_SLOTS_H

#include <glib.h>

/* A slot starts as zeroes. `clear`, if there is one, is given every slot when the array goes. */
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

/* Makes the slot if need be, which may move the others. */
#define XR_SLOT(slots, type, index) ((type *)xr_slots_at(slots, sizeof(type), index))

#endif
