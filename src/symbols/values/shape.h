/* shape.h: reduces a type in DWARF to what the calling convention needs to know of it. */
#ifndef XR_SYMBOLS_VALUES_SHAPE_H
#define XR_SYMBOLS_VALUES_SHAPE_H

#include "symbols/values/abi.h"
#include "symbols/values/types.h"

/* The shape of a parameter, or of a function's result. */
void xr_shape_of(Dwarf_Die *die, struct xr_shape *shape);

#endif
