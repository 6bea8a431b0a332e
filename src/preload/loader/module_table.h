/* module_table.h: the library's side of the module table, which gives out function ids and tells
 * the collector what is loaded where. The library keeps a private table, which a forked child
 * inherits, and copies each change to the segment. The caller holds the loader lock (objects.h). */
#ifndef XR_PRELOAD_LOADER_MODULE_TABLE_H
#define XR_PRELOAD_LOADER_MODULE_TABLE_H

#include "common/segment.h"

#include <stdbool.h>

/* Finds the entry that the file described by `found` had when it was last loaded, or adds one with
 * the next `found->ids` ids. Returns 0, -ENOBUFS if the table is full, or -ERANGE if the ids have
 * run out. */
int xr_module_entry_add(const struct xr_module_entry *found, struct xr_module_entry **module);

uint32_t xr_module_entry_offset(const struct xr_module_entry *module);

/* Copies an unloaded module's entry to the segment, so that the collector can name it.
 * Returns 0 or -ENOSPC. */
int xr_module_entry_publish(struct xr_module_entry *module);

/* Takes the patch lock, for work on this module. It waits until a patcher has finished or died,
 * which one that stalls does within seconds. */
void xr_module_entry_lock(struct xr_module_entry *module);

/* Copies the entry's `loads`, `applied` and `patched` to the segment, and releases the lock. */
void xr_module_entry_unlock(struct xr_module_entry *module);

/* Marks the module as unloaded. After this no patcher writes to it, so it may be unmapped. */
void xr_module_entry_set_unloaded(struct xr_module_entry *module);

#endif
