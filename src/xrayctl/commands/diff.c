/* diff.c: xrayctl diff: how each function changed between two sets of runs. */
#include "export/html/diff.h"
#include "analysis/baseline.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/gate.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/changes.h"

#include <stdio.h>

enum {
	DEFAULT_TOP = 20,
	LISTED_NAMES = 5, /* in a warning; JSON has them all */
};

#define MIN_RATIO 0.05 /* the table calls a smaller change "same" */

struct diff {
	struct xr_reading reading;
	struct xr_comparison comparison;
	int metric;
	uint64_t top;
	GArray *rules;
	gboolean strict;
	GPtrArray *notes[XR_SIDES]; /* strings */
	json_object *root;	    /* NULL for text */
	json_object *objects[XR_SIDES];

	/* Only with --html. */
	const char *page_path;
	struct xr_output *page;
	GArray *stacks[XR_SIDES];
	GPtrArray *page_notes; /* strings */
};

static void clear_rule(void *rule)
{
	xr_pattern_free(((struct xr_rule *)rule)->glob);
}

static bool add_rule(struct diff *diff, const char *text)
{
	struct xr_rule rule = { .metric = diff->metric };

	if (!xr_gate_parse_rule(text, &rule))
		return false;
	g_array_append_val(diff->rules, rule);
	return true;
}

/* A warning goes to stderr, and into the page. */
G_GNUC_PRINTF(2, 3)
static void warn(const struct diff *diff, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	xr_cli_say("warning: %s", text);
	g_ptr_array_add(diff->page_notes, text);
}

static int read_baseline(struct diff *diff, enum xr_side side, const char *path)
{
	const struct xr_reading *flags = &diff->reading;
	struct xr_runs *runs = &diff->comparison.sides[side];
	g_autoptr(GError) error = NULL;

	if (!xr_baseline_read(runs, path, &error))
		return xr_cli_fail("%s", error->message);
	if (flags->processes || flags->threads || flags->functions || flags->under ||
	    flags->skipped || flags->from || flags->to || flags->min_duration || flags->depth)
		warn(diff,
		     "selectors do not apply to %s; it must have been written with "
		     "the same ones",
		     path);
	if (runs->lacks_functions)
		warn(diff, "%s lists only some functions, so the others are not compared", path);
	diff->notes[side] = g_ptr_array_new_with_free_func(g_free);
	if (runs->lacks_events)
		g_ptr_array_add(diff->notes[side],
				g_strdup("its trace lacked some events, so counts are low"));
	return XR_EXIT_OK;
}

static int read_stacks(struct diff *diff, enum xr_side side)
{
	struct xr_trace *trace = diff->reading.trace;
	GError *error = NULL;

	diff->stacks[side] = xr_diff_page_read_stacks(trace, &error);
	for (unsigned i = 0; i < trace->warnings->len; i++)
		g_ptr_array_add(diff->page_notes, g_strdup(trace->warnings->pdata[i]));
	return xr_reading_check(&diff->reading, diff->stacks[side] != NULL, error);
}

static int read_trace(struct diff *diff, enum xr_side side, char *input)
{
	GError *error = NULL;
	int status = xr_reading_open(&diff->reading, (char *[]){ input, NULL });

	if (status != XR_EXIT_OK)
		return status;

	struct xr_trace *trace = diff->reading.trace;
	bool good = xr_runs_read(&diff->comparison.sides[side], trace, &error);

	status = xr_reading_check(&diff->reading, good, error);
	if (status != XR_EXIT_OK)
		return status;
	if (diff->comparison.sides[side].count == 0)
		return xr_cli_fail("no call in %s is selected", input);
	if (diff->page_path && (status = read_stacks(diff, side)) != XR_EXIT_OK)
		return status;
	diff->notes[side] = xr_caveats_list(trace);
	if (diff->root)
		xr_caveats_add_json(trace, diff->objects[side]);
	return XR_EXIT_OK;
}

/* Each side's files are known only while it is being read, so the output is opened for each. */
static int open_page(struct diff *diff, const char *input)
{
	g_autofree char *page_file = realpath(diff->page_path, NULL),
			*input_file = realpath(input, NULL);

	if (page_file && g_strcmp0(page_file, input_file) == 0)
		return xr_cli_fail("%s is an input: write to another file", diff->page_path);
	if (diff->page)
		xr_output_close(g_steal_pointer(&diff->page), false, NULL);
	return xr_reading_open_output(&diff->reading, diff->page_path, &diff->page);
}

static bool compares_cpu_time(const struct diff *diff)
{
	for (unsigned i = 0; i < diff->rules->len; i++)
		if (g_array_index(diff->rules, struct xr_rule, i).metric == XR_METRIC_CPU)
			return true;
	return diff->metric == XR_METRIC_CPU;
}

static int read_side(struct diff *diff, enum xr_side side, char *input)
{
	if (diff->root)
		diff->objects[side] = xr_json_object(diff->root, xr_side_names[side]);

	int status = xr_is_baseline(input) ? read_baseline(diff, side, input)
					   : read_trace(diff, side, input);

	if (status == XR_EXIT_OK && compares_cpu_time(diff) &&
	    diff->comparison.sides[side].lacks_cpu_time)
		return xr_cli_fail("%s lacks the time on the CPU of over 1%% of its time: record "
				   "with --waits, where perf events are allowed",
				   input);
	return status == XR_EXIT_OK && diff->page_path ? open_page(diff, input) : status;
}

static void warn_of_unmatched(const struct diff *diff, enum xr_side side)
{
	g_autoptr(GPtrArray) only = xr_comparison_only_in(&diff->comparison, side);
	g_autoptr(GString) names = g_string_new(NULL);
	json_object *array = diff->root ? xr_json_array(diff->objects[side], "only_here") : NULL;

	for (unsigned i = 0; i < only->len; i++) {
		struct xr_function_names *function =
			((struct xr_compared *)only->pdata[i])->entry->names;

		if (array)
			xr_json_string(array, NULL, xr_names_full(function));
		if (i <= LISTED_NAMES)
			g_string_append_printf(names, "%s%s", i ? ", " : "",
					       i < LISTED_NAMES ? function->short_name : "...");
	}
	if (only->len)
		warn(diff,
		     "the sides trace different functions: %u only %s (%s). Where a "
		     "function is inlined or not traced, its time is in its caller's self time",
		     only->len, xr_side_names[side], names->str);
}

static void describe_side(const struct diff *diff, enum xr_side side, const char *input)
{
	const struct xr_comparison *comparison = &diff->comparison;

	if (diff->root) {
		xr_json_number(diff->objects[side], "runs", comparison->sides[side].count);
		xr_json_number(diff->objects[side], "traced_ns",
			       (uint64_t)comparison->traced_ns[side]);
	}
	for (unsigned i = 0; !diff->root && i < diff->notes[side]->len; i++) {
		g_autofree char *safe = xr_text_safe(diff->notes[side]->pdata[i]);

		printf("note: %s: %s\n", xr_side_names[side], safe);
	}
	for (unsigned i = 0; i < diff->notes[side]->len; i++)
		g_ptr_array_add(diff->page_notes,
				g_strdup_printf("%s: %s", xr_side_names[side],
						(char *)diff->notes[side]->pdata[i]));
	warn_of_unmatched(diff, side);
	if (xr_comparison_seems_summed(comparison, side))
		warn(diff,
		     "%s seems to add up several runs, but is read as one: write it "
		     "again with this version's 'xrayctl report --json'",
		     input);
}

/* The page is kept whatever the rules of --fail-if say, since it shows why. */
static int write_page(struct diff *diff, const struct xr_diff_page *page)
{
	xr_diff_page_write(page, diff->page);
	return xr_reading_close_output(g_steal_pointer(&diff->page), XR_EXIT_OK);
}

static int show(struct diff *diff, char **inputs)
{
	struct xr_rule rule = { .metric = diff->metric, .ratio = MIN_RATIO };
	g_autoptr(GArray) changes = xr_comparison_changes(&diff->comparison, &rule);

	if (diff->root) {
		xr_json_bool(diff->root, "paired", diff->comparison.paired);

		json_object *functions = xr_json_array(diff->root, "functions");

		for (unsigned i = 0; i < changes->len; i++)
			xr_changes_add_json(&g_array_index(changes, struct xr_change, i),
					    diff->metric, functions);
	} else {
		xr_changes_print(&diff->comparison, &rule, changes, diff->top);
	}
	for (enum xr_side side = 0; side < XR_SIDES; side++)
		describe_side(diff, side, inputs[side]);

	g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
	enum xr_gate_outcome outcome =
		xr_gate_check(&diff->comparison, diff->rules, diff->strict, diff->root, findings);
	const struct xr_diff_page page = {
		.comparison = &diff->comparison,
		.rule = &rule,
		.changes = changes,
		.notes = diff->page_notes,
		.selection = &diff->reading.options.selection,
		.inputs = inputs,
		.stacks = { diff->stacks[XR_BEFORE], diff->stacks[XR_AFTER] },
		.gate_rules = diff->rules,
		.outcome = outcome,
		.findings = findings,
	};

	if (diff->root)
		xr_json_finish(g_steal_pointer(&diff->root));
	if ((diff->page && write_page(diff, &page) != XR_EXIT_OK) || outcome == XR_GATE_FAILED)
		return XR_EXIT_FAILED;
	return outcome == XR_GATE_UNDECIDED ? XR_EXIT_UNDECIDED : XR_EXIT_OK;
}

/* Settles what each rule's name means, among the functions of both sides. */
static int resolve_rules(const struct diff *diff)
{
	const GPtrArray *functions = diff->comparison.functions;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	int status = XR_EXIT_OK;

	for (unsigned i = 0; i < functions->len; i++)
		g_ptr_array_add(names, ((struct xr_compared *)functions->pdata[i])->entry->names);
	for (unsigned i = 0; status == XR_EXIT_OK && i < diff->rules->len; i++) {
		struct xr_pattern *glob = g_array_index(diff->rules, struct xr_rule, i).glob;

		if (glob) {
			xr_pattern_resolve(glob, names);
			status = xr_reading_check_pattern(glob);
		}
	}
	return status;
}

static int compare(struct diff *diff, char **inputs, const char *later_map)
{
	int status = read_side(diff, XR_BEFORE, inputs[XR_BEFORE]);

	if (later_map) {
		g_free(diff->reading.map_path);
		diff->reading.map_path = g_strdup(later_map);
		g_clear_pointer(&diff->reading.linker_map_path, g_free);
	}
	if (status == XR_EXIT_OK)
		status = read_side(diff, XR_AFTER, inputs[XR_AFTER]);
	if (status == XR_EXIT_OK) {
		xr_comparison_match(&diff->comparison);
		status = resolve_rules(diff);
	}
	if (status == XR_EXIT_OK)
		status = show(diff, inputs);
	for (int side = 0; side < XR_SIDES; side++) {
		g_clear_pointer(&diff->notes[side], g_ptr_array_unref);
		g_clear_pointer(&diff->stacks[side], g_array_unref);
	}
	status = xr_reading_close_output(diff->page, status);
	json_object_put(diff->root);
	xr_comparison_fini(&diff->comparison);
	return status;
}

int xr_cmd_diff(int argc, char **argv)
{
	g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(struct xr_rule));
	g_autoptr(GPtrArray) page_notes = g_ptr_array_new_with_free_func(g_free);
	struct diff diff = { .top = DEFAULT_TOP, .rules = rules, .page_notes = page_notes };
	gboolean json = FALSE;
	g_autofree char *metric = NULL, *top = NULL, *later_map = NULL, *page_path = NULL;
	g_auto(GStrv) typed_rules = NULL;
	const GOptionEntry entries[] = {
		{ "metric", 0, 0, G_OPTION_ARG_FILENAME, &metric,
		  "Compare self (the default), total, cpu, calls, p50 or p99", "METRIC" },
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top,
		  "List this many functions (20), and all that changed; 0 for all", "N" },
		{ "fail-if", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed_rules,
		  "Exit with 1 on a rise, such as 10% or parse:p99+25%; repeatable", "RULE" },
		{ "strict", 0, 0, G_OPTION_ARG_NONE, &diff.strict,
		  "With --fail-if: exit with 3 if the runs cannot tell", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &page_path,
		  "Also write a page with a differential flame graph", "FILE" },
		{ "instr-map-after", 0, 0, G_OPTION_ARG_FILENAME, &later_map,
		  "As --instr-map, for the second trace alone", "FILE" },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"BEFORE AFTER",
		"Show how each function changed. With several runs in each of two folders,\n"
		"a real change is told from noise. A side may be a file from 'report --json'.",
		entries);

	g_array_set_clear_func(rules, clear_rule);
	xr_reading_add_stack_limit(&diff.reading, context);
	xr_reading_add_options(&diff.reading, context);

	bool good = xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &diff.top) &&
		    xr_cli_choice("--metric", metric, xr_metric_names, &diff.metric);

	for (char **text = typed_rules; good && text && *text; text++)
		good = add_rule(&diff, *text);
	if (good && diff.strict && !typed_rules)
		good = !xr_cli_usage("--strict needs a rule, such as --fail-if 10%%");
	if (good && g_strcmp0(page_path, "-") == 0)
		good = !xr_cli_usage("--html needs a file, since the table goes to stdout");
	if (good && argc != 1 + XR_SIDES)
		good = !xr_cli_usage("name two traces; for several runs, two folders");
	if (!good)
		return xr_reading_finish(&diff.reading, XR_EXIT_USAGE);
	diff.page_path = page_path;
	diff.root = json ? json_object_new_object() : NULL;
	return xr_reading_finish(&diff.reading, compare(&diff, argv + 1, later_map));
}
