/* values.h: records a call's entry or exit together with its arguments or its result, by running
 * the function's plan (common/value_plan.h). Only the sleds of functions that `args` names come
 * here. Like the rest of the event path, it is safe in a signal handler and inside malloc. */
#ifndef XR_PRELOAD_EVENT_VALUES_H
#define XR_PRELOAD_EVENT_VALUES_H

#include <stdint.h>

/* Only sleds may call these. They save the registers, and call xr_on_values(). */
void xr_trampoline_capture_entry(void);
void xr_trampoline_capture_exit(void);
void xr_trampoline_capture_tail(void);
void xr_trampoline_capture_entry_arg(void);

/* `word` and `sp` are those of the record (common/ring.h). `registers` has XR_SAVED_REGISTERS
 * readable numbers, of which the first is the first integer argument. `stack` is the address of the
 * first stack argument. */
void xr_on_values(uint32_t word, const uint64_t *registers, uint32_t sp, uint64_t stack);

#endif
