/* jump_imports.h: makes loaded objects tell event/jumps.h before they throw, catch, longjmp or
 * switch stacks. The caller holds the loader lock. */
#ifndef XR_PRELOAD_LOADER_JUMP_IMPORTS_H
#define XR_PRELOAD_LOADER_JUMP_IMPORTS_H

#include "preload/loader/image.h"

/* Call it once, before any sled is live. */
void xr_jump_imports_init(void);

/* Returns false if the object is not ready yet. Other failures are not reported: the collector then
 * finds the jumps from the stack pointers alone, and marks their times as uncertain. */
bool xr_jump_imports_redirect(const struct xr_image *image);

#endif
