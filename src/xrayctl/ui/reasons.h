/* reasons.h: the words and the JSON for how a slow call spent its time: computing, blocked,
 * preempted or in major page faults. */
#ifndef XR_XRAYCTL_UI_REASONS_H
#define XR_XRAYCTL_UI_REASONS_H

#include "analysis/slowest.h"
#include "xrayctl/ui/json.h"

/* Prints the line that splits the call's time, if any of it is known. */
void xr_reason_print_split(const struct xr_slow_call *slow);

/* Prints the cause of a call whose reason is known. */
void xr_reason_print_cause(const struct xr_slow_call *slow);

/* Prints how to find out, if the blamed function may not have been running. */
void xr_reason_print_doubt(const struct xr_slow_call *slow);

/* Adds "cause" and "reason", and the split if the process has scheduler records. */
void xr_reason_add_json(const struct xr_slow_call *slow, json_object *object);

/* Adds "cpu_ns", "blocked_ns", "preempted_ns", "unknown_ns", "major_faults" and "fault_ns". */
void xr_split_add_json(const struct xr_time_split *split, json_object *object);

#endif
