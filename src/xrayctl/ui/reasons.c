#include "xrayctl/ui/reasons.h"

#include "util/text.h"
#include "xrayctl/ui/cli.h"

#include <stdio.h>

static const char *const kind_names[XR_TIME_KINDS] = { "unknown", "computing", "blocked",
						       "preempted", "faults" };

static void print_faults(uint64_t count)
{
	printf("%s major page fault%s", xr_format_count(count).text, count == 1 ? "" : "s");
}

/* Preemption is known exactly, so the rest of the time without a CPU came after wake-ups. */
static uint64_t least_woken_ns(const struct xr_slow_call *slow)
{
	uint64_t other_ns = slow->split.ns[XR_TIME_PREEMPTED] + slow->split.ns[XR_TIME_UNKNOWN];

	return slow->least.queued_ns - MIN(slow->least.queued_ns, other_ns);
}

void xr_reason_print_split(const struct xr_slow_call *slow)
{
	const struct xr_time_split *split = &slow->split;
	const uint64_t *ns = split->ns;

	if (!ns[XR_TIME_COMPUTING] && !ns[XR_TIME_BLOCKED] && !ns[XR_TIME_PREEMPTED]) {
		if (slow->least.cpu_ns + slow->least.queued_ns > slow->call.total_ns / 10)
			printf("    time: computing at least %s, waiting for a CPU at least %s\n",
			       xr_format_ns(slow->least.cpu_ns).text,
			       xr_format_ns(slow->least.queued_ns).text);
		return;
	}
	printf("    time: computing %s, blocked %s, preempted %s",
	       xr_format_ns(ns[XR_TIME_COMPUTING]).text, xr_format_ns(ns[XR_TIME_BLOCKED]).text,
	       xr_format_ns(ns[XR_TIME_PREEMPTED]).text);
	if (ns[XR_TIME_UNKNOWN])
		printf(", unknown %s", xr_format_ns(ns[XR_TIME_UNKNOWN]).text);
	if (split->major_faults) {
		printf("; %s of it in ", xr_format_ns(ns[XR_TIME_FAULTS]).text);
		print_faults(split->major_faults);
	}
	if (least_woken_ns(slow) > slow->call.total_ns / 10)
		printf("; at least %s of the blocked time was spent woken, waiting for a CPU",
		       xr_format_ns(least_woken_ns(slow)).text);
	putchar('\n');
}

static void print_name(const char *before, const struct xr_function *function)
{
	g_autofree char *name = xr_text_safe(function->short_name);

	printf("%s%s%s%s", before, xr_cli_style(XR_STYLE_RED), name, xr_cli_style(XR_STYLE_PLAIN));
}

void xr_reason_print_cause(const struct xr_slow_call *slow)
{
	const struct xr_function *function = slow->cause.function;
	const struct xr_formatted time = xr_format_ns(slow->cause_split.slow.ns[slow->reason]);
	const uint64_t typical_ns = slow->cause_split.typical.ns[slow->reason];

	fputs("    cause: ", stdout);
	if (slow->reason == XR_TIME_FAULTS) {
		print_faults(slow->cause_split.slow.major_faults);
		printf(" took %s", time.text);
	} else if (!function &&
		   slow->split.ns[XR_TIME_UNKNOWN] > slow->split.ns[XR_TIME_PREEMPTED] &&
		   slow->least.queued_ns > slow->split.ns[XR_TIME_PREEMPTED]) {
		printf("waited for a CPU for at least %s",
		       xr_format_ns(slow->least.queued_ns).text);
	} else {
		printf("%s for %s", kind_names[slow->reason], time.text);
	}
	if (!function)
		fputs(", while other threads had the CPU", stdout);
	else
		print_name(" in ", function);
	if (function && slow->cause.calls > 1)
		printf(" (%s calls)", xr_format_count(slow->cause.calls).text);
	if (function && xr_is_wait_id(function->id) && slow->cause_caller)
		print_name(", called by ", slow->cause_caller);
	else if (slow->reason == XR_TIME_BLOCKED && !(function && xr_is_wait_id(function->id)))
		fputs(", and not mainly in one recorded library call", stdout);
	if (typical_ns)
		printf("; typically %s", xr_format_ns(typical_ns).text);
	putchar('\n');
}

/* Whether the samples leave no room for another reason. */
static bool was_seen_computing(const struct xr_slow_call *slow)
{
	return slow->cause.function && slow->least.excludes_faults &&
	       slow->least.cpu_ns > slow->call.total_ns / 4 * 3;
}

static bool is_in_doubt(const struct xr_slow_call *slow)
{
	const struct xr_function *function = slow->cause.function;

	return slow->reason == XR_TIME_UNKNOWN && !slow->lock_is_cause && function &&
	       function != &xr_suspended && !xr_is_wait_id(function->id) &&
	       !was_seen_computing(slow);
}

void xr_reason_print_doubt(const struct xr_slow_call *slow)
{
	if (is_in_doubt(slow))
		printf("    unknown: whether the thread ran all that time; %s\n",
		       slow->thread->process->schedule
			       ? "the trace lacks the scheduler's records of it"
			       : "to find out, record with --waits where perf events are allowed");
}

void xr_split_add_json(const struct xr_time_split *split, json_object *object)
{
	xr_json_number(object, "cpu_ns", split->ns[XR_TIME_COMPUTING]);
	xr_json_number(object, "blocked_ns", split->ns[XR_TIME_BLOCKED]);
	xr_json_number(object, "preempted_ns", split->ns[XR_TIME_PREEMPTED]);
	xr_json_number(object, "unknown_ns", split->ns[XR_TIME_UNKNOWN]);
	xr_json_number(object, "major_faults", split->major_faults);
	xr_json_number(object, "fault_ns", split->ns[XR_TIME_FAULTS]);
}

static const char *reason_name(const struct xr_slow_call *slow)
{
	if (slow->lock_is_cause)
		return "lock";
	if (slow->reason != XR_TIME_UNKNOWN || is_in_doubt(slow))
		return kind_names[slow->reason];
	if (was_seen_computing(slow))
		return kind_names[XR_TIME_COMPUTING];
	if (!slow->cause.function)
		return NULL;
	return slow->cause.function == &xr_suspended ? "suspended" : "library_call";
}

void xr_reason_add_json(const struct xr_slow_call *slow, json_object *object)
{
	const struct xr_function *function = slow->cause.function;

	if (slow->reason == XR_TIME_PREEMPTED)
		xr_json_string(object, "cause", "(preempted)");
	else
		xr_json_string(object, "cause", function ? function->name : NULL);
	xr_json_string(object, "reason", reason_name(slow));
	if (slow->least.cpu_ns || slow->least.queued_ns) {
		xr_json_number(object, "least_cpu_ns", slow->least.cpu_ns);
		xr_json_number(object, "least_queued_ns", slow->least.queued_ns);
	}
	if (slow->thread->process->schedule)
		xr_split_add_json(&slow->split, object);
}
