/* lock.h: the patch lock, a word in the segment. Whoever changes a module's sleds, the selection,
 * or whether a module is loaded holds it. docs/patching.md has the protocol.
 *
 * The low half is a robust futex: the holder's thread id, which the kernel clears when a patcher
 * dies. A pthread mutex would do that too, but would follow pointers that the program can write.
 * The high half is a constant while the lock is held, so that the program does not wait for ever
 * because of a stray write to its segment. */
#ifndef XR_PATCHER_LOCK_H
#define XR_PATCHER_LOCK_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define XR_PATCH_LOCK_HELD (UINT64_C(0x6b636f6c) << 32)

/* A patcher is killed if this long passes between two of its reads or writes. */
#define XR_PATCHER_STALL_MS 1000

/* The program holds the lock under this id: its thread ids may be of another PID namespace. */
#define XR_PATCH_LOCK_PROGRAM FUTEX_TID_MASK

/* Returns 0 if the lock is free. */
static inline uint32_t xr_patch_lock_holder(uint64_t word)
{
	return word >> 32 << 32 == XR_PATCH_LOCK_HELD ? word & FUTEX_TID_MASK : 0;
}

/* Never waits. Acquires, at least, what the last holder wrote. Pairs with the release below. */
static inline bool xr_patch_lock_try(_Atomic uint64_t *lock, uint32_t self)
{
	uint64_t seen = atomic_load(lock);

	return !xr_patch_lock_holder(seen) &&
	       atomic_compare_exchange_strong(lock, &seen, XR_PATCH_LOCK_HELD | self);
}

static inline void xr_patch_lock_release(_Atomic uint64_t *lock)
{
	atomic_store(lock, 0);
}

#endif
