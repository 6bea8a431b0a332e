/* resolution.h: how finely a trace's clock tells the time. A counter can tick slowly, as many do on
 * AArch64, or advance by many ticks at once. The collector measures its step. */
#ifndef XR_TRACE_RESOLUTION_H
#define XR_TRACE_RESOLUTION_H

#include "trace/function_table.h"

enum {
	XR_COARSE_STEPS = 4, /* the clock is too coarse for a call of fewer steps than this */
};

/* The largest step among the selected processes of the table's trace, or 0 if none is known. */
double xr_resolution_step_ns(const struct xr_function_table *table);

/* The duration below which one of their clocks is too coarse. It is 0 if no clock is coarse, or if
 * times are in ticks. */
uint64_t xr_resolution_coarse_below_ns(const struct xr_function_table *table);

/* Whether the clock of the function's trace is too coarse for a call of this duration. */
bool xr_function_is_coarse(const struct xr_function *function, uint64_t duration_ns);

/* Private to this folder. Call it for each selected process. */
void xr_resolution_add(struct xr_function_table *table, uint64_t step_ticks,
		       uint64_t ticks_per_second, bool in_ticks);

#endif
