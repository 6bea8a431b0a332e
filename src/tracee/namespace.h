/* namespace.h: finds a process that is in a container. A segment carries the process and thread ids
 * of the program's own PID namespace. From the host, the same process has other ids. */
#ifndef XR_TRACEE_NAMESPACE_H
#define XR_TRACEE_NAMESPACE_H

#include <stdint.h>

/* The id by which a process or thread knows itself. Returns `id` if /proc does not say. */
uint32_t xr_namespace_inner_id(uint32_t id);

/* The pid, in the caller's namespace, of the process that maps the segment and knows itself as
 * `inner_pid`. Returns 0 if that process runs in a namespace that the caller cannot see into.
 * Returns `inner_pid` if the process has ended, or if the caller may not read its mappings. */
uint32_t xr_namespace_find_process(uint32_t inner_pid, int segment_fd);

/* Opens a folder by the path that the process would use. Returns the descriptor, or -1. */
int xr_namespace_open_folder(uint32_t pid, const char *folder);

/* Opens the folder of the segment that a process maps, through that process's own root. Returns the
 * descriptor, or -1 if it maps none or the caller may not know. */
int xr_namespace_open_segment_folder(uint32_t pid);

#endif
