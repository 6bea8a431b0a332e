/* task.h: runs slow work, such as a pass over the trace, on a second thread. Meanwhile the main
 * thread draws the progress and watches the keyboard, and touches nothing else. */
#ifndef XR_XRAYCTL_BROWSE_TASK_H
#define XR_XRAYCTL_BROWSE_TASK_H

#include "trace/trace.h"

struct xr_task {
	const char *activity; /* such as "Reading the trace" */
	bool (*work)(void *data, struct xr_trace *trace, GError **error);
	void *data;
};

/* Returns when the work has ended. If the user interrupted it, the result is false and `error` is
 * not set. */
bool xr_task_run(struct xr_task task, struct xr_trace *trace, GError **error);

#endif
