/* location.h: reads what DWARF says of where a parameter is when its function is entered. */
#ifndef XR_SYMBOLS_VALUES_LOCATION_H
#define XR_SYMBOLS_VALUES_LOCATION_H

#include "symbols/values/abi.h"
#include "symbols/values/types.h"

/* From a function's first byte to the end of its entry sled, no register changes. */
struct xr_entry_range {
	uint64_t start;
	uint64_t end;
	bool frame_base_is_cfa; /* as with GCC: an offset from the frame base holds everywhere */
	bool needs_range; /* a register that is given for the whole function may hold only later */
};

struct xr_entry_location {
	/* What we can read of a location that is valid at the entry. A constant or a computed value
	 * is left out: it may be what the function's first statement has assigned. */
	struct xr_place place;
	uint32_t registers; /* a bit for each saved register that this location uses in any way */
	bool is_in_frame; /* its first location is in the stack frame, perhaps after the prologue */
	bool never_moves; /* it has one location for the whole function */
	bool is_indirect; /* its first location is behind a pointer */
	int64_t frame_offset; /* of its first location, if that is in the frame */
};

/* `parameter` may be NULL, for one that the compiled function does not list. */
void xr_entry_location_read(Dwarf_Die *parameter, const struct xr_entry_range *entry,
			    struct xr_entry_location *location);

#endif
