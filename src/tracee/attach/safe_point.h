/* safe_point.h: decides whether a stopped thread can call dlopen where it is. It cannot if it may
 * hold a lock that dlopen needs, or has left the allocator or the dynamic linker half way. */
#ifndef XR_TRACEE_ATTACH_SAFE_POINT_H
#define XR_TRACEE_ATTACH_SAFE_POINT_H

#include "tracee/attach/program.h"
#include "tracee/attach/thread.h"

/* Unwinds the thread. Returns NULL if it is safe, or else where it is, as in "in a signal handler".
 */
const char *xr_safe_point_check(const struct xr_program *program,
				const struct xr_stopped_thread *thread);

#endif
