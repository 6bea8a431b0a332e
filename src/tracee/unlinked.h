/* unlinked.h: finds segments whose names were deleted while their processes ran. systemd-logind's
 * RemoveIPC does that to a user's files in /dev/shm at logout. The kernel cannot give such a file a
 * name again, but its worker still has it open, so xrayctl reaches it through /proc/WORKER/fd. Only
 * root can look into the workers of root's xrayd. */
#ifndef XR_TRACEE_UNLINKED_H
#define XR_TRACEE_UNLINKED_H

#include "tracee/directory.h"

#define XR_DELETED_SUFFIX " (deleted)" /* what /proc adds to the path of such a file */

/* Appends a struct xr_segment_name for each such segment of the folder. */
void xr_unlinked_add(int dir_fd, GArray *listings);

/* As xr_directory_open_segment(), for one of those. Fails if its process has ended. */
int xr_unlinked_open(int dir_fd, const struct xr_segment_name *listing, uid_t *owner);

#endif
