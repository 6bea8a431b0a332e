/* stack.h: the open calls of each thread during a pass of calls.h. Opening and ending a call
 * applies the selection, sums its times and calls the visitor. Private to this folder. */
#ifndef XR_TRACE_STACK_H
#define XR_TRACE_STACK_H

#include "trace/call.h"

/* Private flags of a call, above the public ones. */
enum {
	XR_CALL_HIDDEN = 1 << 24,	/* not selected */
	XR_CALL_UNDER = 1 << 25,	/* in a call of selection.under */
	XR_CALL_SWITCHED_OFF = 1 << 26, /* its function was switched off */
	XR_CALL_NO_ENTRY = 1 << 27,	/* its first slice was XR_CALL_REOPENED */
};

/* While a call is open, its self_ns sums its callees, and its hidden_ns the selected calls nearest
 * below it. */
struct xr_stack {
	struct xr_call *frames; /* [0] stands for the thread: it has no function, and depth -1 */
	struct xr_call *top;
	struct xr_call *last;
	size_t entered; /* frames up to here have had their `enter`, if they are selected */
	uint64_t now_ns;
	uint64_t since_ns; /* the first event after the last gap */
	bool running;	   /* there has been such an event */
	unsigned next_patch;
	unsigned switched_off;
	GArray *reopened;		 /* ids that wait for the time of the next event */
	struct xr_function *tail_caller; /* if the last event was its tail call */
};

/* The calls of a stack that no thread is running on, outermost first. */
struct xr_suspended_stack {
	uint64_t number; /* from the note */
	struct xr_thread *thread;
	unsigned next_patch;
	size_t depth;
	struct xr_call calls[];
};

/* The state of one xr_calls_read(). */
struct xr_call_pass {
	struct xr_call_visitor visitor;
	void *data;
	struct xr_selection selection;
	bool narrowed; /* the selection can hide calls */
	struct xr_thread *thread;
	struct xr_stack *stack; /* whose frames each function's open_calls counts */
	GHashTable
		*suspended; /* the process's struct xr_suspended_stack, by xr_suspension_slot() */
	size_t suspended_calls;
	uint64_t serial; /* the last that a suspended call got */
};

static inline uint64_t xr_in_window(const struct xr_call_pass *self, uint64_t time_ns)
{
	return CLAMP(time_ns, self->selection.from_ns, self->selection.to_ns);
}

/* Makes the thread's stack the current one, on which the other functions work. */
void xr_stack_use(struct xr_call_pass *self, struct xr_thread *thread);
void xr_stack_free(struct xr_thread *thread);

/* Calls the visitor's `enter` for the open calls that have not had it. Whether a call is selected
 * may depend on how it ends, so its `enter` waits until that is known. */
void xr_stack_report_entries(struct xr_call_pass *self);

/* Opens a call at the stack's present time. `entry` is NULL unless it has arguments. */
void xr_stack_push(struct xr_call_pass *self, uint32_t id, uint32_t flags,
		   const struct xr_event *entry);

/* Ends the innermost call at the present time, with these flags. */
void xr_stack_pop(struct xr_call_pass *self, uint32_t flags);
void xr_stack_pop_all(struct xr_call_pass *self, uint32_t flags);

/* Ends the innermost call of that function, and any calls above it. */
void xr_stack_exit(struct xr_call_pass *self, uint32_t id, uint32_t flags);

/* The time of the next change to the process's sleds, or UINT64_MAX. */
uint64_t xr_stack_next_patch_tsc(const struct xr_call_pass *self);

/* Marks the open calls whose functions were switched off before `tsc`. */
void xr_stack_pass_patches(struct xr_call_pass *self, uint64_t tsc);

/* Ends the present slices of the innermost `depth` calls, and returns those calls. */
struct xr_suspended_stack *xr_stack_suspend(struct xr_call_pass *self, size_t depth,
					    uint32_t flags);

void xr_suspended_stack_free(void *pointer);

/* Starts new slices of the calls, and frees `saved`. */
void xr_stack_resume(struct xr_call_pass *self, struct xr_suspended_stack *saved, uint32_t flags);

#endif
