/* helper_task.h: some chunks in a row, whose calls one helper thread visits, starting from copies
 * of the stacks. The helper reads the trace and changes nothing in it. Private to this folder. */
#ifndef XR_TRACE_HELPER_TASK_H
#define XR_TRACE_HELPER_TASK_H

#include "trace/stack.h"

/* A selected thread that has events in the task. */
struct xr_task_thread {
	struct xr_thread *thread;
	struct xr_stack *stack; /* at the task's start; the helper takes it */
	uint64_t end_hash;	/* xr_stack_hash() at its end, according to the summaries */
	uint64_t events;	/* according to them too */
};

struct xr_helper_task {
	struct xr_log *log;
	struct xr_extent extent;
	GArray *threads; /* struct xr_task_thread, in the order of their first events */
	uint64_t events; /* of all threads, selected or not */
	uint64_t first_tsc;
	uint64_t last_tsc;
};

/* Visits the task's calls with the helper's own pass, and then carries over those that are open.
 * Returns false if the chunks are not as their summaries say, as after damage. */
bool xr_helper_task_run(const struct xr_helper_task *task, struct xr_call_pass *helper);

/* How many of the program's events this one is, or stands for. */
static inline uint64_t xr_event_count(const struct xr_event *event)
{
	if (event->kind == XR_EV_RUN || event->kind == XR_EV_SKIP)
		return event->count;
	return !xr_event_is_bookkeeping(event);
}

#endif
