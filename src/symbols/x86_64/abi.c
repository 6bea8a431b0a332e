/* The System V calling convention for x86-64; see "Parameter Passing" in its processor supplement.
 * A value of up to 16 bytes is split into 8-byte halves, each of which goes to an integer register
 * or, if it has only floating-point members, to a vector register. */
#include "symbols/values/abi.h"

#include <sys/param.h>

/* As preload/event/x86_64/capture.S saves them. */
enum {
	RDI,
	RSI,
	RDX,
	RCX,
	R8,
	R9,
	RAX,
	XMM0 = 9,
};

enum {
	INTEGER_REGISTERS = 6,
	FLOAT_REGISTERS = 8,
	HALF_BYTES = 8,
	DWARF_RBP = 6,
	DWARF_RSP = 7,
	DWARF_XMM0 = 17,
	MOST_STACK_BYTES = 1 << 24,
};

static unsigned classes_in(const struct xr_shape *shape, uint64_t offset, uint64_t size_bytes)
{
	unsigned classes = 0;

	for (uint64_t at = offset; at < offset + size_bytes; at++)
		classes |= shape->classes[at];
	return classes;
}

static bool has_long_double(const struct xr_shape *shape)
{
	return classes_in(shape, 0, XR_SHAPE_BYTES) & XR_BYTE_LONG_DOUBLE;
}

static bool is_in_memory(const struct xr_shape *shape)
{
	return shape->size_bytes > 2 * (uint64_t)HALF_BYTES || shape->is_unaligned;
}

/* Gives each half the next register of its class, even past the last one. */
static struct xr_place split(const struct xr_shape *shape, struct xr_abi_call *call, bool is_result)
{
	struct xr_place place = { 0 };

	for (uint32_t offset = 0; offset < shape->size_bytes; offset += HALF_BYTES) {
		unsigned classes = classes_in(shape, offset, HALF_BYTES);
		unsigned base;

		if (!classes)
			continue;
		if (!(classes & XR_BYTE_INTEGER))
			base = XMM0 + call->floats++;
		else if (is_result)
			base = call->integers++ ? RDX : RAX;
		else
			base = RDI + call->integers++;
		place.pieces[place.count++] =
			(struct xr_piece){ offset, HALF_BYTES, 0, (uint8_t)base };
	}
	return place;
}

struct xr_place xr_abi_place_result(struct xr_abi_call *call, const struct xr_shape *shape)
{
	const struct xr_place nowhere = { 0 };

	call->is_lost = !shape->is_known;
	if (call->is_lost || (!shape->is_record && has_long_double(shape)))
		return nowhere;
	/* The caller passes the address in the first argument register. */
	if (shape->is_by_reference || is_in_memory(shape)) {
		call->integers++;
		return (struct xr_place){ true, 1, { { 0, HALF_BYTES, 0, RAX } } };
	}
	if (!has_long_double(shape))
		return split(shape, &(struct xr_abi_call){ 0 }, true);
	/* It is on the x87 stack, unless it shares a union with another type. */
	call->is_lost = classes_in(shape, 0, shape->size_bytes) != XR_BYTE_LONG_DOUBLE;
	return nowhere;
}

static struct xr_place push(struct xr_abi_call *call, const struct xr_shape *shape)
{
	uint64_t offset = roundup(call->stack_bytes, MAX(shape->align_bytes, HALF_BYTES));

	/* Compilers have disagreed on where an __int128 goes on the stack. */
	call->is_lost = shape->size_bytes > MOST_STACK_BYTES || offset > MOST_STACK_BYTES ||
			(!shape->is_record && shape->size_bytes > HALF_BYTES &&
			 shape->classes[0] == XR_BYTE_INTEGER);
	call->stack_bytes = (uint32_t)(offset + roundup(shape->size_bytes, HALF_BYTES));
	return (struct xr_place){ false,
				  !call->is_lost,
				  { { 0, (uint32_t)shape->size_bytes, (uint32_t)offset,
				      XR_BASE_STACK } } };
}

struct xr_place xr_abi_place_argument(struct xr_abi_call *call, const struct xr_shape *shape)
{
	static const struct xr_shape pointer = { .size_bytes = HALF_BYTES,
						 .classes = { XR_BYTE_INTEGER } };
	const struct xr_shape *passed = shape->is_by_reference ? &pointer : shape;

	call->is_lost |= !shape->is_known;
	if (call->is_lost)
		return (struct xr_place){ 0 };
	if (is_in_memory(passed) || has_long_double(passed))
		return push(call, passed);

	struct xr_abi_call after = *call;
	struct xr_place place = split(passed, &after, false);

	if (after.integers > INTEGER_REGISTERS || after.floats > FLOAT_REGISTERS)
		place = push(call, passed);
	else
		*call = after;
	place.is_indirect = shape->is_by_reference;
	return place;
}

int xr_abi_argument_register(uint64_t dwarf_number)
{
	static const int integers[] = { -1, RDX, RCX, -1, RSI, RDI, -1, -1, R8, R9 };

	if (dwarf_number < sizeof(integers) / sizeof(*integers))
		return integers[dwarf_number];
	return dwarf_number - DWARF_XMM0 < FLOAT_REGISTERS ? XMM0 + (int)(dwarf_number - DWARF_XMM0)
							   : -1;
}

bool xr_abi_is_frame_register(uint64_t dwarf_number)
{
	return dwarf_number == DWARF_RBP || dwarf_number == DWARF_RSP;
}
