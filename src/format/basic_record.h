/* basic_record.h: the layout of XRay's basic log, which is a header and then 32-byte records. A
 * record is a function's entry or exit, or an argument of the entry before it. */
#ifndef XR_FORMAT_BASIC_RECORD_H
#define XR_FORMAT_BASIC_RECORD_H

#include "common/fdr.h"

enum xr_basic_type {
	XR_BASIC_FUNCTION = 0,
	XR_BASIC_ARGUMENT = 1,
};

struct xr_basic_function {
	uint16_t type;
	uint8_t cpu;
	uint8_t kind;
	uint32_t id;
	uint64_t tsc;
	uint32_t tid;
	uint32_t pid;
	uint64_t padding;
};

struct xr_basic_argument {
	uint16_t type;
	uint16_t unused;
	uint32_t id;
	uint32_t tid;
	uint32_t pid;
	uint64_t value;
	uint64_t padding;
};
_Static_assert(sizeof(struct xr_basic_function) == XR_BASIC_RECORD_BYTES &&
		       sizeof(struct xr_basic_argument) == XR_BASIC_RECORD_BYTES,
	       "fixed by the format");

#endif
