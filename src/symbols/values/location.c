#include "symbols/values/location.h"

enum {
	REGISTER_BYTES = 8,
};

/* The saved register that holds the value, or -1. */
static int value_register(const Dwarf_Op *step)
{
	if (step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31)
		return xr_abi_argument_register(step->atom - DW_OP_reg0);
	return step->atom == DW_OP_regx ? xr_abi_argument_register(step->number) : -1;
}

static bool has_base_register(const Dwarf_Op *step)
{
	return step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31;
}

/* The saved register to which the step adds an offset, or -1. */
static int base_register(const Dwarf_Op *step)
{
	return has_base_register(step) ? xr_abi_argument_register(step->atom - DW_OP_breg0) : -1;
}

static bool is_in_frame(const Dwarf_Op *step)
{
	return step->atom == DW_OP_fbreg ||
	       (has_base_register(step) && xr_abi_is_frame_register(step->atom - DW_OP_breg0));
}

/* Adds a piece if its location is just this step, and that is a register or a stack argument. */
static void add_piece(struct xr_place *place, const Dwarf_Op *step,
		      const struct xr_entry_range *entry, uint32_t offset, uint32_t size_bytes)
{
	int saved = value_register(step);

	if (place->count == XR_MAX_PIECES)
		return;
	if (saved >= 0)
		place->pieces[place->count++] =
			(struct xr_piece){ offset, MIN(size_bytes, REGISTER_BYTES), 0,
					   (uint8_t)saved };
	else if (step->atom == DW_OP_fbreg && entry->frame_base_is_cfa && step->number <= INT32_MAX)
		place->pieces[place->count++] =
			(struct xr_piece){ offset, size_bytes, (uint32_t)step->number,
					   XR_BASE_STACK };
}

static void read_place(const Dwarf_Op *steps, size_t count, const struct xr_entry_range *entry,
		       struct xr_place *place)
{
	uint32_t offset = 0;

	if (count == 1 && base_register(steps) >= 0 && steps->number == 0) {
		*place = (struct xr_place){
			true, 1, { { 0, REGISTER_BYTES, 0, (uint8_t)base_register(steps) } }
		};
		return;
	}
	if (count == 1)
		add_piece(place, steps, entry, 0, INT32_MAX);
	for (size_t i = 0, first = 0; i < count && steps[i].atom != DW_OP_bit_piece; i++) {
		if (steps[i].atom != DW_OP_piece)
			continue;
		if (i == first + 1)
			add_piece(place, &steps[first], entry, offset, (uint32_t)steps[i].number);
		offset += (uint32_t)steps[i].number;
		first = i + 1;
	}
}

static void read_registers(const Dwarf_Op *steps, size_t count, struct xr_entry_location *location)
{
	for (size_t i = 0; i < count; i++) {
		int saved = MAX(value_register(&steps[i]), base_register(&steps[i]));

		if (saved >= 0)
			location->registers |= 1U << saved;
	}
}

void xr_entry_location_read(Dwarf_Die *parameter, const struct xr_entry_range *entry,
			    struct xr_entry_location *location)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	*location = (struct xr_entry_location){ 0 };
	if (!parameter || !dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &base, &start, &end, &steps, &count) <= 0 ||
	    count == 0)
		return;
	location->never_moves = start == 0 && end == (Dwarf_Addr)-1;
	location->is_indirect = count == 2 ? is_in_frame(steps) && steps[1].atom == DW_OP_deref
					   : count == 1 && base_register(steps) >= 0;
	location->is_in_frame = is_in_frame(steps) && (count == 1 || location->is_indirect);
	location->frame_offset = (int64_t)steps->number;
	if (location->never_moves && entry->needs_range && !location->is_in_frame)
		return;
	/* The range may be empty, if the first statement changes the parameter. */
	if (!location->never_moves && (start < entry->start || start > entry->end))
		return;
	read_registers(steps, count, location);
	read_place(steps, count, entry, &location->place);
}
