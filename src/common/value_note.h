/* value_note.h: the notes (note.h) that carry the arguments and results of calls, for `args=`.
 *
 * A signature is the list of values that are captured for one function: its arguments, and then its
 * result. Its number is the same in every part of a process. A function gets another signature when
 * `xrayctl on` asks for other values.
 *
 *	XR_NOTE_VALUE_TYPE	describes one value of a signature. Like a function's name, it is in
 *a block of XR_NOTE_TID, before the signature's first use in each part XR_NOTE_ARGUMENTS
 *comes right after a call's entry record, in the same block
 *	XR_NOTE_RESULT		comes right before a call's exit record, in the same block
 *
 * None of them counts as an event. A call may lack either of the last two: its entry may have been
 * lost or be in an earlier part, or it may have ended without returning. A struct is stored as its
 * members, each a value of its own with a name such as "s.x" or "result.x". */
#ifndef XR_COMMON_VALUE_NOTE_H
#define XR_COMMON_VALUE_NOTE_H

#include "common/note.h"

#include <string.h>

enum {
	XR_MAX_VALUES = 32,	   /* in a signature */
	XR_MAX_STRING_BYTES = 512, /* longer strings are cut; readers accept up to 65535 */
	XR_VALUE_HEAD_BYTES = 3,
};

/* XR_NOTE_VALUE_TYPE. Its strings are the value's name, its type as the source spells it, and the
 * names of the enumerators. Their values are the last XR_VALUE_ENUMERATORS numbers of the note. */
enum {
	XR_VALUE_SIGNATURE,
	XR_VALUE_FUNCTION,  /* its id */
	XR_VALUE_IS_RESULT, /* 0 for an argument */
	XR_VALUE_INDEX,	    /* counts the arguments from 0, and the result's values from 0 again */
	XR_VALUE_KIND,	    /* enum xr_value_kind */
	XR_VALUE_BYTES,	    /* of the type in the program */
	XR_VALUE_ENUMERATORS,
	XR_VALUE_NUMBERS,
};

/* Every kind but a string is stored as 8 bytes. An enum is signed or unsigned, with enumerators. */
enum xr_value_kind {
	XR_VALUE_OPAQUE = 0, /* a type that cannot be captured: always unavailable */
	XR_VALUE_SIGNED = 1,
	XR_VALUE_UNSIGNED = 2,
	XR_VALUE_BOOL = 3,
	XR_VALUE_FLOAT = 4, /* stored as a double, also if XR_VALUE_BYTES is 4 */
	XR_VALUE_POINTER = 5,
	XR_VALUE_STRING = 6, /* any bytes, with no terminator */
	XR_VALUE_KINDS,
};

/* XR_NOTE_ARGUMENTS and XR_NOTE_RESULT. The tail has the values in the order of their indexes, each
 * as its state (u8), its size (u16) and its bytes. */
enum {
	XR_VALUES_SIGNATURE,
	XR_VALUES_NUMBERS,
};

enum xr_value_state {
	XR_VALUE_PRESENT = 0,
	XR_VALUE_CUT = 1,	  /* only the start of a string */
	XR_VALUE_NULL = 2,	  /* behind a pointer that was null or wild. No bytes */
	XR_VALUE_UNAVAILABLE = 3, /* optimised out, or not captured for another reason. No bytes */
};

/* One value in a note's tail. It points into the note. */
struct xr_stored_value {
	uint8_t state; /* enum xr_value_state; take an unknown one as unavailable */
	uint16_t size_bytes;
	const uint8_t *bytes;
};

/* Decodes the value at offset `*at` of a tail, and moves `*at` past it. Returns false at the end,
 * or if the value does not fit. */
static inline bool xr_stored_value_next(const void *tail, size_t tail_bytes, size_t *at,
					struct xr_stored_value *value)
{
	if (tail_bytes - *at < XR_VALUE_HEAD_BYTES)
		return false;

	const uint8_t *head = (const uint8_t *)tail + *at;

	value->state = head[0];
	memcpy(&value->size_bytes, head + 1, sizeof(value->size_bytes));
	value->bytes = head + XR_VALUE_HEAD_BYTES;
	if (value->size_bytes > tail_bytes - *at - XR_VALUE_HEAD_BYTES)
		return false;
	*at += XR_VALUE_HEAD_BYTES + (size_t)value->size_bytes;
	return true;
}

/* Writes a value at `out`, and returns the address after it. */
static inline uint8_t *xr_stored_value_put(uint8_t *out, enum xr_value_state state,
					   const void *bytes, uint16_t size_bytes)
{
	out[0] = (uint8_t)state;
	memcpy(out + 1, &size_bytes, sizeof(size_bytes));
	if (size_bytes)
		memcpy(out + XR_VALUE_HEAD_BYTES, bytes, size_bytes);
	return out + XR_VALUE_HEAD_BYTES + size_bytes;
}

#endif
