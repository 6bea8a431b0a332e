/* reasons.h: the JSON for how a slow call spent its time: computing, blocked,
 * preempted or in major page faults. */
#ifndef XR_XRAYCTL_UI_REASONS_H
#define XR_XRAYCTL_UI_REASONS_H

#include "analysis/slowest.h"
#include "xrayctl/ui/json.h"

/* Adds "cause" and "reason", and the split if the process has scheduler records. */
void xr_reason_add_json(const struct xr_slow_call *slow, json_object *object);

/* Adds "cpu_ns", "blocked_ns", "preempted_ns", "unknown_ns", "major_faults" and "fault_ns". */
void xr_split_add_json(const struct xr_time_split *split, json_object *object);

#endif
