/* slot_uses.h: finds out what an object's code does with slots of its global offset table: call
 * through them, or read the address in them. Each processor implements it in its own folder. */
#ifndef XR_PRELOAD_LOADER_SLOT_USES_H
#define XR_PRELOAD_LOADER_SLOT_USES_H

#include "preload/loader/image.h"

struct xr_slot_use {
	uintptr_t slot;
	bool is_called;
	bool is_read; /* can be set by bytes that only look like such an instruction */
};

/* Sets the flags. Unless `count` is 0, it reads all of the image's code. */
void xr_slot_uses_find(const struct xr_image *image, struct xr_slot_use *uses, size_t count);

#endif
