/* trampolines.h: the assembly routines that a patched sled calls to record an event, and the C
 * functions that they fall back on. */
#ifndef XR_PRELOAD_EVENT_TRAMPOLINES_H
#define XR_PRELOAD_EVENT_TRAMPOLINES_H

#include <stdbool.h>
#include <stdint.h>

/* Only sleds may call these: they do not follow the C calling convention. */
void xr_trampoline_entry(void);
void xr_trampoline_exit(void);
void xr_trampoline_tail(void);
void xr_trampoline_conditional_tail(void);
void xr_trampoline_entry_arg(void);
void xr_trampoline_custom_event(void);
void xr_trampoline_typed_event(void);

/* The word before each restartable sequence's abort label. It is the one that glibc registers. */
extern const uint32_t xr_rseq_signature;

/* Writes one record to the thread's block, atomically as far as signals go. Returns false, with
 * nothing written, if the thread has an old generation number or no room, if the time does not fit
 * a delta, or if it was interrupted. `value` and `payload` are for long records. */
bool xr_append(uint64_t now, uint32_t word, uint64_t value, const void *payload, uint32_t sp);

/* The same for a thread that has a block and has blocked signals. It checks no generation number,
 * and needs no rseq. */
bool xr_append_masked(uint64_t now, uint32_t word, uint64_t value, const void *payload,
		      uint32_t sp);

/* Handles an entry or exit that the fast path did not record. At an entry, `argument` is the
 * function's first. */
void xr_on_call(uint32_t word, uint64_t argument, uint32_t sp);

/* The same for an event sled. `type` is valid only if `typed` is set. */
void xr_on_event(const void *data, uint32_t size, uint64_t type, bool typed);

#endif
