#include "wording/slow_call.h"

#include "analysis/value_text.h"
#include "trace/sources.h"
#include "util/text.h"
#include "wording/locks.h"

enum {
	LISTED_MARKS = 20, /* JSON has all that were kept */
	LISTED_CALLEES = 5,
};

static const char *const kind_names[XR_TIME_KINDS] = { "unknown", "computing", "blocked",
						       "preempted", "faults" };

char *xr_population_describe(struct xr_population *population)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s call%s", xr_format_count(population->calls).text,
			population->calls == 1 ? "" : "s");
	if (population->durations.count)
		g_string_append_printf(
			text, ", median %s, p99 %s",
			xr_format_ns(xr_histogram_percentile(&population->durations, 50)).text,
			xr_format_ns(xr_histogram_percentile(&population->durations, 99)).text);
	return g_string_free(text, FALSE);
}

char *xr_slow_call_heading(const struct xr_slow_call *slow, struct xr_emphasis emphasis)
{
	const struct xr_line *call = &slow->call;
	const char *state = xr_call_state(call->flags);
	uint64_t median_ns = xr_histogram_percentile(&slow->population->durations, 50);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s%s%s%s", emphasis.on, state ? "at least " : "",
			xr_format_ns(call->total_ns).text, emphasis.off);
	if (state)
		g_string_append_printf(text, " (%s)", state);
	if (median_ns && call->total_ns / 10 >= median_ns)
		g_string_append_printf(text, ", %s x the median",
				       xr_format_count(call->total_ns / median_ns).text);
	else if (median_ns && slow->population->typical_calls)
		g_string_append_printf(text, ", %.1f x the median",
				       (double)call->total_ns / (double)median_ns);
	if (call->flags & XR_CALL_ARGUMENT)
		g_string_append_printf(text, ", arg=%" G_GUINT64_FORMAT, call->argument);
	return g_string_free(text, FALSE);
}

static void append_name(GString *text, const char *before, const struct xr_function *function,
			struct xr_emphasis emphasis)
{
	g_autofree char *name = xr_text_safe(function->short_name);

	g_string_append_printf(text, "%s%s%s%s", before, emphasis.on, name, emphasis.off);
}

static void append_faults(GString *text, uint64_t count)
{
	g_string_append_printf(text, "%s major page fault%s", xr_format_count(count).text,
			       count == 1 ? "" : "s");
}

static char *describe_lock(const struct xr_slow_call *slow, const char *topic)
{
	g_autofree char *text = xr_lock_cause_text(slow->lock);
	g_autofree char *safe = xr_text_safe(text);

	return g_strdup_printf("%s: %s", topic, safe);
}

/* For a call of which it is known whether it computed, was blocked and so on. */
static char *describe_reason(const struct xr_slow_call *slow, struct xr_emphasis emphasis)
{
	const struct xr_function *function = slow->cause.function;
	const struct xr_formatted time = xr_format_ns(slow->cause_split.slow.ns[slow->reason]);
	const uint64_t typical_ns = slow->cause_split.typical.ns[slow->reason];
	GString *text = g_string_new("cause: ");

	if (slow->reason == XR_TIME_FAULTS) {
		append_faults(text, slow->cause_split.slow.major_faults);
		g_string_append_printf(text, " took %s", time.text);
	} else if (!function &&
		   slow->split.ns[XR_TIME_UNKNOWN] > slow->split.ns[XR_TIME_PREEMPTED] &&
		   slow->least.queued_ns > slow->split.ns[XR_TIME_PREEMPTED]) {
		g_string_append_printf(text, "waited for a CPU for at least %s",
				       xr_format_ns(slow->least.queued_ns).text);
	} else {
		g_string_append_printf(text, "%s for %s", kind_names[slow->reason], time.text);
	}
	if (!function)
		g_string_append(text, ", while other threads had the CPU");
	else
		append_name(text, " in ", function, emphasis);
	if (function && slow->cause.calls > 1)
		g_string_append_printf(text, " (%s calls)",
				       xr_format_count(slow->cause.calls).text);
	if (function && xr_is_wait_id(function->id) && slow->cause_caller)
		append_name(text, ", called by ", slow->cause_caller, emphasis);
	else if (slow->reason == XR_TIME_BLOCKED && !(function && xr_is_wait_id(function->id)))
		g_string_append(text, ", and not mainly in one recorded library call");
	if (typical_ns)
		g_string_append_printf(text, "; typically %s", xr_format_ns(typical_ns).text);
	return g_string_free(text, FALSE);
}

static char *describe_callee(const struct xr_slow_call *slow, struct xr_emphasis emphasis)
{
	const struct xr_line *cause = &slow->cause;
	bool waited = cause->function == &xr_suspended;

	if (cause->depth == 0)
		return g_strdup(cause->self_ns > cause->total_ns / 2
					? "cause: its own code, callees that are not traced, or "
					  "time off the CPU"
					: "cause: no one callee holds most of the excess");

	GString *text = g_string_new(NULL);

	append_name(text, "cause: ", waited ? slow->cause_caller : cause->function, emphasis);
	g_string_append_printf(text, " %s %s", waited ? "was suspended for" : "took",
			       xr_format_ns(cause->total_ns).text);
	if (cause->calls > 1)
		g_string_append_printf(text, " in %s %s", xr_format_count(cause->calls).text,
				       waited ? "switches" : "calls");
	if (cause->typical_ns)
		g_string_append_printf(text, "; typically %s",
				       xr_format_ns(cause->typical_ns).text);
	else if (slow->population->typical_calls)
		g_string_append(text, "; a typical call does not go there");
	return g_string_free(text, FALSE);
}

/* Whether the samples leave no room for another reason. */
static bool was_seen_computing(const struct xr_slow_call *slow)
{
	return slow->cause.function && slow->least.excludes_faults &&
	       slow->least.cpu_ns > slow->call.total_ns / 4 * 3;
}

/* Whether the blamed function may not have been running. */
static bool is_in_doubt(const struct xr_slow_call *slow)
{
	const struct xr_function *function = slow->cause.function;

	return slow->reason == XR_TIME_UNKNOWN && !slow->lock_is_cause && function &&
	       function != &xr_suspended && !xr_is_wait_id(function->id) &&
	       !was_seen_computing(slow);
}

static char *describe_doubt(const struct xr_slow_call *slow)
{
	return g_strconcat(
		"unknown: whether the thread ran all that time; ",
		slow->thread->process->schedule
			? "the trace lacks the scheduler's records of it"
			: "to find out, record with --waits where perf events are allowed",
		NULL);
}

/* Preemption is known exactly, so the rest of the time without a CPU came after wake-ups. */
static uint64_t least_woken_ns(const struct xr_slow_call *slow)
{
	uint64_t other_ns = slow->split.ns[XR_TIME_PREEMPTED] + slow->split.ns[XR_TIME_UNKNOWN];

	return slow->least.queued_ns - MIN(slow->least.queued_ns, other_ns);
}

static char *describe_split(const struct xr_slow_call *slow)
{
	const uint64_t *ns = slow->split.ns;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "time: computing %s, blocked %s, preempted %s",
			xr_format_ns(ns[XR_TIME_COMPUTING]).text,
			xr_format_ns(ns[XR_TIME_BLOCKED]).text,
			xr_format_ns(ns[XR_TIME_PREEMPTED]).text);
	if (ns[XR_TIME_UNKNOWN])
		g_string_append_printf(text, ", unknown %s",
				       xr_format_ns(ns[XR_TIME_UNKNOWN]).text);
	if (slow->split.major_faults) {
		g_string_append_printf(text, "; %s of it in ",
				       xr_format_ns(ns[XR_TIME_FAULTS]).text);
		append_faults(text, slow->split.major_faults);
	}
	if (least_woken_ns(slow) > slow->call.total_ns / 10)
		g_string_append_printf(
			text,
			"; at least %s of the blocked time was spent woken, waiting for a CPU",
			xr_format_ns(least_woken_ns(slow)).text);
	return g_string_free(text, FALSE);
}

static char *describe_samples(const struct xr_slow_call *slow)
{
	return g_strdup_printf("time: computing at least %s, waiting for a CPU at least %s",
			       xr_format_ns(slow->least.cpu_ns).text,
			       xr_format_ns(slow->least.queued_ns).text);
}

static char *describe_tail_call(const struct xr_slow_call *slow)
{
	g_autofree char *name = xr_text_safe(slow->tail_caller->short_name);

	return g_strdup_printf(
		"%s with nothing traced began at a tail call in %s, and is shown as its caller's",
		xr_format_ns(slow->after_tail_ns).text, name);
}

static void add_values(GPtrArray *sentences, const struct xr_slow_call *slow)
{
	g_autofree char *values = xr_values_describe(slow->call.values);

	if (*values)
		g_ptr_array_add(sentences, g_strconcat("values: ", values, NULL));
}

/* A library call has no source, but its caller does. */
static void add_source(GPtrArray *sentences, const struct xr_slow_call *slow)
{
	const struct xr_function *function = slow->cause.function;

	if (function && (function == &xr_suspended || xr_is_wait_id(function->id)))
		function = slow->cause_caller;

	g_autofree char *source = function ? xr_function_source(function) : NULL;

	if (!source || function == slow->call.function)
		return;

	g_autofree char *text =
		g_strdup_printf("source: %s is at %s", function->short_name, source);

	g_ptr_array_add(sentences, xr_text_safe(text));
}

static void add_callees(GPtrArray *sentences, const struct xr_slow_call *slow)
{
	for (unsigned i = 0; i < MIN(slow->callees->len, LISTED_CALLEES); i++) {
		const struct xr_line *line = &g_array_index(slow->callees, struct xr_line, i);
		g_autofree char *values = xr_values_describe(line->values);
		GString *text = g_string_new(NULL);

		if (line->calls > 1)
			g_string_printf(text, "the longest of %s calls of ",
					xr_format_count(line->calls).text);
		append_name(text, line->calls > 1 ? "" : "its call of ", line->function,
			    XR_NO_EMPHASIS);
		g_string_append_printf(text, " took %s: %s", xr_format_ns(line->total_ns).text,
				       values);
		g_ptr_array_add(sentences, g_string_free(text, FALSE));
	}
}

static void add_marks(GPtrArray *sentences, const struct xr_slow_call *slow)
{
	unsigned listed = MIN(slow->marks->len, LISTED_MARKS);
	uint64_t more = slow->marks->len - listed + slow->omitted_marks;

	for (unsigned i = 0; i < listed; i++) {
		const struct xr_mark *mark = slow->marks->pdata[i];
		g_autofree char *text = xr_mark_describe(mark);
		g_autofree char *name = xr_text_safe(mark->function->short_name);

		g_ptr_array_add(
			sentences,
			g_strdup_printf("after %s, in %s, %s",
					xr_format_ns(mark->time_ns - slow->call.start_ns).text,
					name, text));
	}
	if (more)
		g_ptr_array_add(sentences, g_strdup_printf("and %s more: 'xrayctl tree' shows them",
							   xr_format_count(more).text));
}

GPtrArray *xr_slow_call_sentences(const struct xr_slow_call *slow, struct xr_emphasis emphasis)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	const uint64_t *ns = slow->split.ns, total_ns = slow->call.total_ns;

	add_values(sentences, slow);
	if (slow->lock_is_cause)
		g_ptr_array_add(sentences, describe_lock(slow, "cause"));
	else if (slow->reason != XR_TIME_UNKNOWN)
		g_ptr_array_add(sentences, describe_reason(slow, emphasis));
	else if (slow->cause.function)
		g_ptr_array_add(sentences, describe_callee(slow, emphasis));
	add_source(sentences, slow);
	if (is_in_doubt(slow))
		g_ptr_array_add(sentences, describe_doubt(slow));
	if (ns[XR_TIME_COMPUTING] || ns[XR_TIME_BLOCKED] || ns[XR_TIME_PREEMPTED])
		g_ptr_array_add(sentences, describe_split(slow));
	else if (slow->least.cpu_ns + slow->least.queued_ns > total_ns / 10)
		g_ptr_array_add(sentences, describe_samples(slow));
	if (slow->lock && !slow->lock_is_cause && slow->lock->wait_ns > total_ns / 4)
		g_ptr_array_add(sentences, describe_lock(slow, "also"));
	if (slow->after_tail_ns > total_ns / 4)
		g_ptr_array_add(sentences, describe_tail_call(slow));
	add_callees(sentences, slow);
	add_marks(sentences, slow);
	return sentences;
}

const char *xr_slow_call_reason(const struct xr_slow_call *slow)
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
