/* thread_stack.h: finds the stack that the calling thread started on, so that the collector can
 * tell a large frame from a fiber's stack. Safe on the event path, unlike pthread_getattr_np(). */
#ifndef XR_PRELOAD_EVENT_THREAD_STACK_H
#define XR_PRELOAD_EVENT_THREAD_STACK_H

#include "common/ring.h"

struct xr_sp_range xr_thread_stack(void);

#endif
