#include "answers.h"

#include "analysis/around.h"
#include "analysis/call_query.h"
#include "analysis/last.h"
#include "analysis/profile.h"
#include "analysis/slowest.h"
#include "analysis/value_text.h"
#include "analysis/weights.h"

#include <inttypes.h>

/* Appends a line with the label and the numbers. */
#define TELL(text, label, ...)                                                                     \
	tell(text, label, (const uint64_t[]){ __VA_ARGS__ },                                       \
	     sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void tell(GString *text, const char *label, const uint64_t *numbers, size_t count)
{
	g_string_append(text, label);
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, " %" PRIu64, numbers[i]);
	g_string_append_c(text, '\n');
}

static void tell_values(GString *text, const struct xr_values *values)
{
	g_autofree char *described = values ? xr_values_describe(values) : NULL;

	g_string_append(text, described ? described : "");
}

static void tell_entry(void *text, struct xr_thread *thread, struct xr_call *call)
{
	TELL(text, call->function->name, thread->index, call->start_ns, call->depth);
}

static void tell_stray_exit(void *text, struct xr_thread *thread, const struct xr_call *call)
{
	tell_values(text, xr_call_values(call));
	TELL(text, call->function->name, thread->index, call->start_ns, call->end_ns, call->self_ns,
	     call->hidden_ns, call->flags, call->flags & XR_CALL_ARGUMENT ? call->argument : 0,
	     xr_call_entered_ns(call), call->flags & XR_CALL_RESUMED ? call->serial : 0);
}

static void tell_exit(void *text, struct xr_thread *thread, struct xr_call *call)
{
	tell_stray_exit(text, thread, call);
}

static void tell_marker(void *text, struct xr_thread *thread, const struct xr_marker *marker)
{
	TELL(text, marker->call ? marker->call->function->name : "-", thread->index,
	     marker->event->kind, marker->time_ns, marker->event->count,
	     marker->event->kind == XR_EV_GAP ? marker->previous_ns : 0);
}

static bool tell_callbacks(GString *text, struct xr_trace *trace)
{
	static const struct xr_call_visitor visitor = { tell_entry, tell_exit, tell_stray_exit,
							.marker = tell_marker };

	return xr_calls_read(trace, &visitor, text, NULL);
}

static bool tell_profile(GString *text, struct xr_trace *trace)
{
	struct xr_profile profile = { 0 };
	bool good = xr_profile_read(&profile, trace, NULL);

	for (size_t i = 0; i < profile.count; i++) {
		struct xr_stats *stats = &profile.stats[i];

		if (stats->function)
			TELL(text, stats->function->name, stats->calls, stats->total_ns,
			     stats->self_ns, stats->unfinished_calls, stats->calls_without_entry,
			     stats->durations.count, stats->durations.sum,
			     xr_stats_value(stats, XR_METRIC_P50),
			     xr_stats_value(stats, XR_METRIC_CPU),
			     xr_stats_value(stats, XR_METRIC_BLOCKED));
	}
	xr_profile_fini(&profile);
	return good;
}

static void tell_line(GString *text, const struct xr_line *line, bool with_self)
{
	tell_values(text, line->values);
	TELL(text, line->function ? line->function->name : "-", line->depth, line->start_ns,
	     line->calls, line->total_ns, with_self ? line->self_ns : 0, line->typical_ns,
	     line->argument, line->flags, line->blamed, line->mark ? line->mark->count : 0);
}

static void tell_lines(GString *text, const GArray *lines, bool with_self)
{
	for (unsigned i = 0; i < lines->len; i++)
		tell_line(text, &g_array_index(lines, struct xr_line, i), with_self);
}

static bool tell_tree(GString *text, struct xr_trace *trace, enum xr_weight weight)
{
	struct xr_trie *trie = xr_merge_new();
	uint64_t unknown_ns;
	bool good = xr_merge_read_weighted(trie, trace, weight, &unknown_ns, NULL);
	g_autoptr(GArray) lines = xr_merge_lines(trie);

	tell_lines(text, lines, true);
	TELL(text, "unknown", unknown_ns, trace->folded.error_ns);
	xr_trie_free(trie);
	return good;
}

static bool tell_around(GString *text, struct xr_trace *trace)
{
	struct xr_trie *trees[] = { xr_merge_new(), xr_merge_new() };
	bool good = xr_around_read(trace, "c", trees[0], trees[1], NULL);

	for (unsigned i = 0; i < G_N_ELEMENTS(trees); i++) {
		g_autoptr(GArray) lines = xr_merge_lines(trees[i]);

		tell_lines(text, lines, true);
		xr_trie_free(trees[i]);
	}
	return good;
}

static bool tell_slowest(GString *text, struct xr_trace *trace)
{
	struct xr_slowest slowest = { "c", .count = 3 };
	bool good = xr_slowest_read(&slowest, trace, NULL);

	for (unsigned i = 0; i < slowest.calls->len; i++) {
		const struct xr_slow_call *slow =
			&g_array_index(slowest.calls, struct xr_slow_call, i);

		tell_line(text, &slow->call, true);
		tell_lines(text, slow->lines, true);
		TELL(text, "slow", slow->thread->index, slow->population->calls, slow->marks->len,
		     slow->after_tail_ns, slow->reason, slow->split.ns[XR_TIME_BLOCKED]);
	}
	xr_slowest_fini(&slowest);
	return good;
}

static bool tell_found_call(void *text, const struct xr_found_call *call)
{
	tell_line(text, &call->line, false);
	TELL(text, "found", call->thread->index,
	     call->annotations ? call->annotations->marks->len : 0);
	return true;
}

static bool tell_calls(GString *text, struct xr_trace *trace)
{
	struct xr_call_query query = { .glob = "g" };
	bool good = xr_call_query_run(&query, trace, tell_found_call, text, NULL);

	xr_call_query_fini(&query);
	return good;
}

static bool tell_last(GString *text, struct xr_trace *trace)
{
	g_autoptr(GArray) endings = xr_endings_read(trace, 4, NULL);

	for (unsigned i = 0; endings && i < endings->len; i++) {
		const struct xr_ending *ending = &g_array_index(endings, struct xr_ending, i);

		TELL(text, "ending", ending->thread->index, ending->last_ns, ending->silent_ns);
		tell_lines(text, ending->stack, false);
		tell_lines(text, ending->recent, false);
	}
	return endings != NULL;
}

static void tell_warnings(GString *text, const GPtrArray *warnings)
{
	for (unsigned i = 0; i < warnings->len; i++) {
		const char *warning = warnings->pdata[i], *path = strstr(warning, "/proc/");

		g_string_append_printf(text, "%s\n", path ? strchr(path, ' ') : warning);
	}
}

/* The index has a copy of each clock note, so with it a reader can know one that damage has hit. */
static unsigned count_clocks(const struct xr_trace *trace, const struct xr_process *process)
{
	for (unsigned i = 0; i < trace->warnings->len; i++)
		if (strstr(trace->warnings->pdata[i], "damaged"))
			return 0;
	return process->clocks->len;
}

static void tell_trace(GString *text, const struct xr_trace *trace)
{
	const struct xr_process *process = trace->processes->pdata[0];
	const struct xr_counts *counts = &trace->counts;

	TELL(text, "counts", counts->events, counts->lost_events, counts->unfinished_calls,
	     counts->calls_without_entry, counts->uncertain_ns, counts->unrecorded_switches,
	     process->patches->len, count_clocks(trace, process), process->state);
	for (unsigned i = 0; i < trace->threads->len; i++) {
		const struct xr_thread *thread = trace->threads->pdata[i];

		TELL(text, thread->name, thread->tid, thread->events, thread->lost_events,
		     thread->first_ns, thread->last_ns);
	}
	for (unsigned i = 0; i < trace->functions->len; i++) {
		const struct xr_function *function = trace->functions->pdata[i];

		TELL(text, function->label, function->uncertain_ns, function->after_tail_ns,
		     function->muted);
	}
	tell_warnings(text, trace->warnings);
	tell_warnings(text, process->warnings);
}

char *answer(struct xr_trace *trace, enum question question)
{
	static bool (*const tellers[QUESTIONS])(GString *, struct xr_trace *) = {
		[ASK_CALLBACKS] = tell_callbacks, [ASK_PROFILE] = tell_profile,
		[ASK_SLOWEST] = tell_slowest,	  [ASK_CALLS] = tell_calls,
		[ASK_LAST] = tell_last,		  [ASK_AROUND] = tell_around,
	};
	GString *text = g_string_new(NULL);

	if (!(tellers[question] ? tellers[question](text, trace)
				: tell_tree(text, trace,
					    question == ASK_TREE ? XR_WEIGHT_TIME : XR_WEIGHT_CPU)))
		g_error("the pass failed");
	tell_trace(text, trace);
	return g_string_free(text, FALSE);
}
