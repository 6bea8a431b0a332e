#include "xrayctl/ui/changes.h"

#include "xrayctl/ui/table.h"

#include <math.h>
#include <stdio.h>

const char *const xr_metric_names[] = { "self", "total", "cpu", "calls", "p50", "p99", NULL };
const char *const xr_side_names[XR_SIDES] = { "before", "after" };

static const struct {
	const char *name;
	enum xr_style style;
} verdicts[XR_VERDICTS] = {
	[XR_SAME] = { "same", XR_STYLE_DIM },	    [XR_WORSE] = { "worse", XR_STYLE_RED },
	[XR_BETTER] = { "better", XR_STYLE_GREEN }, [XR_NOISY] = { "noisy", XR_STYLE_PLAIN },
	[XR_UNSURE] = { "unsure", XR_STYLE_PLAIN }, [XR_PARTIAL] = { "partial", XR_STYLE_YELLOW },
};

struct xr_formatted xr_changes_format_value(int metric, double value)
{
	if (isnan(value))
		return (struct xr_formatted){ "-" };
	return (metric == XR_METRIC_CALLS ? xr_format_count : xr_format_ns)((uint64_t)round(value));
}

struct xr_formatted xr_changes_format_ratio(double ratio)
{
	struct xr_formatted out = { "-" };

	if (isinf(ratio))
		return (struct xr_formatted){ "new" };
	if (ratio == -1)
		return (struct xr_formatted){ "gone" };
	if (!isnan(ratio))
		snprintf(out.text, sizeof(out.text), "%+.1f%%", 100 * ratio);
	return out;
}

char *xr_changes_name(const struct xr_compared *compared)
{
	struct xr_function_names *names = compared->entry->names;
	g_autofree char *place = compared->place ? g_strdup_printf(" [%s]", compared->place) : NULL;

	return g_strconcat(xr_names_full(names), xr_names_is_deleting(names) ? " [deleting]" : "",
			   place, NULL);
}

static void add_row(const struct xr_comparison *comparison, int metric,
		    const struct xr_change *change, struct xr_table *table)
{
	const struct xr_compared *compared = change->compared;
	double calls =
		xr_comparison_median(comparison, compared, XR_AFTER, XR_METRIC_CALLS) /
			xr_comparison_median(comparison, compared, XR_BEFORE, XR_METRIC_CALLS) -
		1;
	g_autofree char *name = xr_changes_name(compared);

	xr_table_add(table, xr_changes_format_value(metric, change->values[XR_BEFORE]).text);
	xr_table_add(table, xr_changes_format_value(metric, change->values[XR_AFTER]).text);
	xr_table_add(table, xr_changes_format_ratio(change->ratio).text);
	xr_table_add(table,
		     isnan(change->noise)
			     ? "?"
			     : xr_format_percent(change->noise, change->values[XR_BEFORE]).text);
	xr_table_add(table, calls == 0 ? "=" : xr_changes_format_ratio(calls).text);
	xr_table_add(table, verdicts[change->verdict].name);
	xr_table_style(table, verdicts[change->verdict].style);
	if (isnan(change->capped_ratio))
		xr_table_add_label(table, "", name, "");
	else
		xr_table_addf(table, "[capped: %s] %s",
			      xr_changes_format_ratio(change->capped_ratio).text, name);
}

/* Being kept off the CPU lengthens a few calls, which sways a sum but not a median. */
static void point_to_medians(const struct xr_comparison *comparison, const struct xr_rule *rule,
			     const GArray *changes)
{
	g_autoptr(GArray) medians = xr_comparison_changes(
		comparison, &(struct xr_rule){ .metric = XR_METRIC_P50, .ratio = rule->ratio });
	g_autoptr(GHashTable) real = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < medians->len; i++) {
		struct xr_change *median = &g_array_index(medians, struct xr_change, i);

		if (xr_change_is_real(median))
			g_hash_table_insert(real, (void *)median->compared, median);
	}
	for (unsigned i = 0; i < changes->len; i++) {
		const struct xr_change *change = &g_array_index(changes, struct xr_change, i);
		const struct xr_change *median = g_hash_table_lookup(real, change->compared);

		if (!median || xr_change_is_real(change) ||
		    !(change->noise > fabs(median->weight_ns) / 2))
			continue;

		g_autofree char *name = xr_text_safe(change->compared->entry->names->short_name);

		printf("The runs are noisy, but the median call of %s changed by %s: see --metric "
		       "p50.\n",
		       name, xr_changes_format_ratio(median->ratio).text);
		return;
	}
}

static void print_summary(const struct xr_comparison *comparison, const GArray *changes)
{
	unsigned before = comparison->sides[XR_BEFORE].count,
		 after = comparison->sides[XR_AFTER].count;
	unsigned counts[XR_VERDICTS] = { 0 };
	bool any_capped = false;

	for (unsigned i = 0; i < changes->len; i++) {
		counts[g_array_index(changes, struct xr_change, i).verdict]++;
		any_capped |= !isnan(g_array_index(changes, struct xr_change, i).capped_ratio);
	}
	printf("\n%u worse and %u better of %u functions. Traced time: %s before, %s after; "
	       "runs: %u and %u%s.\n",
	       counts[XR_WORSE], counts[XR_BETTER], changes->len,
	       xr_changes_format_value(XR_METRIC_SELF, comparison->traced_ns[XR_BEFORE]).text,
	       xr_changes_format_value(XR_METRIC_SELF, comparison->traced_ns[XR_AFTER]).text,
	       before, after, comparison->paired ? ", paired" : "");
	if (MAX(before, after) < 2)
		puts("One run cannot tell a change from noise: record about five into each "
		     "folder.");
	else if (MIN(before, after) < 2)
		puts("One run cannot tell its own noise, so the other side's stands in for it.");
	else if (!comparison->paired)
		puts("The runs were not interleaved, so any drift in the machine's speed is in the "
		     "change.");
	if (any_capped)
		puts("capped: noise hides the change in the sum, but not with each call capped at "
		     "the median.");
}

void xr_changes_print(const struct xr_comparison *comparison, const struct xr_rule *rule,
		      const GArray *changes, uint64_t top)
{
	const char *metric = xr_metric_names[rule->metric];
	g_autofree char *headings = g_strdup_printf(
		">%s before|>%s after|>change|>noise|>calls|verdict|function", metric, metric);
	struct xr_table *table = xr_table_new(headings);
	const struct xr_change *all = (const struct xr_change *)changes->data;
	unsigned shown = 0;

	for (; shown < changes->len && (!top || shown < top || xr_change_is_real(&all[shown]));
	     shown++)
		add_row(comparison, rule->metric, &all[shown], table);
	xr_table_finish(table);
	if (shown < changes->len)
		printf("and %u more\n", changes->len - shown);
	print_summary(comparison, changes);
	if (rule->metric <= XR_METRIC_TOTAL)
		point_to_medians(comparison, rule, changes);
}

static void add_value(json_object *object, const char *key, double value)
{
	if (isnan(value))
		xr_json_string(object, key, NULL);
	else
		xr_json_number(object, key, (uint64_t)round(fmin(value, 0x1p63)));
}

json_object *xr_changes_add_json(const struct xr_change *change, int metric, json_object *array)
{
	json_object *object = xr_json_object(array, NULL);

	xr_json_string(object, "name", xr_names_full(change->compared->entry->names));
	xr_json_string(object, "place", change->compared->place);
	xr_json_string(object, "metric", xr_metric_names[metric]);
	add_value(object, "before", change->values[XR_BEFORE]);
	add_value(object, "after", change->values[XR_AFTER]);
	add_value(object, "noise", change->noise);
	xr_json_fraction(object, "change", change->ratio);
	xr_json_fraction(object, "capped_change", change->capped_ratio);
	xr_json_string(object, "verdict", verdicts[change->verdict].name);
	return object;
}
