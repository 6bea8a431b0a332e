/* event_frame.h: finds the arguments of a custom or typed event among the registers, and records
 * it. Only the event trampolines call these functions, and they include this header too. */
#ifndef XR_PRELOAD_EVENT_AARCH64_EVENT_FRAME_H
#define XR_PRELOAD_EVENT_AARCH64_EVENT_FRAME_H

#define XR_EVENT_SLED_REGISTERS 16
#define XR_EVENT_SLED_FLAGS 248
#define XR_EVENT_SLED_FRAME 288

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The trampoline's frame, and above it the two words that the sled has pushed. */
struct xr_event_sled {
	uint64_t x29;
	const uint32_t *last_instruction; /* of the sled; the trampoline returns there */
	uint64_t x0_to_x28[29];
	uint64_t flags;

	/* The event, as xr_event_sled_append() has found it. */
	const void *data;
	uint64_t size;
	uint64_t type;
	uint64_t padding;

	uint64_t x30;
	uint64_t pushed; /* the data's address; the sled pops it into the size's register */
};
_Static_assert(offsetof(struct xr_event_sled, x0_to_x28) == XR_EVENT_SLED_REGISTERS, "");
_Static_assert(offsetof(struct xr_event_sled, flags) == XR_EVENT_SLED_FLAGS, "");
_Static_assert(offsetof(struct xr_event_sled, x30) == XR_EVENT_SLED_FRAME, "");

/* Finds the event, and tries the fast path, which makes no system call. Returns whether that has
 * recorded it. */
bool xr_event_sled_append(struct xr_event_sled *sled, bool typed);

/* Otherwise this passes it to xr_on_event(). */
void xr_event_sled_dispatch(const struct xr_event_sled *sled, bool typed);

#endif
#endif
