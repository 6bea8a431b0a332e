/* The procedure call standard for AArch64; see "Parameter passing rules" there. Up to four
 * floating-point members of one type go to one vector register each. Any other value goes to
 * integer registers if it has up to 16 bytes, and is otherwise passed by address. */
#include "symbols/values/abi.h"

#include <sys/param.h>

/* As preload/event/aarch64/capture.S saves them. */
enum {
	X0 = 0,
	X8 = 8,
	V0 = 9,
};

enum {
	ARGUMENT_REGISTERS = 8, /* of each kind */
	MOST_FLOAT_MEMBERS = 4,
	WORD_BYTES = 8,
	PAIR_BYTES = 16,
	DWARF_X29 = 29,
	DWARF_SP = 31,
	DWARF_V0 = 64,
};

/* The size of each member, if the value goes to vector registers. Otherwise 0. */
static uint32_t float_member_bytes(const struct xr_shape *shape)
{
	uint8_t class = shape->classes[0];
	uint32_t bytes = class == XR_BYTE_FLOAT		? 4
			 : class == XR_BYTE_DOUBLE	? WORD_BYTES
			 : class == XR_BYTE_LONG_DOUBLE ? PAIR_BYTES
							: 0;

	if (shape->is_by_reference || shape->size_bytes > (uint64_t)MOST_FLOAT_MEMBERS * bytes)
		return 0;
	for (uint64_t at = 0; at < shape->size_bytes; at++) {
		if (shape->classes[at] != class)
			return 0;
	}
	return bytes;
}

static bool is_by_address(const struct xr_shape *shape)
{
	return shape->is_by_reference ||
	       (shape->size_bytes > PAIR_BYTES && !float_member_bytes(shape));
}

/* In consecutive registers. Only half of a long double is saved, so that is nowhere. */
static struct xr_place spread(uint64_t size_bytes, uint32_t piece_bytes, unsigned first)
{
	struct xr_place place = { 0 };

	for (uint32_t at = 0; piece_bytes <= WORD_BYTES && at < size_bytes; at += piece_bytes)
		place.pieces[place.count++] =
			(struct xr_piece){ at, piece_bytes, 0, (uint8_t)first++ };
	return place;
}

struct xr_place xr_abi_place_result(struct xr_abi_call *call, const struct xr_shape *shape)
{
	uint32_t member_bytes = float_member_bytes(shape);

	/* The address for a large result comes in x8, which is no argument register, and which the
	 * function need not keep. */
	(void)call;
	if (!shape->is_known || is_by_address(shape))
		return (struct xr_place){ 0 };
	return member_bytes ? spread(shape->size_bytes, member_bytes, V0)
			    : spread(shape->size_bytes, WORD_BYTES, X0);
}

static struct xr_place push(struct xr_abi_call *call, uint64_t size_bytes, bool is_pair_aligned)
{
	uint32_t offset = roundup(call->stack_bytes, is_pair_aligned ? PAIR_BYTES : WORD_BYTES);

	call->stack_bytes = offset + (uint32_t)roundup(size_bytes, WORD_BYTES);
	return (struct xr_place){ false,
				  1,
				  { { 0, (uint32_t)size_bytes, offset, XR_BASE_STACK } } };
}

struct xr_place xr_abi_place_argument(struct xr_abi_call *call, const struct xr_shape *shape)
{
	bool by_address = is_by_address(shape);
	uint32_t member_bytes = float_member_bytes(shape);
	uint32_t piece_bytes = member_bytes ? member_bytes : WORD_BYTES;
	uint64_t size_bytes = by_address ? WORD_BYTES : shape->size_bytes;
	bool is_pair_aligned = !by_address && shape->align_bytes >= PAIR_BYTES;
	unsigned *used = member_bytes ? &call->floats : &call->integers;

	/* A record's place depends on its members' alignment and not on its own, and we cannot
	 * tell the two apart. */
	call->is_lost |= !shape->is_known ||
			 (shape->is_record && is_pair_aligned && member_bytes != PAIR_BYTES);
	if (call->is_lost)
		return (struct xr_place){ 0 };

	unsigned first = is_pair_aligned && !member_bytes ? roundup(*used, 2) : *used;
	unsigned end = first + (unsigned)howmany(size_bytes, piece_bytes);
	struct xr_place place = end <= ARGUMENT_REGISTERS ? spread(size_bytes, piece_bytes,
								   (member_bytes ? V0 : X0) + first)
							  : push(call, size_bytes, is_pair_aligned);

	/* After one that does not fit, no later argument gets a register of that kind. */
	*used = MIN(end, ARGUMENT_REGISTERS);
	place.is_indirect = by_address;
	return place;
}

int xr_abi_argument_register(uint64_t dwarf_number)
{
	if (dwarf_number <= X8)
		return X0 + (int)dwarf_number;
	return dwarf_number - DWARF_V0 < ARGUMENT_REGISTERS ? V0 + (int)(dwarf_number - DWARF_V0)
							    : -1;
}

bool xr_abi_is_frame_register(uint64_t dwarf_number)
{
	return dwarf_number == DWARF_X29 || dwarf_number == DWARF_SP;
}
