/* resolution.h: how finely a trace's clock tells the time. A counter can tick slowly, as many do on
 * AArch64, or advance by many ticks at once. The collector measures its step. */
#ifndef XR_TRACE_RESOLUTION_H
#define XR_TRACE_RESOLUTION_H

#include "trace/trace.h"

enum {
	XR_COARSE_STEPS = 4, /* the clock is too coarse for a call of fewer steps than this */
};

/* The step of the process's clock, or 0 if its trace does not say. */
double xr_process_step_ns(const struct xr_process *process);

/* The largest step among the selected processes. */
double xr_trace_step_ns(const struct xr_trace *trace);

/* The duration below which the clock of a selected process is too coarse. It is 0 if no clock is
 * coarse, or if times are in ticks. */
uint64_t xr_trace_coarse_below_ns(const struct xr_trace *trace);

/* Whether the clock of the function's trace is too coarse for a call of this duration. */
bool xr_function_is_coarse(const struct xr_function *function, uint64_t duration_ns);

/* Private to this folder. Call it for each new process. */
void xr_resolution_add_process(const struct xr_process *process);

#endif
