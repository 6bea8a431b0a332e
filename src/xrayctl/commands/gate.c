#include "xrayctl/commands/gate.h"

#include "common/units.h"
#include "xrayctl/ui/changes.h"
#include "xrayctl/ui/cli.h"

#include <math.h>

enum {
	LISTED = 3,	 /* undecided functions of one rule, on stderr; JSON has them all */
	ENOUGH_RUNS = 5, /* the advice when the noise is unknown */
};

struct gate {
	const struct xr_comparison *comparison;
	bool strict;
	json_object *failures; /* both NULL without --json */
	json_object *undecided;
	GPtrArray *findings; /* strings */

	bool failed;
	bool cannot_tell;
	unsigned more_runs;
};

bool xr_gate_parse_rule(const char *text, struct xr_rule *rule)
{
	/* The glob may contain colons, so the last colon ends it. */
	const char *colon = strrchr(text, ':'), *rest = colon ? colon + 1 : text;
	const char *plus = strchr(rest, '+');
	g_autofree char *metric = plus && plus > rest ? g_strndup(rest, plus - rest) : NULL;
	uint64_t ppm;

	if (xr_parse_percent(plus ? plus + 1 : rest, &ppm) != 0 || colon == text) {
		xr_cli_usage("--fail-if takes a rule such as 10%%, total+10%% or parse:p99+25%%, "
			     "not '%s'",
			     text);
		return false;
	}
	if (!xr_cli_choice("the metric in --fail-if", metric, xr_metric_names, &rule->metric))
		return false;
	rule->text = text;
	rule->ratio = (double)ppm / 1e6;

	g_autofree char *glob = colon ? g_strndup(text, colon - text) : NULL;

	rule->glob = glob ? xr_pattern_new(glob, XR_BY_FULL_NAME) : NULL;
	return true;
}

G_GNUC_PRINTF(2, 3)
static void say(const struct gate *gate, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(gate->findings, g_strdup_vprintf(format, arguments));
	va_end(arguments);
	xr_cli_say("%s", (char *)gate->findings->pdata[gate->findings->len - 1]);
}

/* Without --strict, a side with one run is held to the rule's percentage alone. */
static bool breaks_rule(const struct gate *gate, const struct xr_change *change)
{
	return change->verdict == XR_WORSE ||
	       (!gate->strict && change->verdict == XR_UNSURE && change->ratio > 0);
}

static void report_failure(struct gate *gate, const struct xr_rule *rule,
			   const struct xr_change *change)
{
	g_autofree char *name = xr_changes_name(change->compared);
	const char *metric = xr_metric_names[rule->metric];
	g_autofree char *went = g_strdup_printf(
		"went from %s to %s (%s)",
		xr_changes_format_value(rule->metric, change->values[XR_BEFORE]).text,
		xr_changes_format_value(rule->metric, change->values[XR_AFTER]).text,
		xr_changes_format_ratio(change->ratio).text);

	if (isnan(change->capped_ratio))
		say(gate, "--fail-if %s: %s of %s %s%s", rule->text, metric, name, went,
		    change->verdict == XR_UNSURE
			    ? "; with one run that may be noise, which --strict would not count"
			    : "");
	else
		say(gate,
		    "--fail-if %s: %s of %s changed by %s with each call capped at the "
		    "median; the plain sum is noisy, and %s",
		    rule->text, metric, name, xr_changes_format_ratio(change->capped_ratio).text,
		    went);
	gate->failed = true;
	if (gate->failures)
		xr_changes_add_json(change, rule->metric, gate->failures);
}

/* For a function that is not worse: why the runs cannot show that it keeps the rule, as the end of
 * a sentence to g_free(). NULL if they can. */
static char *find_doubt(const struct xr_rule *rule, const struct xr_change *change)
{
	const unsigned *entries = change->compared->entries;

	if (change->verdict == XR_PARTIAL)
		return g_strdup("the budget muted it");
	/* It may have been inlined, and its time be in its callers. */
	if (rule->glob && !entries[XR_AFTER])
		return g_strdup("it is not in the later runs");
	if (change->rise_excluded)
		return NULL;
	if (isnan(change->values[XR_BEFORE] + change->values[XR_AFTER])) {
		if (MAX(entries[XR_BEFORE], entries[XR_AFTER]) > 1)
			return g_strdup(
				"it stands for several functions, and so has no percentile");
		return rule->glob ? g_strdup("a side has no complete call of it") : NULL;
	}
	if (isnan(change->noise))
		return g_strdup("one run a side does not show the noise");
	if (!isfinite(change->max_ratio))
		return g_strdup("it is new, and its runs vary");
	return g_strdup_printf(
		"it changed by %s, but the noise leaves room for %s",
		xr_changes_format_ratio(change->ratio).text,
		xr_changes_format_ratio(fmax(change->ratio, change->max_ratio)).text);
}

static unsigned runs_to_settle(const struct gate *gate, const struct xr_change *change)
{
	const struct xr_runs *sides = gate->comparison->sides;

	return MAX(sides[XR_BEFORE].count, sides[XR_AFTER].count) == 1 &&
			       change->verdict != XR_PARTIAL
		       ? ENOUGH_RUNS - 1
		       : change->more_runs;
}

static void report_doubts(struct gate *gate, const struct xr_rule *rule, const GArray *changes)
{
	unsigned count = 0;
	bool only_in_long_calls = true;

	for (unsigned i = 0; i < changes->len; i++) {
		const struct xr_change *change = &g_array_index(changes, struct xr_change, i);
		g_autofree char *doubt =
			breaks_rule(gate, change) ? NULL : find_doubt(rule, change);
		g_autofree char *name = xr_changes_name(change->compared);

		if (!doubt)
			continue;
		gate->cannot_tell = true;
		gate->more_runs = MAX(gate->more_runs, runs_to_settle(gate, change));
		only_in_long_calls &= change->capped_rise_excluded;
		if (gate->undecided)
			xr_json_string(xr_changes_add_json(change, rule->metric, gate->undecided),
				       "reason", doubt);
		if (gate->strict && !gate->failed && ++count <= LISTED)
			say(gate, "--fail-if %s: cannot tell for %s: %s", rule->text, name, doubt);
	}
	if (count > LISTED)
		say(gate, "--fail-if %s: nor for %u more, which --json lists", rule->text,
		    count - LISTED);
	if (count && only_in_long_calls)
		say(gate,
		    "note: the doubt is all in the longest calls, as on a busy machine; "
		    "--fail-if %s%sp50+%g%% leaves those out",
		    rule->glob ? rule->glob->text : "", rule->glob ? ":" : "", 100 * rule->ratio);
}

/* Whatever the statistics say, they may have been given the wrong sums. */
static void check_inputs(struct gate *gate, const struct xr_rule *rule)
{
	for (enum xr_side side = 0; side < XR_SIDES && !xr_figure_is_percentile(rule->metric);
	     side++) {
		const char *cause = NULL;

		if (gate->comparison->sides[side].lacks_events)
			cause = "lacks some of its events";
		else if (xr_comparison_seems_summed(gate->comparison, side))
			cause = "seems to add up several runs";
		gate->cannot_tell |= cause != NULL;
		if (cause && gate->strict)
			say(gate, "--fail-if %s: cannot tell, as the '%s' side %s", rule->text,
			    xr_side_names[side], cause);
	}
}

static void apply_rule(struct gate *gate, const struct xr_rule *rule)
{
	g_autoptr(GArray) changes = xr_comparison_changes(gate->comparison, rule);

	if (changes->len == 0) {
		say(gate, "--fail-if %s: no function in either trace matches", rule->text);
		gate->failed = true;
	}
	for (unsigned i = 0; i < changes->len; i++) {
		const struct xr_change *change = &g_array_index(changes, struct xr_change, i);
		g_autofree char *name = xr_changes_name(change->compared);

		if (breaks_rule(gate, change)) {
			report_failure(gate, rule, change);
		} else if (change->verdict == XR_PARTIAL && rule->glob) {
			say(gate, "--fail-if %s: %s was muted, so it cannot be compared",
			    rule->text, name);
			gate->failed = true;
		} else if (change->verdict == XR_NOISY && change->ratio > 0 && !gate->strict) {
			say(gate,
			    "note: --fail-if %s passes %s (%s), as its runs differ by more; "
			    "--strict would not",
			    rule->text, name, xr_changes_format_ratio(change->ratio).text);
		}
	}
	report_doubts(gate, rule, changes);
	check_inputs(gate, rule);
}

static void advise_more_runs(const struct gate *gate)
{
	if (gate->more_runs >= XR_MAX_MORE_RUNS)
		say(gate,
		    "it would take over %u more runs of each side to settle it: allow more, "
		    "or use a quieter machine",
		    gate->more_runs);
	else if (gate->more_runs)
		say(gate, "about %u more run%s of each side would settle it", gate->more_runs,
		    gate->more_runs == 1 ? "" : "s");
}

enum xr_gate_outcome xr_gate_check(const struct xr_comparison *comparison, const GArray *rules,
				   bool strict, json_object *root, GPtrArray *findings)
{
	struct gate gate = { .comparison = comparison, .strict = strict, .findings = findings };

	if (root) {
		gate.failures = xr_json_array(root, "failures");
		gate.undecided = xr_json_array(root, "undecided");
	}
	for (unsigned i = 0; i < rules->len; i++)
		apply_rule(&gate, &g_array_index(rules, struct xr_rule, i));
	if (root)
		xr_json_number(root, "more_runs", gate.more_runs);
	if (gate.failed)
		return XR_GATE_FAILED;
	if (!gate.cannot_tell)
		return XR_GATE_PASSED;
	if (!strict)
		return XR_GATE_PASSED_IN_DOUBT;
	advise_more_runs(&gate);
	return XR_GATE_UNDECIDED;
}
