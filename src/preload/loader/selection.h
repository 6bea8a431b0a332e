/* selection.h: patches a newly loaded module to follow the selection, which says what functions
 * should be live. The library cannot read function names, so with `only` or `skip` it asks the
 * worker, and waits a bounded time for the answer. The caller holds the loader lock (objects.h). */
#ifndef XR_PRELOAD_LOADER_SELECTION_H
#define XR_PRELOAD_LOADER_SELECTION_H

#include "common/segment.h"
#include "patcher/patch.h"

/* Patches a module whose entry has been published, and marks it as loaded. Warns of any failure.
 * Set `may_be_running` unless this is before the module's constructors. */
void xr_selection_apply(struct xr_module_entry *module, const struct xr_target *target,
			bool may_be_running);

/* Has the worker report globs that match nothing in the modules that the program starts with. */
void xr_selection_end_startup(void);

#endif
