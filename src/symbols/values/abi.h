/* abi.h: the calling convention, which says where a function finds its arguments and leaves its
 * result. Each architecture implements it in its own folder, and numbers the registers in the order
 * in which its capturing trampoline saves them. The integer arguments come first, from 0. */
#ifndef XR_SYMBOLS_VALUES_ABI_H
#define XR_SYMBOLS_VALUES_ABI_H

#include "common/value_plan.h"

enum {
	XR_SHAPE_BYTES = 64,
	XR_MAX_PIECES = 8,
};

/* What one byte of a value is part of. In a union it can be several of these. */
enum xr_byte_class {
	XR_BYTE_INTEGER = 1,
	XR_BYTE_FLOAT = 2,
	XR_BYTE_DOUBLE = 4,
	XR_BYTE_LONG_DOUBLE = 8,
};

/* What a calling convention needs to know of a type. That of void is known, with a size of 0. */
struct xr_shape {
	bool is_known;
	bool is_record;
	bool is_by_reference; /* a C++ class that may not be copied bit by bit */
	bool is_unaligned;    /* it has a member that is */
	uint64_t size_bytes;
	uint64_t align_bytes;
	uint8_t classes[XR_SHAPE_BYTES]; /* of its first bytes; 0 for padding */
};

/* Some bytes of a value: in the low end of a register, or among the stack arguments. */
struct xr_piece {
	uint32_t offset; /* in the value */
	uint32_t size_bytes;
	uint32_t stack_offset;
	uint8_t base; /* a saved register, or XR_BASE_STACK */
};

/* Where a value is. Bytes that no piece has are unavailable. */
struct xr_place {
	bool is_indirect; /* the one piece has the value's address */
	unsigned count;
	struct xr_piece pieces[XR_MAX_PIECES];
};

/* The registers and the stack that earlier arguments have taken. Start from zeroes. */
struct xr_abi_call {
	unsigned integers;
	unsigned floats;
	uint32_t stack_bytes;
	bool is_lost; /* a type was unknown, and so are the places of all later arguments */
};

/* Call it first, since a large result can take an argument register. The place is that at the exit.
 */
struct xr_place xr_abi_place_result(struct xr_abi_call *call, const struct xr_shape *shape);

/* Call it for each parameter in turn. The place is that at the entry. */
struct xr_place xr_abi_place_argument(struct xr_abi_call *call, const struct xr_shape *shape);

/* The saved register that has this number in DWARF, or -1 unless it can hold an argument. */
int xr_abi_argument_register(uint64_t dwarf_number);

/* Whether it is the stack pointer or the frame pointer. */
bool xr_abi_is_frame_register(uint64_t dwarf_number);

#endif
