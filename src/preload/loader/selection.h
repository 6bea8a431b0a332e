/* selection.h: brings a newly loaded module in line with the selection of functions.
 * Names are the collector's business, so with `only` or `skip` this waits, bounded, for its choice.
 * The caller holds the loader lock. */
#ifndef XR_PRELOAD_LOADER_SELECTION_H
#define XR_PRELOAD_LOADER_SELECTION_H

#include "common/segment.h"
#include "patcher/patch.h"

/* The module is published but unloaded, and ends up loaded. Problems are reported here. */
void xr_selection_apply(struct xr_module_entry *module, const struct xr_target *target);

/* Lets the collector report globs that match nothing in the modules that the program starts with.
 */
void xr_selection_end_startup(void);

/* Before a fork: copies the selection to where the child finds it. */
void xr_selection_bequeath(void);

#endif
