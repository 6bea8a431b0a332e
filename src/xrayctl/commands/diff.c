/* diff.c: xrayctl diff: how each function changed between two sets of runs. */
#include "analysis/compare.h"
#include "common/units.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/table.h"

#include <math.h>
#include <stdio.h>

enum {
	DEFAULT_TOP = 20,
};

static const double min_ratio = 0.05;

static const char *const metric_names[] = { "self", "total", "calls", "p50", "p99", NULL };
static const char *const verdict_names[] = {
	"same", "worse", "better", "noisy", "unsure", "partial"
};
static const char *const side_names[] = { "before", "after" };

struct diff {
	struct xr_reading reading;
	struct xr_comparison comparison;
	int metric;
	uint64_t top;
	GArray *rules;
	GPtrArray *caveats[XR_SIDES];
	json_object *root; /* NULL for text */
};

static void clear_rule(void *rule)
{
	g_free(((struct xr_rule *)rule)->glob);
}

/* [GLOB:][METRIC+]PERCENT. The glob may contain colons, so the last colon ends it. */
static bool add_rule(struct diff *diff, const char *text)
{
	const char *colon = strrchr(text, ':'), *rest = colon ? colon + 1 : text;
	const char *plus = strchr(rest, '+');
	g_autofree char *metric = plus && plus > rest ? g_strndup(rest, plus - rest) : NULL;
	struct xr_rule rule = { text, .metric = diff->metric };
	uint64_t ppm;

	if (xr_parse_percent(plus ? plus + 1 : rest, &ppm) != 0 || colon == text) {
		xr_cli_usage("--fail-if takes a rule such as 10%%, total+10%% or parse:p99+25%%, "
			     "not '%s'",
			     text);
		return false;
	}
	if (!xr_cli_choice("the metric in --fail-if", metric, metric_names, &rule.metric))
		return false;
	rule.ratio = (double)ppm / 1e6;
	rule.glob = colon ? g_strndup(text, colon - text) : NULL;
	g_array_append_val(diff->rules, rule);
	return true;
}

static int read_side(struct diff *diff, enum xr_side side, char *input)
{
	GError *error = NULL;
	int status = xr_reading_open(&diff->reading, (char *[]){ input, NULL });

	if (status != XR_EXIT_OK)
		return status;

	struct xr_trace *trace = diff->reading.trace;
	bool good = xr_comparison_read(&diff->comparison, side, trace, &error);

	status = xr_reading_check(&diff->reading, good, error);
	if (status != XR_EXIT_OK)
		return status;
	if (diff->comparison.runs[side] == 0)
		return xr_cli_fail("no call in %s is selected", input);
	diff->caveats[side] = xr_caveats_list(trace);
	if (diff->root) {
		json_object *object = xr_json_object(diff->root, side_names[side]);

		xr_json_number(object, "runs", diff->comparison.runs[side]);
		xr_json_number(object, "traced_ns", (uint64_t)diff->comparison.traced_ns[side]);
		xr_caveats_add_json(trace, object);
	}
	return XR_EXIT_OK;
}

static struct xr_formatted format_value(int metric, double value)
{
	if (isnan(value))
		return (struct xr_formatted){ "-" };
	return (metric == XR_METRIC_CALLS ? xr_format_count : xr_format_ns)((uint64_t)round(value));
}

static struct xr_formatted format_ratio(const struct xr_change *change)
{
	struct xr_formatted out = { "-" };

	if (isinf(change->ratio))
		return (struct xr_formatted){ "new" };
	if (change->ratio == -1)
		return (struct xr_formatted){ "gone" };
	if (!isnan(change->ratio))
		snprintf(out.text, sizeof(out.text), "%+.1f%%", 100 * change->ratio);
	return out;
}

static void add_row(const struct diff *diff, const struct xr_change *change, struct xr_table *table)
{
	static const enum xr_style styles[] = { XR_STYLE_DIM,	XR_STYLE_RED,	XR_STYLE_GREEN,
						XR_STYLE_PLAIN, XR_STYLE_PLAIN, XR_STYLE_YELLOW };
	struct xr_change calls =
		xr_comparison_judge(&diff->comparison, change->compared, XR_METRIC_CALLS, 0, 0);

	xr_table_add(table, format_value(diff->metric, change->values[XR_BEFORE]).text);
	xr_table_add(table, format_value(diff->metric, change->values[XR_AFTER]).text);
	xr_table_add(table, format_ratio(change).text);
	xr_table_add(table,
		     isnan(change->noise)
			     ? "?"
			     : xr_format_percent(change->noise, change->values[XR_BEFORE]).text);
	xr_table_add(table, calls.ratio == 0 ? "=" : format_ratio(&calls).text);
	xr_table_add(table, verdict_names[change->verdict]);
	xr_table_style(table, styles[change->verdict]);
	xr_table_add(table, change->compared->function.name);
}

/* Being kept off the CPU lengthens a few calls, which sways a sum but not a median. */
static void point_to_medians(const struct diff *diff, const GArray *changes)
{
	for (unsigned i = 0; i < changes->len && diff->metric < XR_METRIC_CALLS; i++) {
		const struct xr_change *change = &g_array_index(changes, struct xr_change, i);
		struct xr_change median =
			xr_comparison_judge(&diff->comparison, change->compared, XR_METRIC_P50,
					    min_ratio, XR_MIN_WEIGHT);

		if (xr_change_is_real(change) || !xr_change_is_real(&median) ||
		    !(change->noise > fabs(median.weight_ns) / 2))
			continue;

		g_autofree char *name = xr_text_safe(change->compared->function.short_name);

		printf("The runs are noisy, but the median call of %s changed by %s: see --metric "
		       "p50.\n",
		       name, format_ratio(&median).text);
		return;
	}
}

static void print_summary(const struct diff *diff, const GArray *changes)
{
	const struct xr_comparison *comparison = &diff->comparison;
	unsigned counts[G_N_ELEMENTS(verdict_names)] = { 0 };

	for (unsigned i = 0; i < changes->len; i++)
		counts[g_array_index(changes, struct xr_change, i).verdict]++;
	printf("\n%u worse and %u better of %u functions. Traced time: %s before, %s after; "
	       "runs: %u and %u.\n",
	       counts[XR_WORSE], counts[XR_BETTER], changes->len,
	       format_value(XR_METRIC_SELF, comparison->traced_ns[XR_BEFORE]).text,
	       format_value(XR_METRIC_SELF, comparison->traced_ns[XR_AFTER]).text,
	       comparison->runs[XR_BEFORE], comparison->runs[XR_AFTER]);
	if (MIN(comparison->runs[XR_BEFORE], comparison->runs[XR_AFTER]) < 2)
		puts("One run cannot tell a change from noise: record about five into each "
		     "folder.");
	point_to_medians(diff, changes);
	for (int side = 0; side < XR_SIDES; side++)
		for (unsigned i = 0; i < diff->caveats[side]->len; i++) {
			g_autofree char *safe = xr_text_safe(diff->caveats[side]->pdata[i]);

			printf("note: %s: %s\n", side_names[side], safe);
		}
}

static void print_text(const struct diff *diff, const GArray *changes)
{
	const char *metric = metric_names[diff->metric];
	g_autofree char *headings = g_strdup_printf(
		">%s before|>%s after|>change|>noise|>calls|verdict|function", metric, metric);
	struct xr_table *table = xr_table_new(headings);
	const struct xr_change *all = (const struct xr_change *)changes->data;
	unsigned shown = 0;

	for (; shown < changes->len &&
	       (!diff->top || shown < diff->top || xr_change_is_real(&all[shown]));
	     shown++)
		add_row(diff, &all[shown], table);
	xr_table_finish(table);
	if (shown < changes->len)
		printf("and %u more\n", changes->len - shown);
	print_summary(diff, changes);
}

static void add_value(json_object *object, const char *key, double value)
{
	if (isnan(value))
		xr_json_string(object, key, NULL);
	else
		xr_json_number(object, key, (uint64_t)round(value));
}

static void add_change(const struct xr_change *change, int metric, json_object *array)
{
	json_object *object = xr_json_object(array, NULL);

	xr_json_string(object, "name", change->compared->function.name);
	xr_json_string(object, "metric", metric_names[metric]);
	add_value(object, "before", change->values[XR_BEFORE]);
	add_value(object, "after", change->values[XR_AFTER]);
	add_value(object, "noise", change->noise);
	xr_json_fraction(object, "change", change->ratio);
	xr_json_string(object, "verdict", verdict_names[change->verdict]);
}

/* With one run of a side, the rule's own percentage is all that stands against noise. */
static int apply_rule(const struct diff *diff, const struct xr_rule *rule, json_object *failures)
{
	g_autoptr(GArray) changes = xr_comparison_changes(&diff->comparison, rule);
	int status = XR_EXIT_OK;

	if (changes->len == 0)
		return xr_cli_fail("--fail-if %s: no function in either trace matches", rule->text);
	for (unsigned i = 0; i < changes->len; i++) {
		const struct xr_change *change = &g_array_index(changes, struct xr_change, i);
		const char *name = change->compared->function.name;

		if (change->verdict == XR_PARTIAL && rule->glob)
			status = xr_cli_fail("--fail-if %s: %s was muted, so it cannot be compared",
					     rule->text, name);
		if (change->verdict == XR_NOISY && change->ratio > 0)
			xr_cli_say("note: --fail-if %s passes %s (%s), as its runs differ by more",
				   rule->text, name, format_ratio(change).text);
		if (change->verdict != XR_WORSE &&
		    (change->verdict != XR_UNSURE || change->ratio < 0))
			continue;
		status = xr_cli_fail("--fail-if %s: %s of %s went from %s to %s (%s)", rule->text,
				     metric_names[rule->metric], name,
				     format_value(rule->metric, change->values[XR_BEFORE]).text,
				     format_value(rule->metric, change->values[XR_AFTER]).text,
				     format_ratio(change).text);
		if (failures)
			add_change(change, rule->metric, failures);
	}
	return status;
}

static int show(struct diff *diff)
{
	g_autoptr(GArray) changes = xr_comparison_changes(
		&diff->comparison, &(struct xr_rule){ .metric = diff->metric, .ratio = min_ratio });
	json_object *functions = diff->root ? xr_json_array(diff->root, "functions") : NULL;
	json_object *failures = diff->root ? xr_json_array(diff->root, "failures") : NULL;
	int status = XR_EXIT_OK;

	if (!diff->root)
		print_text(diff, changes);
	for (unsigned i = 0; functions && i < changes->len; i++)
		add_change(&g_array_index(changes, struct xr_change, i), diff->metric, functions);
	for (unsigned i = 0; i < diff->rules->len; i++)
		if (apply_rule(diff, &g_array_index(diff->rules, struct xr_rule, i), failures))
			status = XR_EXIT_FAILED;
	if (diff->root)
		xr_json_finish(g_steal_pointer(&diff->root));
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
	if (status == XR_EXIT_OK)
		status = show(diff);
	for (int side = 0; side < XR_SIDES; side++)
		g_clear_pointer(&diff->caveats[side], g_ptr_array_unref);
	json_object_put(diff->root);
	xr_comparison_fini(&diff->comparison);
	return status;
}

int xr_cmd_diff(int argc, char **argv)
{
	g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(struct xr_rule));
	struct diff diff = { .top = DEFAULT_TOP, .rules = rules };
	gboolean json = FALSE;
	g_autofree char *metric = NULL, *top = NULL, *later_map = NULL;
	g_auto(GStrv) typed_rules = NULL;
	const GOptionEntry entries[] = {
		{ "metric", 0, 0, G_OPTION_ARG_FILENAME, &metric,
		  "Compare self (the default), total, calls, p50 or p99", "METRIC" },
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top,
		  "List this many functions (20), and all that changed; 0 for all", "N" },
		{ "fail-if", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed_rules,
		  "Exit with 1 on a rise, such as 10% or parse:p99+25%; repeatable", "RULE" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ "instr-map-after", 0, 0, G_OPTION_ARG_FILENAME, &later_map,
		  "As --instr-map, for the second trace alone", "FILE" },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"BEFORE AFTER",
		"Show how each function changed. With several runs in each of two folders,\n"
		"a real change is told from noise.",
		entries);

	g_array_set_clear_func(rules, clear_rule);
	xr_reading_add_options(&diff.reading, context);

	bool good = xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &diff.top) &&
		    xr_cli_choice("--metric", metric, metric_names, &diff.metric);

	for (char **text = typed_rules; good && text && *text; text++)
		good = add_rule(&diff, *text);
	if (good && argc != 1 + XR_SIDES)
		good = !xr_cli_usage("name two traces; for several runs, two folders");
	if (!good)
		return xr_reading_finish(&diff.reading, XR_EXIT_USAGE);
	diff.root = json ? json_object_new_object() : NULL;
	return xr_reading_finish(&diff.reading, compare(&diff, argv + 1, later_map));
}
