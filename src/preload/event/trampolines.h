/* trampolines.h: the assembly half of the event path, and the C functions that it calls. */
#ifndef XR_PRELOAD_EVENT_TRAMPOLINES_H
#define XR_PRELOAD_EVENT_TRAMPOLINES_H

#include <stdbool.h>
#include <stdint.h>

/* For islands only: they do not follow the C calling convention. */
void xr_trampoline_entry(void);
void xr_trampoline_exit(void);
void xr_trampoline_tail(void);
void xr_trampoline_conditional_tail(void);
void xr_trampoline_entry_arg(void);
void xr_trampoline_custom_event(void);
void xr_trampoline_typed_event(void);

/* Writes one record to the thread's block, atomically as far as signals go. Returns false, with
 * nothing written, if the thread has no pass or no room, if the time does not fit a delta, or if it
 * was interrupted. `value` and `payload` are for long records. */
bool xr_append(uint64_t now, uint32_t word, uint64_t value, const void *payload);

/* The same for a thread that has a block and has blocked signals. It needs no pass and no rseq. */
bool xr_append_masked(uint64_t now, uint32_t word, uint64_t value, const void *payload);

/* A call sled that the fast path did not record. `argument` means something at an entry. */
void xr_on_call(uint32_t word, uint64_t argument);

/* The same for an event sled. `type` means something if it is typed. */
void xr_on_event(const void *data, uint32_t size, uint64_t type, bool typed);

#endif
