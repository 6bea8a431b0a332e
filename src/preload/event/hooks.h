/* hooks.h: tracing for modules built with -finstrument-functions. They have no sleds, and call
 * __cyg_profile_func_enter() and __cyg_profile_func_exit(), which this module exports. A function's
 * id is its offset in its module's text, so no table of functions is needed. The calls cannot be
 * patched out, so each module has a bitmap of the ids that are switched off. */
#ifndef XR_PRELOAD_EVENT_HOOKS_H
#define XR_PRELOAD_EVENT_HOOKS_H

#include "common/segment.h"

/* Starts tracing the module: maps its bitmap, all clear, and stores the address in module->island.
 * The caller holds the loader lock. Returns 0 or -errno. */
int xr_hooks_add(struct xr_module_entry *module);

/* Stops tracing the module. The caller holds the loader lock. */
void xr_hooks_remove(const struct xr_module_entry *module);

#endif
