/* ring.h: the format of the records that a thread writes to its block in the segment. The assembly
 * trampolines include it too.
 *
 * Every record starts with a 32-bit word and a 32-bit tick delta, and is a multiple of 8 bytes.
 * With bit 0 of the word clear, that is all: an FDR function record. Otherwise it is a long
 * record, which the collector turns into FDR metadata:
 *
 *	word (payload size << 8 | kind << 1 | 1), delta, 8 unused bytes, value (u64), payload
 *
 * The writer keeps the time of its last record 8 bytes past the cursor, and stores the new time
 * 8 bytes past the new cursor. No record writes its own bytes 8 to 15. So a record that a signal
 * interrupts half-way has destroyed nothing, and the store that moves the cursor commits it all. */
#ifndef XR_COMMON_RING_H
#define XR_COMMON_RING_H

#define XR_BLOCK_BYTES 16384
#define XR_BLOCK_ROOM (XR_BLOCK_BYTES - 16) /* the cursor's limit: the time must fit past it */
#define XR_LONG_HEAD_BYTES 24
#define XR_MAX_PAYLOAD_BYTES 8192

/* A cursor is the block's length in its low 16 bits, and above them the count of all the events
 * that were ever written to this block, in this use and in earlier ones. */
#define XR_CURSOR_EVENT 0x10000

#define XR_LONG_FIRST_EVENT 8	   /* lower kinds do not count as events */
#define XR_LONG_FIRST_SLED_EVENT 9 /* a custom one; the next is a typed one */
#define XR_TYPE_SHIFT 48

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

enum xr_long_kind {
	XR_LONG_TIME = 0, /* value: the time, when a delta cannot hold it */
	XR_LONG_CPU = 1,  /* value: the CPU from here on */

	XR_LONG_ENTRY_ARG = XR_LONG_FIRST_EVENT, /* value: the argument; payload: the u32 id */
	/* For these the value is the full size, of which the payload may be only the start. */
	XR_LONG_CUSTOM_EVENT = XR_LONG_FIRST_SLED_EVENT,
	XR_LONG_TYPED_EVENT, /* the type is in the value's top 16 bits */
	XR_LONG_FRAME_BEGIN,
	XR_LONG_FRAME_END,
	XR_LONG_ANNOTATION,
	XR_LONG_PAUSE,
	XR_LONG_RESUME,
	XR_LONG_KINDS,
};

static inline uint32_t xr_long_word(enum xr_long_kind kind, uint32_t payload_bytes)
{
	return payload_bytes << 8 | (uint32_t)kind << 1 | 1;
}

static inline bool xr_word_is_long(uint32_t word)
{
	return word & 1;
}

static inline enum xr_long_kind xr_long_kind(uint32_t word)
{
	return (enum xr_long_kind)(word >> 1 & 0x7f);
}

static inline uint32_t xr_long_payload_bytes(uint32_t word)
{
	return word >> 8;
}

static inline uint32_t xr_record_bytes(uint32_t word)
{
	return xr_word_is_long(word)
		       ? XR_LONG_HEAD_BYTES + ((xr_long_payload_bytes(word) + 7) & ~7U)
		       : 8;
}

static inline uint32_t xr_cursor_bytes(uint64_t cursor)
{
	return cursor % XR_CURSOR_EVENT;
}

static inline uint64_t xr_cursor_events(uint64_t cursor)
{
	return cursor / XR_CURSOR_EVENT;
}

#endif
#endif
