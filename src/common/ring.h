/* ring.h: the format of the records that a thread writes to its block in the segment. The assembly
 * trampolines include it too.
 *
 * Every record starts with a word, a tick delta and a stack pointer, of 32 bits each, and is a
 * multiple of 4 bytes. With bit 0 of the word clear, that is all: the first two are an FDR function
 * record. Otherwise it is a long record, which the collector turns into FDR metadata:
 *
 *	word (payload size << 8 | kind << 1 | 1), delta, sp, 8 unused bytes, value (u64), payload
 *
 * The stack pointer is where the call's return address is, so an entry and its exit have the same
 * one. It is in the form that xr_sp() gives, or 0 if it is unknown. The collector uses it to find
 * the calls that did not return, and does not copy it to the trace. A hook of
 *-finstrument-functions can give only the bottom of its caller's frame, which inlined calls share,
 *and which can differ at the exit.
 *
 * The writer keeps the time of its last record 12 bytes past the cursor, and stores the new time
 * 12 bytes past the new cursor. No record writes its own bytes 12 to 19. So a record that a signal
 * interrupts half-way has destroyed nothing, and the store that moves the cursor commits it all. */
#ifndef XR_COMMON_RING_H
#define XR_COMMON_RING_H

#define XR_BLOCK_BYTES 16384
#define XR_RECORD_BYTES 12 /* of a record that is not long */
#define XR_RECORD_SP 8
#define XR_SP_SHIFT 3
#define XR_LAST_TIME 12					  /* from the cursor */
#define XR_BLOCK_ROOM (XR_BLOCK_BYTES - XR_LAST_TIME - 8) /* the cursor's limit */
#define XR_LONG_VALUE 20
#define XR_LONG_HEAD_BYTES 28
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

	XR_LONG_ENTRY_ARG = XR_LONG_FIRST_EVENT, /* value: the argument; payload: the u32 id, or an
						    xr_two_arguments */
	/* For these the value is the full size, of which the payload may be only the start. */
	XR_LONG_CUSTOM_EVENT = XR_LONG_FIRST_SLED_EVENT,
	XR_LONG_TYPED_EVENT, /* the type is in the value's top 16 bits */
	XR_LONG_FRAME_BEGIN,
	XR_LONG_FRAME_END,
	XR_LONG_ANNOTATION,
	XR_LONG_PAUSE,
	XR_LONG_RESUME,
	/* An entry or an exit, with captured values: see xr_fetched_head in value_plan.h. */
	XR_LONG_CALL_VALUES,
	/* The program is about to leave calls without returning. These count as events in the
	 * cursor, so that the collector reads them, but not in the trace. */
	XR_LONG_JUMP, /* by longjmp() or unwinding. value: the xr_sp() of a call from the target */
	XR_LONG_SWITCH, /* to another stack, as swapcontext() does. value: the same, or 0 */
	XR_LONG_KINDS,
};

struct xr_two_arguments {
	uint32_t id;
	uint64_t second;
} __attribute__((packed));

/* A stack, in the form that xr_sp() gives. Its size is 0 if it is unknown. */
struct xr_sp_range {
	uint32_t low;
	uint32_t size;
};

/* An address on a stack, in 32 bits. Two that are a multiple of 32 GB apart look alike. */
static inline uint32_t xr_sp(uintptr_t address)
{
	return (uint32_t)(address >> XR_SP_SHIFT);
}

static inline struct xr_sp_range xr_sp_range(uintptr_t start, uint64_t size_bytes)
{
	return (struct xr_sp_range){ xr_sp(start), xr_sp(size_bytes) };
}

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

static inline bool xr_word_is_jump(uint32_t word)
{
	return xr_word_is_long(word) && xr_long_kind(word) >= XR_LONG_JUMP;
}

static inline uint32_t xr_long_payload_bytes(uint32_t word)
{
	return word >> 8;
}

static inline uint32_t xr_record_bytes(uint32_t word)
{
	return xr_word_is_long(word)
		       ? XR_LONG_HEAD_BYTES + ((xr_long_payload_bytes(word) + 3) & ~3U)
		       : XR_RECORD_BYTES;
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
