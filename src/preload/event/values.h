/* values.h: records a call's entry or exit together with its arguments or its result, by running
 * the function's plan (common/value_plan.h). Only the sleds of functions that `args` names come
 * here. Like the rest of the event path, it is safe in a signal handler and inside malloc. */
#ifndef XR_PRELOAD_EVENT_VALUES_H
#define XR_PRELOAD_EVENT_VALUES_H

/* The layout of the table of plans, for a trampoline in assembly. values.c checks it. */
#define XR_PLANS_MASK 1023
#define XR_PLANS_STRIDE 37
#define XR_PLAN_BYTES 1164
#define XR_PLAN_IS_ACTIVE 1
#define XR_PLAN_ARGUMENT_FETCHES 2
#define XR_PLAN_RESULT_FETCHES 3
#define XR_PLAN_ID 4
#define XR_PLAN_HASH 8
#define XR_PLAN_FETCHES 12
#define XR_FETCH_BYTES 36
#define XR_VALUES_KIND 16

#ifndef __ASSEMBLER__

#include <stdint.h>

struct xr_plan;
extern const struct xr_plan *const xr_plans;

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
#endif
