#include "xrayctl/ui/caveats.h"

#include "trace/resolution.h"
#include "trace/schedule.h"
#include "util/text.h"
#include "wording/remarks.h"
#include "xrayctl/ui/cli.h"
#include "xrayctl/ui/process_notes.h"

#include <math.h>
#include <stdio.h>

enum {
	LISTED = 5, /* notes of one kind in the text output; JSON has them all */
	/* Time after a function's tail calls gets a note if it meets both limits. */
	LEAST_TAIL_NS = 1000000,
	TAIL_ONE_IN = 10, /* of the longest process's time */
};

static const char *const action_names[] = { "on", "off", "muted" };

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

G_GNUC_PRINTF(2, 3)
static void add(GPtrArray *lines, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(lines, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static void add_count(GPtrArray *lines, uint64_t count, const char *noun, const char *rest)
{
	if (count)
		add(lines, "%s %s%s %s", xr_format_count(count).text, noun, plural(count), rest);
}

static void list_state(GArray *notes, const struct xr_process *process)
{
	if (process->missing_parts)
		xr_process_notes_add(
			notes, process, XR_NO_MOMENT,
			"%s earlier part%s of the trace %s missing: deleted, or not named",
			xr_format_count(process->missing_parts).text,
			plural(process->missing_parts), process->missing_parts == 1 ? "is" : "are");
	if (process->state == XR_PART_OPEN)
		xr_process_notes_add(
			notes, process, XR_NO_MOMENT,
			"the trace is still being written, or its collector was killed");
	else if (process->state == XR_PART_CLOSED)
		xr_process_notes_add(notes, process, XR_NO_MOMENT,
				     "the process ran on after this part of its trace");
	if (!process->ticks_per_second && !process->trace->options.in_ticks)
		xr_process_notes_add(notes, process, XR_NO_MOMENT,
				     "the log gives no clock rate, so a tick is shown as 1 ns");
}

static void list_warnings(GArray *notes, const struct xr_process *process)
{
	for (unsigned i = 0; i < process->warnings->len; i++)
		xr_process_notes_add(notes, process, XR_NO_MOMENT, "%s",
				     (char *)process->warnings->pdata[i]);
}

static void list_patches(GArray *notes, const struct xr_process *process)
{
	for (unsigned i = 0; i < process->patches->len; i++) {
		const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, i);

		xr_process_notes_add(notes, process, xr_process_ns(process, patch->tsc),
				     "%s function%s %s%s", xr_format_count(patch->functions).text,
				     plural(patch->functions),
				     patch->action == XR_PATCH_MUTED ? "" : "switched ",
				     action_names[patch->action]);
	}
}

static void list_triggers(GArray *notes, const struct xr_process *process)
{
	for (unsigned i = 0; i < process->triggers->len; i++) {
		const struct xr_trigger *trigger =
			&g_array_index(process->triggers, struct xr_trigger, i);

		if (!trigger->function)
			xr_process_notes_add(notes, process, trigger->start_ns,
					     "thread %u asked for a snapshot", trigger->tid);
		else if (process->trace->options.in_ticks)
			xr_process_notes_add(notes, process, trigger->start_ns,
					     "trigger: %s on thread %u", trigger->function->label,
					     trigger->tid);
		else
			xr_process_notes_add(notes, process, trigger->start_ns,
					     "trigger: %s took %s on thread %u",
					     trigger->function->label,
					     xr_format_ns(trigger->end_ns - trigger->start_ns).text,
					     trigger->tid);
	}
}

/* Appends the notes of every selected process. With `merges`, a note that several share is one
 * line. */
static void list_all(GPtrArray *lines, const struct xr_trace *trace,
		     void (*list)(GArray *, const struct xr_process *), bool merges)
{
	g_autoptr(GArray) notes = xr_process_notes_new();

	for (unsigned i = 0; i < trace->processes->len; i++)
		if (((struct xr_process *)trace->processes->pdata[i])->selected)
			list(notes, trace->processes->pdata[i]);
	if (merges)
		xr_process_notes_merge(notes);
	xr_process_notes_format(notes, lines);
}

/* Merges the notes, and replaces those past the first LISTED with their count. */
static void list_some(GPtrArray *lines, const struct xr_trace *trace,
		      void (*list)(GArray *, const struct xr_process *), const char *what)
{
	unsigned limit = lines->len + LISTED;

	list_all(lines, trace, list, true);
	if (lines->len > limit + 1) {
		unsigned more = lines->len - limit;

		g_ptr_array_set_size(lines, (int)limit);
		add(lines, "and %u more %s: see 'xrayctl info --json'", more, what);
	}
}

static void list_muted(GPtrArray *lines, const struct xr_trace *trace)
{
	g_autoptr(GString) names = g_string_new(NULL);
	uint64_t count = 0;

	for (unsigned i = 0; i < trace->functions->len; i++) {
		const struct xr_function *function = trace->functions->pdata[i];

		if (function->muted && ++count <= LISTED + 1)
			g_string_append_printf(names, "%s%s", count > 1 ? ", " : "",
					       count > LISTED ? "..." : function->short_name);
	}
	if (count)
		add(lines, "the budget muted %s function%s, so these counts are partial: %s",
		    xr_format_count(count).text, plural(count), names->str);
}

static void list_uncertainty(GPtrArray *lines, const struct xr_trace *trace)
{
	if (trace->counts.uncertain_ns && !trace->options.in_ticks)
		add(lines,
		    "%s of self time is uncertain: calls were unwound or stacks were switched at "
		    "some moment in it, so it may belong to the code that ran next",
		    xr_format_ns(trace->counts.uncertain_ns).text);
	add_count(
		lines, trace->counts.unrecorded_switches, "time",
		"a thread changed stack with no record. If a fiber then ran without a traced call, "
		"its time went to another; give the function that switches a sled");
	add_count(lines, trace->counts.guessed_stacks, "call",
		  "guessed to begin another fiber: a callee behind a frame of over 6K looks the "
		  "same");
}

/* Filters leave out the callees of tail calls too, so a filtered trace gets no such note. */
static void list_tail_calls(GPtrArray *lines, const struct xr_trace *trace)
{
	uint64_t least_ns = LEAST_TAIL_NS;
	unsigned listed = 0;

	if (trace->counts.filtered_events || trace->options.in_ticks)
		return;
	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		least_ns = MAX(least_ns, (process->last_ns - process->first_ns) / TAIL_ONE_IN);
	}
	for (unsigned i = 0; i < trace->functions->len && listed < LISTED; i++) {
		const struct xr_function *function = trace->functions->pdata[i];

		if (function->after_tail_ns < least_ns)
			continue;
		listed++;
		add(lines,
		    "%s with nothing traced began at tail calls in %s, and counts as its callers' "
		    "time; build with -fno-optimize-sibling-calls to see how much is its own",
		    xr_format_ns(function->after_tail_ns).text, function->short_name);
	}
}

static void list_folding(GPtrArray *lines, const struct xr_trace *trace)
{
	uint64_t most = trace->folded.error_ns;
	bool in_ticks = trace->options.in_ticks;

	if (trace->folded.max_stacks)
		add(lines,
		    "too many distinct stacks for --max-stacks %" G_GUINT64_FORMAT
		    ", so the smallest are added up as (folded stacks). The total is right, but up "
		    "to %s%s of any one stack may be there. Raise the limit, or narrow the "
		    "selection",
		    trace->folded.max_stacks,
		    (in_ticks ? xr_format_count(most) : xr_format_ns(most)).text,
		    in_ticks ? " ticks" : "");
}

static void list_coarse_clock(GPtrArray *lines, const struct xr_trace *trace)
{
	uint64_t below_ns = xr_resolution_coarse_below_ns(&trace->table);

	if (below_ns)
		add(lines,
		    "the clock advances in steps of %s, so a call of under %s can be far off, or "
		    "measure 0. "
		    "Tables mark such calls " XR_COARSE_MARK "; only the total of many is reliable",
		    xr_format_ns((below_ns + XR_COARSE_STEPS / 2) / XR_COARSE_STEPS).text,
		    xr_format_ns(below_ns).text);
}

/* A warning in the trace gives each other cause of loss. */
static void list_flight_loss(GPtrArray *lines, const struct xr_trace *trace)
{
	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (process->selected && process->counts.lost_events &&
		    process->numbers[XR_PROCESS_MODE]) {
			add(lines,
			    "flight mode keeps only the newest events; raise buffer= or set a "
			    "budget= to keep a longer history");
			return;
		}
	}
}

GPtrArray *xr_caveats_list(const struct xr_trace *trace)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	const struct xr_counts *counts = &trace->counts;

	if (counts->lost_events)
		add(lines, "%s event%s lost (%s): overwritten or dropped, so counts are low",
		    xr_format_count(counts->lost_events).text, plural(counts->lost_events),
		    xr_format_percent((double)counts->lost_events,
				      (double)counts->lost_events + (double)counts->events)
			    .text);
	list_flight_loss(lines, trace);
	add_count(lines, xr_schedule_lost(trace), "scheduler record",
		  "or more lost: overwritten or dropped, so some time off the CPU is unknown");
	add_count(lines, counts->filtered_events, "event",
		  "filtered out by min_duration or max_depth");
	list_folding(lines, trace);
	list_some(lines, trace, list_state, "incomplete traces");
	list_some(lines, trace, list_warnings, "warnings");
	add_count(lines, counts->unfinished_calls, "call", "unfinished: not seen to return");
	add_count(lines, counts->calls_without_entry, "call", "with no entry in the trace");
	list_coarse_clock(lines, trace);
	list_uncertainty(lines, trace);
	list_tail_calls(lines, trace);
	list_some(lines, trace, list_patches, "patch changes");
	list_muted(lines, trace);
	list_some(lines, trace, list_triggers, "triggers");
	add_count(lines, counts->suppressed_triggers, "trigger", "suppressed by the cooldown");
	return lines;
}

void xr_caveats_print(const struct xr_trace *trace)
{
	g_autoptr(GPtrArray) lines = xr_caveats_list(trace);

	for (unsigned i = 0; i < lines->len; i++) {
		g_autofree char *safe = xr_text_safe(lines->pdata[i]);

		printf("%s%snote:%s %s\n", i ? "" : "\n", xr_cli_style(XR_STYLE_YELLOW),
		       xr_cli_style(XR_STYLE_PLAIN), safe);
	}
}

void xr_caveats_say(const struct xr_trace *trace)
{
	g_autoptr(GPtrArray) lines = xr_caveats_list(trace);

	for (unsigned i = 0; i < lines->len; i++)
		xr_cli_say("note: %s", (char *)lines->pdata[i]);
}

void xr_caveats_add_counts(const struct xr_counts *counts, json_object *object)
{
	xr_json_number(object, "events", counts->events);
	xr_json_number(object, "lost_events", counts->lost_events);
	xr_json_number(object, "filtered_events", counts->filtered_events);
	xr_json_number(object, "unfinished_calls", counts->unfinished_calls);
	xr_json_number(object, "calls_without_entry", counts->calls_without_entry);
	xr_json_number(object, "uncertain_ns", counts->uncertain_ns);
	xr_json_number(object, "unrecorded_switches", counts->unrecorded_switches);
	xr_json_number(object, "guessed_stacks", counts->guessed_stacks);
	xr_json_number(object, "suppressed_triggers", counts->suppressed_triggers);
}

static void add_patches(const struct xr_process *process, json_object *array)
{
	for (unsigned i = 0; i < process->patches->len; i++) {
		const struct xr_patch *patch = &g_array_index(process->patches, struct xr_patch, i);
		json_object *object = xr_json_object(array, NULL);
		size_t size_bytes;
		const uint32_t *ids = g_bytes_get_data(patch->ids, &size_bytes);

		xr_json_number(object, "pid", process->pid);
		xr_json_number(object, "time_ns", xr_process_ns(process, patch->tsc));
		xr_json_string(object, "action", action_names[patch->action]);
		xr_json_number(object, "functions", patch->functions);
		if (patch->action != XR_PATCH_MUTED)
			continue;

		json_object *names = xr_json_array(object, "names");

		for (size_t j = 0; j < size_bytes / sizeof(*ids); j++) {
			const struct xr_function *function =
				xr_process_find_function(process, ids[j]);

			if (function)
				xr_json_string(names, NULL, function->name);
		}
	}
}

static void add_triggers(const struct xr_process *process, json_object *array)
{
	for (unsigned i = 0; i < process->triggers->len; i++) {
		const struct xr_trigger *trigger =
			&g_array_index(process->triggers, struct xr_trigger, i);
		json_object *object = xr_json_object(array, NULL);

		xr_json_number(object, "pid", process->pid);
		xr_json_number(object, "tid", trigger->tid);
		xr_json_string(object, "function",
			       trigger->function ? trigger->function->name : NULL);
		xr_json_number(object, "start_ns", trigger->start_ns);
		xr_json_number(object, "duration_ns", trigger->end_ns - trigger->start_ns);
	}
}

void xr_caveats_add_json(const struct xr_trace *trace, json_object *root)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	uint64_t missing_parts = 0;

	xr_caveats_add_counts(&trace->counts, root);

	json_object *muted = xr_json_array(root, "muted");
	json_object *patches = xr_json_array(root, "patches");
	json_object *triggers = xr_json_array(root, "triggers");
	json_object *warnings = xr_json_array(root, "warnings");

	for (unsigned i = 0; i < trace->functions->len; i++) {
		const struct xr_function *function = trace->functions->pdata[i];

		if (function->muted)
			xr_json_string(muted, NULL, function->name);
	}
	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (!process->selected)
			continue;
		add_patches(process, patches);
		add_triggers(process, triggers);
		missing_parts += process->missing_parts;
	}
	for (unsigned i = 0; i < trace->warnings->len; i++)
		xr_json_string(warnings, NULL, trace->warnings->pdata[i]);
	list_folding(lines, trace);
	list_all(lines, trace, list_state, false);
	list_all(lines, trace, list_warnings, false);
	for (unsigned i = 0; i < lines->len; i++)
		xr_json_string(warnings, NULL, lines->pdata[i]);
	xr_json_number(root, "missing_parts", missing_parts);
	xr_json_fraction(root, "clock_step_ns",
			 xr_resolution_step_ns(&trace->table) > 0
				 ? xr_resolution_step_ns(&trace->table)
				 : NAN);
	xr_json_number(root, "coarse_below_ns", xr_resolution_coarse_below_ns(&trace->table));
	if (trace->folded.max_stacks)
		xr_json_number(root, "folded_error_ns", trace->folded.error_ns);
	if (xr_schedule_is_recorded(trace))
		xr_json_number(root, "lost_scheduler_records", xr_schedule_lost(trace));
}
