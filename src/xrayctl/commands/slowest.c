/* slowest.c: xrayctl slowest: a function's slowest calls, and what made them slow. */
#include "analysis/slowest.h"

#include "analysis/value_text.h"
#include "util/text.h"
#include "wording/slow_call.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"
#include "xrayctl/ui/locks.h"
#include "xrayctl/ui/place.h"
#include "xrayctl/ui/reasons.h"

#include <stdio.h>

enum {
	COLUMNS = XR_LINES_CALLS | XR_LINES_SELF | XR_LINES_TYPICAL,
	DEFAULT_CALLS = 3,
	MAX_CALLS = 1000,
	DEFAULT_PPM = 10000,
};

static void print_population(struct xr_population *population)
{
	g_autofree char *name = xr_text_safe(population->function->label);
	g_autofree char *figures = xr_population_describe(population);
	g_autofree char *source = xr_function_source(population->function);
	g_autofree char *place = xr_text_safe(source ? source : "");

	printf("%s: %s%s%s\n", name, figures, source ? ", at " : "", place);
}

static struct xr_emphasis in_style(enum xr_style style)
{
	return (struct xr_emphasis){ xr_cli_style(style), xr_cli_style(XR_STYLE_PLAIN) };
}

static void print_explanation(const struct xr_slow_call *slow, unsigned place)
{
	g_autofree char *heading = xr_slow_call_heading(slow, in_style(XR_STYLE_BOLD));
	g_autofree char *thread = xr_thread_describe(slow->thread);
	g_autoptr(GPtrArray) sentences = xr_slow_call_sentences(slow, in_style(XR_STYLE_RED));

	printf("\n%s#%u  %s\n    at %s in %s\n", xr_cli_style(XR_STYLE_BOLD), place, heading,
	       xr_lines_moment(slow->call.start_ns).text, thread);
	for (unsigned i = 0; i < sentences->len; i++)
		printf("    %s\n", (char *)sentences->pdata[i]);
}

static void print_text(const struct xr_slowest *slowest, const struct xr_trace *trace,
		       bool shows_source)
{
	struct xr_population *populations = (struct xr_population *)slowest->populations->data;

	for (unsigned i = 0; i < slowest->populations->len; i++)
		if (populations[i].has_slow_call)
			print_population(&populations[i]);
	for (unsigned i = 0; i < slowest->calls->len; i++) {
		const struct xr_slow_call *slow =
			&g_array_index(slowest->calls, struct xr_slow_call, i);

		print_explanation(slow, i + 1);
		putchar('\n');
		if (slow->lines->len)
			xr_lines_print(slow->lines, COLUMNS | (shows_source ? XR_LINES_SOURCE : 0),
				       0);
		else
			printf("Its entry is not in the trace. For what is left of it, try:\n"
			       "xrayctl tree --merge --thread %u --from %s --to %s\n",
			       slow->thread->tid, xr_lines_moment(slow->call.start_ns).text,
			       xr_lines_moment(slow->call.start_ns + slow->call.total_ns).text);
	}
	xr_caveats_print(trace);
}

static void add_callee(const struct xr_line *line, json_object *object)
{
	xr_json_string(object, "name", line->function->name);
	xr_json_number(object, "calls", line->calls);
	xr_json_number(object, "start_ns", line->start_ns);
	xr_json_number(object, "duration_ns", line->total_ns);
	xr_values_add_json(line->values, object);
}

static void add_call(const struct xr_slow_call *slow, json_object *object)
{
	xr_json_string(object, "name", slow->call.function->name);
	xr_place_add_json(slow->call.function, object);
	xr_lines_add_thread(slow->thread, object);
	xr_json_number(object, "start_ns", slow->call.start_ns);
	xr_json_number(object, "duration_ns", slow->call.total_ns);
	xr_json_string(object, "state", xr_call_state(slow->call.flags));
	if (slow->call.flags & XR_CALL_ARGUMENT)
		xr_json_number(object, "argument", slow->call.argument);
	xr_values_add_json(slow->call.values, object);
	xr_reason_add_json(slow, object);
	if (slow->lock)
		xr_lock_cause_add_json(slow->lock, xr_json_object(object, "lock"));
	xr_json_string(object, "tail_caller", slow->tail_caller ? slow->tail_caller->name : NULL);
	xr_json_number(object, "after_tail_ns", slow->after_tail_ns);
	xr_lines_add_json(slow->lines, COLUMNS | XR_LINES_SOURCE, 0, xr_json_array(object, "tree"));

	json_object *marks = xr_json_array(object, "marks");

	for (unsigned i = 0; i < slow->marks->len; i++)
		xr_lines_add_mark(slow->marks->pdata[i], xr_json_object(marks, NULL));
	xr_json_number(object, "omitted_marks", slow->omitted_marks);

	json_object *callees = xr_json_array(object, "callees");

	for (unsigned i = 0; i < slow->callees->len; i++)
		add_callee(&g_array_index(slow->callees, struct xr_line, i),
			   xr_json_object(callees, NULL));
}

static void print_json(const struct xr_slowest *slowest, const struct xr_trace *trace)
{
	json_object *root = json_object_new_object();
	json_object *functions = xr_json_array(root, "functions");
	json_object *calls = xr_json_array(root, "slowest");

	for (unsigned i = 0; i < slowest->populations->len; i++) {
		struct xr_population *population =
			&g_array_index(slowest->populations, struct xr_population, i);

		if (!population->has_slow_call)
			continue;

		json_object *object = xr_json_object(functions, NULL);

		xr_json_string(object, "name", population->function->name);
		xr_place_add_json(population->function, object);
		xr_json_number(object, "calls", population->calls);
		xr_json_number(object, "p50_ns",
			       xr_histogram_percentile(&population->durations, 50));
		xr_json_number(object, "p99_ns",
			       xr_histogram_percentile(&population->durations, 99));
	}
	for (unsigned i = 0; i < slowest->calls->len; i++)
		add_call(&g_array_index(slowest->calls, struct xr_slow_call, i),
			 xr_json_object(calls, NULL));
	xr_caveats_add_json(trace, root);
	xr_json_finish(root);
}

/* --depth counts from the slow call, and --function chooses among its callees. */
static void select_from_slow_call(struct xr_reading *reading, const char *glob)
{
	struct xr_selection *selection = &reading->trace->options.selection;

	if (selection->max_depth && !xr_selection_has(selection->under))
		g_ptr_array_add(selection->under, g_strdup(glob));
	if (xr_selection_has(selection->functions))
		g_ptr_array_add(selection->functions, g_strdup(glob));
}

static int find(struct xr_slowest *slowest, struct xr_reading *reading)
{
	GError *error = NULL;
	int status = xr_reading_resolve(reading, slowest->glob);

	if (status != XR_EXIT_OK)
		return status;
	select_from_slow_call(reading, slowest->glob);

	bool good = xr_slowest_read(slowest, reading->trace, &error);

	status = xr_reading_check(reading, good, error);
	if (status == XR_EXIT_OK)
		status = xr_reading_need_function(reading, slowest->glob);
	if (status != XR_EXIT_OK)
		return status;
	if (slowest->calls->len == 0) {
		xr_caveats_say(reading->trace);
		return xr_cli_fail("no call of '%s' is among those selected", slowest->glob);
	}
	xr_sources_find(reading->trace);
	return XR_EXIT_OK;
}

static int check_usage(const struct xr_slowest *slowest)
{
	if (!slowest->glob)
		return xr_cli_usage(
			"name a function; 'xrayctl report --sort max' shows candidates");
	if (slowest->count < 1 || slowest->count > MAX_CALLS)
		return xr_cli_usage("--top must be from 1 to %d", MAX_CALLS);
	return XR_EXIT_OK;
}

int xr_cmd_slowest(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	struct xr_slowest slowest = { .count = DEFAULT_CALLS, .min_ppm = DEFAULT_PPM };
	gboolean json = FALSE, source = FALSE;
	g_autofree char *top = NULL, *percent = NULL;
	const GOptionEntry entries[] = {
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Show this many calls (3)", "N" },
		{ "min-percent", 0, 0, G_OPTION_ARG_FILENAME, &percent,
		  "Leave out callees below this share of the call (1)", "PERCENT" },
		XR_PLACE_OPTION(&source),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"FUNCTION [TRACE...]",
		"Show a function's slowest calls, each set against a typical call.", entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_stack_limit(&reading, context);
	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &slowest.count) &&
	    xr_lines_parse_percent(percent, &slowest.min_ppm)) {
		slowest.glob = argv[1];
		status = check_usage(&slowest);
	}
	if (status == XR_EXIT_OK)
		status = xr_reading_open(&reading, argv + 2);
	if (status == XR_EXIT_OK)
		status = find(&slowest, &reading);
	if (status == XR_EXIT_OK && json)
		print_json(&slowest, reading.trace);
	else if (status == XR_EXIT_OK)
		print_text(&slowest, reading.trace, source);
	xr_slowest_fini(&slowest);
	return xr_reading_finish(&reading, status);
}
