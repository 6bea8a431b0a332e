/* waits.h: records the blocking library calls of common/waits.h, whose imports
 * loader/wait_imports.h has redirected to the two stubs below. */
#ifndef XR_PRELOAD_EVENT_WAITS_H
#define XR_PRELOAD_EVENT_WAITS_H

/* From glibc's read-write locks. The first two are bits of the first word. */
#define XR_RWLOCK_WRITE_PHASE 1
#define XR_RWLOCK_WRITE_LOCKED 2   /* a writer has the lock, or is next */
#define XR_RWLOCK_WRITERS_FUTEX 12 /* the offset of the word on which further writers wait */
#define XR_RWLOCK_FUTEX_USED 2

/* In the data of a stub's struct xr_redirect, above the call's index. */
#define XR_WAIT_HAS_STACK_ARGUMENTS 0x10000

#ifndef __ASSEMBLER__

#include "common/waits.h"

/* Only thunks may jump to these. The first records the call if xr_on_wait() agrees. The second is a
 * shortcut before it, for a writer that nobody waits for. */
void xr_wait_stub(void);
void xr_rwlock_unlock_stub(void);

/* A lock function is not recorded if the lock's first word has none of these bits. 0 for any other
 * type. */
uint32_t xr_wait_contention_mask(enum xr_wait_type type);

/* Records the call's entry and returns true, or returns false. `stack` is where its return address
 * is. Like the next, it changes neither errno nor a vector register. */
bool xr_on_wait(uint32_t index, const uintptr_t arguments[6], uintptr_t stack);
void xr_on_wait_return(uint32_t index, uintptr_t stack);

#endif
#endif
