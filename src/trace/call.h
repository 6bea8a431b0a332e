/* call.h: one rebuilt call, and the visitor that gets it. calls.h explains how calls are rebuilt.
 */
#ifndef XR_TRACE_CALL_H
#define XR_TRACE_CALL_H

#include "trace/trace.h"
#include "trace/values.h"

enum xr_call_flag {
	/* Known at `enter`. */
	XR_CALL_REOPENED = 1 << 0,  /* it began before start_ns: before the trace, or the window */
	XR_CALL_RECURSIVE = 1 << 1, /* a selected call of the same function is open around it */
	XR_CALL_ARGUMENT = 1 << 2,

	/* Known at `exit`. */
	XR_CALL_TAIL = 1 << 3,	    /* it ended with a tail call */
	XR_CALL_CLIPPED = 1 << 4,   /* it went on past the window */
	XR_CALL_UNWOUND = 1 << 5,   /* an exception, longjmp or context switch left it */
	XR_CALL_GAP = 1 << 6,	    /* its exit may be among lost events */
	XR_CALL_UNPATCHED = 1 << 7, /* its function was switched off */
	XR_CALL_OPEN = 1 << 8,	    /* it was open at the thread's last event */

	XR_CALL_ABANDONED = 1 << 9,  /* it was suspended, and never resumed. Known at `enter` */
	XR_CALL_UNCERTAIN = 1 << 10, /* it was unwound or suspended, but perhaps before end_ns */

	/* For the slices of a call. The first two are known at `enter`. */
	XR_CALL_RESUMED = 1 << 11, /* an earlier slice was suspended. It implies XR_CALL_REOPENED */
	XR_CALL_YIELDED = 1 << 12, /* and was the innermost selected call then */
	XR_CALL_SUSPENDED = 1 << 13, /* this slice ended because the thread left its stack */
	XR_CALL_COMPLETED = 1 << 14, /* it is the last slice of a call seen from entry to exit */

	XR_CALL_CLOCK_JUMP = 1 << 15, /* the clock may have jumped while it ran */
	XR_CALL_VALUES = 1 << 16,     /* it has captured values. Known at `exit` */

	/* It was not seen to return. */
	XR_CALL_UNFINISHED = XR_CALL_UNWOUND | XR_CALL_GAP | XR_CALL_UNPATCHED | XR_CALL_OPEN |
			     XR_CALL_ABANDONED,
	/* Its duration is not the whole call's, and belongs in no percentile. */
	XR_CALL_PARTIAL = XR_CALL_UNFINISHED | XR_CALL_REOPENED | XR_CALL_CLIPPED |
			  XR_CALL_UNCERTAIN | XR_CALL_RESUMED | XR_CALL_SUSPENDED |
			  XR_CALL_CLOCK_JUMP,
};

/* Valid during a callback only: the stack moves as it grows. */
struct xr_call {
	struct xr_function *function;
	uint64_t start_ns;
	uint64_t end_ns;    /* this and the next two are set by `exit` */
	uint64_t self_ns;   /* outside every callee, selected or not */
	uint64_t hidden_ns; /* in unselected callees, but not in selected calls below them: with
			     * self_ns, it makes a tree of the selected calls add up */
	uint64_t argument;  /* the first, with XR_CALL_ARGUMENT */
	uint64_t second_argument; /* with it too, for a lock function: see common/waits.h */
	uint64_t user;		  /* yours: set it in `enter`, find it in `exit` and from callees */
	uint32_t id;		  /* the function's, in this process */
	uint32_t flags;
	uint32_t depth; /* how many selected calls are open around it */
	uint32_t to_parent;
	uint32_t function_index;  /* a copy: with many functions, reading theirs misses the cache */
	struct xr_values *values; /* only with XR_CALL_VALUES: use xr_call_values() */

	/* Only with XR_CALL_RESUMED or XR_CALL_SUSPENDED. */
	uint64_t serial;       /* shared by the slices of one call, and the same in every pass */
	uint64_t entered_ns;   /* the start of its first slice */
	uint64_t suspended_ns; /* how long it was suspended before this slice */
};

/* The selected call around this one, or NULL. */
static inline struct xr_call *xr_call_parent(const struct xr_call *call)
{
	return call->depth ? (struct xr_call *)call - call->to_parent : NULL;
}

/* At `exit`: the call's arguments and result, or NULL. Take a reference to keep them. */
static inline struct xr_values *xr_call_values(const struct xr_call *call)
{
	return call->flags & XR_CALL_VALUES ? call->values : NULL;
}

static inline uint64_t xr_call_duration_ns(const struct xr_call *call)
{
	return call->end_ns - call->start_ns;
}

/* At `exit`: whether the call, with any earlier slices, was seen from its entry to its return. */
static inline bool xr_call_is_timed(const struct xr_call *call)
{
	return !(call->flags & XR_CALL_PARTIAL) || call->flags & XR_CALL_COMPLETED;
}

/* When its first slice began. */
static inline uint64_t xr_call_entered_ns(const struct xr_call *call)
{
	return call->flags & XR_CALL_RESUMED ? call->entered_ns : call->start_ns;
}

/* Something that happened on a thread and is no call. */
struct xr_marker {
	const struct xr_event *event; /* XR_EV_CUSTOM to XR_EV_GAP, or XR_EV_CLOCK_JUMP */
	uint64_t time_ns;
	uint64_t previous_ns; /* of the thread's event before: a gap lies between the two */
	struct xr_call *call; /* the innermost selected call that is open, or NULL */
};

/* Lets a visitor that only adds calls up run on all cores. Each helper thread visits some stretches
 * of the trace, in no order, with data of its own. The visitor must not have a `marker` or an
 * `after_tail`, use a call's values, or change the trace.
 *
 * A call that spans stretches gets `enter` in each one in which its thread has events, `carry` at
 * the end of each but the last, and `exit` in the last. Only the sums of its self_ns and of its
 * hidden_ns over those callbacks, modulo 2^64, are right. */
struct xr_call_sharing {
	/* Returns empty data for one of so many helpers. */
	void *(*fork)(void *data, unsigned helpers);
	void (*carry)(void *data, struct xr_thread *thread, struct xr_call *call); /* optional */

	/* Adds a helper's data to the visitor's, and frees it. */
	void (*join)(void *data, void *forked, const struct xr_trace *trace);

	/* Optional. False once the data depends on the order of the calls. */
	bool (*is_exact)(const void *data);

	/* Empties the data, for the pass to be repeated without helpers. */
	void (*reset)(void *data);
};

struct xr_period {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* A call that was seen from its entry to its return. */
struct xr_duration {
	uint32_t function_index;
	uint32_t duration_ns;
};

/* Each is optional. */
struct xr_call_visitor {
	void (*enter)(void *data, struct xr_thread *thread, struct xr_call *call);
	void (*exit)(void *data, struct xr_thread *thread, struct xr_call *call);

	/* A call whose entry was not seen returned. It gets no `enter` or `exit`, and no time in a
	 * profile. With an empty stack, start_ns is when the thread's unbroken record began,
	 * unless its sleds were being switched. Otherwise it is end_ns. */
	void (*stray_exit)(void *data, struct xr_thread *thread, const struct xr_call *call);

	/* Those in the window. With a visitor for them, a call that holds one is kept, however
	 * short. Events and annotations outside the calls of selection.under are left out. */
	void (*marker)(void *data, struct xr_thread *thread, const struct xr_marker *marker);

	/* Once a thread that has events, after its open calls have had their `exit` with
	 * XR_CALL_OPEN. Its process's counts, but for calls, and times are final by then. */
	void (*thread_end)(void *data, struct xr_thread *thread);

	/* Nothing was traced for a long while after `function` ended with a tail call. */
	void (*after_tail)(void *data, struct xr_thread *thread, const struct xr_function *function,
			   uint64_t duration_ns);

	/* For a visitor without `enter` that needs only the durations. The pass may give it most
	 * calls here, many at a time, in place of their `exit`. The other calls' self_ns then means
	 * nothing. */
	void (*durations)(void *data, struct xr_thread *thread, const struct xr_duration *calls,
			  size_t count);

	/* Set what this points to, to end the pass soon. Open calls then get no `exit`. */
	const bool *stop;

	/* The rest speed up a pass over logs that have an index. `last_chunks` goes with no other,
	 * and `sharing` goes with `wants` only if `wants_callees` is set. */
	const struct xr_call_sharing *sharing;

	/* The pass may leave out a call of any other function, unless the call is in one of the
	 * periods, or holds a wanted call. So too for markers and `after_tail` outside the wanted
	 * calls. Outside the periods, self_ns and hidden_ns mean nothing, and threads may get their
	 * `enter` in another order. */
	bool (*wants)(void *data, const struct xr_function *function);
	const GArray *wanted_periods; /* struct xr_period; may be NULL */
	bool wants_callees; /* inside a wanted call, nothing is left out, and all times are right */

	/* The pass may leave out calls and markers before each thread's last so many chunks. It
	 * then tells `skipped`, which is optional, up to when it has. */
	size_t last_chunks;
	void (*skipped)(void *data, struct xr_thread *thread, uint64_t time_ns);
};

#endif
