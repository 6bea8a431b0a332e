/* stack.h: the open calls of each thread during a pass of calls.h. Opening and ending a call
 * applies the selection, sums its times and calls the visitor. Private to this folder. */
#ifndef XR_TRACE_STACK_H
#define XR_TRACE_STACK_H

#include "format/summary.h"
#include "trace/call.h"
#include "util/slots.h"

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
	uint64_t tail_tsc;		 /* of that event */
};

/* The calls of a stack that no thread is running on, outermost first. */
struct xr_suspended_stack {
	uint64_t number; /* from the note */
	struct xr_thread *thread;
	unsigned next_patch;
	size_t depth;
	struct xr_call calls[];
};

/* What a pass adds to the fields of these names in a struct xr_function. */
struct xr_function_times {
	uint64_t uncertain_ns;
	/* In units of 2^-32 ns, so that the silences add up the same one by one as in a summary. */
	unsigned __int128 after_tail;
};

/* The fewest ticks that are XR_LONG_SILENCE_NS. */
static inline uint64_t xr_long_silence_ticks(const struct xr_process *process)
{
	return (((uint64_t)XR_LONG_SILENCE_NS << 32) - 1) / process->scale + 1;
}

/* An entry of a pass's cache of functions. With the index, an event need not read the function. */
struct xr_cached_function {
	uint64_t key; /* from xr_recent_key() */
	struct xr_function *function;
	uint32_t index;
};

/* See sharing.h for the last two. */
enum xr_pass_role {
	XR_PASS_MAIN,
	XR_PASS_SILENT, /* only follows the stacks */
	XR_PASS_HELPER, /* must not change the trace */
};

/* The state of one xr_calls_read(), or of one helper thread's share of it. */
struct xr_call_pass {
	struct xr_call_visitor visitor;
	void *data;
	struct xr_trace *trace;
	struct xr_selection selection;
	bool narrowed;	/* the selection can hide calls */
	GArray *stacks; /* struct xr_stack *, by the thread's index; NULL before its first event */
	struct xr_thread *thread;
	struct xr_stack *stack;		  /* of that thread */
	struct xr_counts *counts;	  /* to which the pass adds for that thread */
	struct xr_cached_function *cache; /* by xr_stack_cache_slot() */
	uint32_t *open_calls; /* by the function's index: how many of its calls are in `stack` */
	size_t open_calls_room;
	GArray *times; /* struct xr_function_times, by the function's index */
	GHashTable
		*suspended; /* the process's struct xr_suspended_stack, by xr_suspension_slot() */
	size_t suspended_calls;
	uint64_t serial;    /* the last that a suspended call got */
	size_t most_frames; /* the most room that a stack has had */
	bool reports_skips; /* the summary that is being replayed leaves out selected calls */

	enum xr_pass_role role;
	struct xr_counts own_counts; /* in place of the process's, for any role but the main one */
	GPtrArray *helpers;	     /* may be NULL */
	bool has_failed;	     /* a helper's result would not be exact */
};

void xr_call_pass_init(struct xr_call_pass *self, struct xr_trace *trace,
		       const struct xr_call_visitor *visitor, void *data);
void xr_call_pass_fini(struct xr_call_pass *self);

/* The `event` of a visitor for events.h, whose data is the pass. It is in calls.c. */
bool xr_calls_take_event(void *data, struct xr_thread *thread, const struct xr_event *event);

/* Moves a helper's struct xr_function_times to the main pass. */
void xr_call_pass_join_times(struct xr_call_pass *self, struct xr_call_pass *helper);

/* Copies the pass's struct xr_function_times to the trace's functions. */
void xr_call_pass_hand_in_times(const struct xr_call_pass *self);

static inline size_t xr_stack_cache_slot(uint32_t id)
{
	return (id ^ id >> XR_RECENT_ID_BITS) % (1 << XR_RECENT_ID_BITS);
}

/* The slow path of xr_stack_function(). */
struct xr_function *xr_stack_find_function(struct xr_call_pass *self, uint32_t id);

/* The function with this id in the current thread's process. It has a place in `open_calls`. */
static inline struct xr_function *xr_stack_function(struct xr_call_pass *self, uint32_t id)
{
	const struct xr_cached_function *recent = &self->cache[xr_stack_cache_slot(id)];

	return G_LIKELY(recent->key == xr_recent_key(self->thread->process, id))
		       ? recent->function
		       : xr_stack_find_function(self, id);
}

static inline struct xr_function_times *xr_stack_times(const struct xr_call_pass *self,
						       const struct xr_function *function)
{
	return XR_SLOT(self->times, struct xr_function_times, function->index);
}

/* Where the pass keeps the thread's stack. */
static inline struct xr_stack **xr_stack_slot(const struct xr_call_pass *self,
					      const struct xr_thread *thread)
{
	return XR_SLOT(self->stacks, struct xr_stack *, thread->index);
}

static inline uint64_t xr_in_window(const struct xr_call_pass *self, uint64_t time_ns)
{
	return CLAMP(time_ns, self->selection.from_ns, self->selection.to_ns);
}

/* Sets the depth of a call that starts inside `parent`, and whether it is selected. */
static inline void xr_stack_select(const struct xr_call_pass *self, struct xr_call *call,
				   const struct xr_call *parent, uint64_t time_ns)
{
	const struct xr_function *function = call->function;
	bool parent_shown = !(parent->flags & XR_CALL_HIDDEN);

	call->depth = parent->depth + parent_shown;
	call->to_parent = parent_shown ? 1 : parent->to_parent + 1;
	if ((parent->flags & XR_CALL_UNDER) || (function->matches & XR_MATCH_UNDER))
		call->flags |= XR_CALL_UNDER;
	if (!(call->flags & XR_CALL_UNDER) || !(function->matches & XR_MATCH_SHOWN) ||
	    call->depth >= self->selection.max_depth || time_ns > self->selection.to_ns)
		call->flags |= XR_CALL_HIDDEN;
}

/* Whether a selected call of the same function is open around this one. Under selection.under, the
 * function's outer calls may all be hidden. */
bool xr_stack_is_selected_recursion(const struct xr_call *call);

/* Makes the thread's stack the current one, on which the other functions work. With NULL, none is.
 */
void xr_stack_use(struct xr_call_pass *self, struct xr_thread *thread);
void xr_stack_free(struct xr_stack *stack);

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
