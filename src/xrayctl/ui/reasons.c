#include "xrayctl/ui/reasons.h"

#include "wording/slow_call.h"

void xr_split_add_json(const struct xr_time_split *split, json_object *object)
{
	xr_json_number(object, "cpu_ns", split->ns[XR_TIME_COMPUTING]);
	xr_json_number(object, "blocked_ns", split->ns[XR_TIME_BLOCKED]);
	xr_json_number(object, "preempted_ns", split->ns[XR_TIME_PREEMPTED]);
	xr_json_number(object, "unknown_ns", split->ns[XR_TIME_UNKNOWN]);
	xr_json_number(object, "major_faults", split->major_faults);
	xr_json_number(object, "fault_ns", split->ns[XR_TIME_FAULTS]);
}

void xr_reason_add_json(const struct xr_slow_call *slow, json_object *object)
{
	const struct xr_function *function = slow->cause.function;

	if (slow->reason == XR_TIME_PREEMPTED)
		xr_json_string(object, "cause", "(preempted)");
	else
		xr_json_string(object, "cause", function ? function->name : NULL);
	xr_json_string(object, "reason", xr_slow_call_reason(slow));
	if (slow->least.cpu_ns || slow->least.queued_ns) {
		xr_json_number(object, "least_cpu_ns", slow->least.cpu_ns);
		xr_json_number(object, "least_queued_ns", slow->least.queued_ns);
	}
	if (slow->thread->process->schedule)
		xr_split_add_json(&slow->split, object);
}
