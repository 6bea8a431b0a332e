#include "wording/changes.h"

#include <math.h>
#include <stdio.h>

const char *const xr_metric_names[] = { "self", "total", "cpu", "calls", "p50", "p99", NULL };
const char *const xr_side_names[XR_SIDES] = { "before", "after" };
const char *const xr_verdict_names[XR_VERDICTS] = {
	[XR_SAME] = "same",   [XR_WORSE] = "worse",   [XR_BETTER] = "better",
	[XR_NOISY] = "noisy", [XR_UNSURE] = "unsure", [XR_PARTIAL] = "partial",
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

struct xr_change_text xr_change_describe(const struct xr_comparison *comparison,
					 const struct xr_change *change)
{
	const struct xr_compared *compared = change->compared;
	double calls =
		xr_comparison_median(comparison, compared, XR_AFTER, XR_METRIC_CALLS) /
			xr_comparison_median(comparison, compared, XR_BEFORE, XR_METRIC_CALLS) -
		1;
	struct xr_change_text text = {
		xr_changes_format_ratio(change->ratio), { "?" }, { "=" }, { "" }
	};

	if (!isnan(change->noise))
		text.noise = xr_format_percent(change->noise, change->values[XR_BEFORE]);
	if (calls != 0)
		text.calls = xr_changes_format_ratio(calls);
	if (!isnan(change->capped_ratio))
		g_snprintf(text.remarks.text, sizeof(text.remarks.text), "[capped: %s] ",
			   xr_changes_format_ratio(change->capped_ratio).text);
	return text;
}

/* Being kept off the CPU lengthens a few calls, which sways a sum but not a median. */
static void point_to_medians(GPtrArray *sentences, const struct xr_comparison *comparison,
			     const struct xr_rule *rule, const GArray *changes)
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

		g_ptr_array_add(sentences,
				g_strdup_printf("The runs are noisy, but the median call of %s "
						"changed by %s: see --metric p50.",
						name, xr_changes_format_ratio(median->ratio).text));
		return;
	}
}

static const char *doubt_about_runs(const struct xr_comparison *comparison)
{
	unsigned before = comparison->sides[XR_BEFORE].count,
		 after = comparison->sides[XR_AFTER].count;

	if (MAX(before, after) < 2)
		return "One run cannot tell a change from noise: record about five into each "
		       "folder.";
	if (MIN(before, after) < 2)
		return "One run cannot tell its own noise, so the other side's stands in for it.";
	if (!comparison->paired)
		return "The runs were not interleaved, so any drift in the machine's speed is in "
		       "the change.";
	return NULL;
}

GPtrArray *xr_changes_summary(const struct xr_comparison *comparison, const struct xr_rule *rule,
			      const GArray *changes)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	const char *doubt = doubt_about_runs(comparison);
	unsigned counts[XR_VERDICTS] = { 0 };
	bool any_capped = false;

	for (unsigned i = 0; i < changes->len; i++) {
		counts[g_array_index(changes, struct xr_change, i).verdict]++;
		any_capped |= !isnan(g_array_index(changes, struct xr_change, i).capped_ratio);
	}
	g_ptr_array_add(
		sentences,
		g_strdup_printf(
			"%u worse and %u better of %u function%s. Traced time: %s before, %s "
			"after; runs: %u and %u%s.",
			counts[XR_WORSE], counts[XR_BETTER], changes->len,
			changes->len == 1 ? "" : "s",
			xr_changes_format_value(XR_METRIC_SELF, comparison->traced_ns[XR_BEFORE])
				.text,
			xr_changes_format_value(XR_METRIC_SELF, comparison->traced_ns[XR_AFTER])
				.text,
			comparison->sides[XR_BEFORE].count, comparison->sides[XR_AFTER].count,
			comparison->paired ? ", paired" : ""));
	if (doubt)
		g_ptr_array_add(sentences, g_strdup(doubt));
	if (any_capped)
		g_ptr_array_add(sentences,
				g_strdup("capped: noise hides the change in the sum, but not with "
					 "each call capped at the median."));
	if (rule->metric <= XR_METRIC_TOTAL)
		point_to_medians(sentences, comparison, rule, changes);
	return sentences;
}
