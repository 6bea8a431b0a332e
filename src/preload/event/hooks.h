/* hooks.h: programs built with -finstrument-functions, which call us in place of having sleds.
 * A function's id is its offset in its module's text, so the hooks need no table of functions.
 * Each module has a bitmap of muted ids, which takes the place of unpatching. */
#ifndef XR_PRELOAD_EVENT_HOOKS_H
#define XR_PRELOAD_EVENT_HOOKS_H

#include "common/segment.h"

/* The caller holds the loader lock. Maps the bitmap, all clear, and sets module->island.
 * Returns 0 or -errno. */
int xr_hooks_add(struct xr_module_entry *module);
void xr_hooks_remove(const struct xr_module_entry *module);

#endif
