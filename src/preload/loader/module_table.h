/* module_table.h: the module table, which gives out ids and tells the collector what is loaded
 * where. The library keeps its own copy, which a forked child inherits, and repeats each change in
 * the segment. The caller holds the loader lock of modules.c. */
#ifndef XR_PRELOAD_LOADER_MODULE_TABLE_H
#define XR_PRELOAD_LOADER_MODULE_TABLE_H

#include "common/segment.h"

#include <stdbool.h>

/* The entry of the file that `found` describes: the one that it had before, or a new one with the
 * next `found->ids` ids. Returns 0, -ENOBUFS if the table is full, or -ERANGE if the ids are. */
int xr_module_entry_add(const struct xr_module_entry *found, struct xr_module_entry **module);

uint32_t xr_module_entry_offset(const struct xr_module_entry *module);

/* Repeats an unloaded module's entry in the segment, so that the collector can name it.
 * Returns 0 or -ENOSPC. */
int xr_module_entry_publish(struct xr_module_entry *module);

/* From here on the collector may write to the module's code. */
void xr_module_entry_set_loaded(struct xr_module_entry *module);

/* Returns when the collector no longer does. */
void xr_module_entry_set_unloaded(struct xr_module_entry *module);

#endif
