/* waits.h: records the blocking library calls of common/waits.h, whose imports
 * loader/wait_imports.h has redirected to the two stubs below. */
#ifndef XR_PRELOAD_EVENT_WAITS_H
#define XR_PRELOAD_EVENT_WAITS_H

/* The offsets of the fields of struct xr_wait_stub_data. */
#define XR_WAIT_DATA_INDEX 0
#define XR_WAIT_DATA_OFFSET 2
#define XR_WAIT_DATA_MASK 4

#ifndef __ASSEMBLER__

#include "common/waits.h"

/* What a stub finds in the `data` of its struct xr_redirect. */
struct xr_wait_stub_data {
	uint16_t index;
	/* For xr_lock_stub(): the call is not recorded if the 32 bits at this offset in the lock
	 * have no bit of the mask set. */
	uint16_t offset;
	uint32_t mask;
};

/* Only thunks may jump to these. The first records the call if xr_on_wait() agrees. The second
 * tests the lock first, so that a free one costs four instructions. */
void xr_wait_stub(void);
void xr_lock_stub(void);

/* The mask is 0 if the call needs xr_wait_stub(). */
struct xr_wait_stub_data xr_wait_stub_data(uint16_t index);

/* Records the call's entry and returns true, or returns false. `stack` is where its return address
 * is. Like the next, it changes neither errno nor a vector register. */
bool xr_on_wait(uint32_t index, const uintptr_t arguments[6], uintptr_t stack);
void xr_on_wait_return(uint32_t index, uintptr_t stack);

#endif
#endif
