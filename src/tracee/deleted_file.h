/* deleted_file.h: gets at a library that was deleted or replaced after a process loaded it, as a
 * package upgrade does. The kernel keeps such a file for as long as it is mapped or open. */
#ifndef XR_TRACEE_DELETED_FILE_H
#define XR_TRACEE_DELETED_FILE_H

#include "symbols/binary.h"
#include "tracee/view.h"

/* Paths in /proc that may lead to the whole file, as an array of strings. The caller must check
 * each: most need rights that it may lack. */
GPtrArray *xr_deleted_file_links(uint32_t pid, const struct xr_module_entry *module,
				 const char *path);

/* Rebuilds the file from the process's memory. That has the instrumentation map, but of the symbols
 * only the exported ones. NULL if the memory cannot be read. */
struct xr_binary *xr_deleted_file_rebuild(const struct xr_view *view,
					  const struct xr_module_entry *module);

#endif
