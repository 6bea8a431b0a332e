/* value_plan.h: a plan tells the traced program how to capture one function's values, for `args=`.
 * The collector makes it from the debug information (symbols/values/capture.h), so the program
 * knows no types. It only reads registers and follows pointers, and the collector interprets the
 * bytes.
 *
 * The program keeps its plans in private memory, in a hash table with linear probing. An entry's
 * `state` is written last, and no other byte of it ever changes. So a thread can run a plan while a
 * patcher adds another, and a forked child inherits them all. */
#ifndef XR_COMMON_VALUE_PLAN_H
#define XR_COMMON_VALUE_PLAN_H

#include "common/value_note.h"

enum {
	XR_MAX_PLANS = 1024, /* in the life of a process */
	XR_PLAN_SLOT_STRIDE = 37,
	XR_MAX_FETCHES = 32,		 /* in a plan */
	XR_MAX_LOADS = 6,		 /* in a fetch */
	XR_MAX_CALL_STRING_BYTES = 1024, /* of all the strings in one record */
	/* The program reads this much of the stack arguments directly, and the rest as it would
	 * follow a pointer. */
	XR_DIRECT_STACK_BYTES = 256,

	/* The trampoline saves up to this many registers, in the order that symbols/values/abi.h
	 * numbers them. */
	XR_SAVED_REGISTERS = 18,
	XR_BASE_STACK = XR_SAVED_REGISTERS, /* the address of the first stack argument */
};

enum xr_fetch_action {
	XR_FETCH_NUMBER,       /* record the number */
	XR_FETCH_C_STRING,     /* it is the address of a string that ends with a NUL */
	XR_FETCH_CHAR_ARRAY,   /* the same, but a string of `array_bytes` has no NUL */
	XR_FETCH_SIZED_STRING, /* it is an address, and the previous fetch gave the length */
};

/* Starts with the number in `base`. Each load adds its offset, and reads a new number at that
 * address. The last load reads `size_bytes`, and the others a pointer. */
struct xr_fetch {
	uint8_t base; /* a saved register, or XR_BASE_STACK */
	uint8_t loads;
	uint8_t size_bytes;
	uint8_t action;
	uint32_t array_bytes;
	uint32_t offsets[XR_MAX_LOADS + 1]; /* the one after the last load is added for a string */
};

enum xr_plan_state {
	XR_PLAN_EMPTY,
	XR_PLAN_ACTIVE,
	XR_PLAN_RETIRED, /* its function has another plan now */
};

/* Following a pointer takes process_vm_readv(), for which a seccomp filter may kill the program. */
enum xr_pointer_policy {
	XR_POINTERS_AUTO, /* follow them unless there is a filter */
	XR_POINTERS_ALWAYS,
	XR_POINTERS_NEVER,
};

struct xr_plan_head {
	uint8_t state;
	uint8_t pointer_policy;
	uint8_t argument_fetches;
	uint8_t result_fetches; /* they follow those of the arguments */
	uint32_t id;		/* of the function */
	uint32_t hash;		/* of the plan, and of its values' names and types */
};

struct xr_plan {
	struct xr_plan_head head;
	struct xr_fetch fetches[XR_MAX_FETCHES];
};

enum xr_fetch_outcome {
	XR_FETCHED = 0,
	XR_FETCHED_START = 1, /* of a string */
	XR_FETCH_FAULTED = 2,
	XR_FETCH_REFUSED = 3, /* by the pointer policy, or by the kernel */
	XR_OUTCOME_BITS = 2,
};

/* The value of an XR_LONG_CALL_VALUES record (ring.h). Its payload is u64 words:
 *
 *	for XR_FDR_ENTER_ARG, the first argument
 *	for each fetch, the number; or a string's length, and then its bytes, padded with zeroes
 *	unless they are all XR_FETCHED, the outcomes: XR_OUTCOME_BITS each, the first in the lowest
 *
 * A tail exit has no fetches. */
struct xr_fetched_head {
	uint32_t word; /* of the FDR function record */
	uint32_t hash; /* of the plan */
};

/* The table's index at which a search for the function's plan looks on its `probe`th try. The
 * stride keeps functions that are neighbours from forming one long run. */
static inline uint32_t xr_plan_slot(uint32_t id, uint32_t probe)
{
	return (id * XR_PLAN_SLOT_STRIDE + probe) % XR_MAX_PLANS;
}

/* Whether running the plan stays within the saved registers and the record. */
static inline bool xr_plan_is_valid(const struct xr_plan *plan)
{
	unsigned count = plan->head.argument_fetches + plan->head.result_fetches;

	for (unsigned i = 0; i < count && count <= XR_MAX_FETCHES; i++) {
		const struct xr_fetch *fetch = &plan->fetches[i];

		if (fetch->base > XR_BASE_STACK || fetch->loads > XR_MAX_LOADS ||
		    fetch->size_bytes > sizeof(uint64_t) || fetch->action > XR_FETCH_SIZED_STRING)
			return false;
	}
	return count <= XR_MAX_FETCHES && plan->head.pointer_policy <= XR_POINTERS_NEVER;
}

#endif
