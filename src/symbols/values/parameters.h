/* parameters.h: lists a function's parameters and its result, each with its type and with the place
 * where a sled finds it. The place is empty unless we can be sure of it.
 *
 * There are two sources. The calling convention knows every place, but an optimiser may depart from
 * it. A location in DWARF is right, but often missing or not valid at the entry. */
#ifndef XR_SYMBOLS_VALUES_PARAMETERS_H
#define XR_SYMBOLS_VALUES_PARAMETERS_H

#include "symbols/binary.h"
#include "symbols/values/abi.h"
#include "symbols/values/types.h"

struct xr_parameter {
	const char *name; /* NULL if it has none */
	Dwarf_Die type;
	struct xr_place place;
};

struct xr_prototype {
	GArray *parameters; /* struct xr_parameter */
	bool has_result;
	struct xr_parameter result;
};

/* Finds functions in one binary's debug information, and remembers the units that it has read. */
struct xr_prototype_finder {
	struct xr_binary *binary;
	GHashTable *units;     /* to whether they describe types */
	GHashTable *functions; /* by address */
};

void xr_prototype_finder_init(struct xr_prototype_finder *finder, struct xr_binary *binary);
void xr_prototype_finder_fini(struct xr_prototype_finder *finder);

/* For the function at `address`, whose entry sled ends at `sled_end`. Returns false if there is no
 * debug information for it, or only line numbers. Otherwise the caller frees `parameters`. */
bool xr_prototype_find(struct xr_prototype_finder *finder, uint64_t address, uint64_t sled_end,
		       struct xr_prototype *prototype);

#endif
