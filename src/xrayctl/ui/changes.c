#include "xrayctl/ui/changes.h"

#include "xrayctl/ui/table.h"

#include <math.h>
#include <stdio.h>

static const enum xr_style verdict_styles[XR_VERDICTS] = {
	[XR_SAME] = XR_STYLE_DIM,    [XR_WORSE] = XR_STYLE_RED,	   [XR_BETTER] = XR_STYLE_GREEN,
	[XR_NOISY] = XR_STYLE_PLAIN, [XR_UNSURE] = XR_STYLE_PLAIN, [XR_PARTIAL] = XR_STYLE_YELLOW,
};

static void add_row(const struct xr_comparison *comparison, int metric,
		    const struct xr_change *change, struct xr_table *table)
{
	const struct xr_change_text text = xr_change_describe(comparison, change);
	g_autofree char *name = xr_changes_name(change->compared);

	for (int side = 0; side < XR_SIDES; side++)
		xr_table_add(table, xr_changes_format_value(metric, change->values[side]).text);
	xr_table_add(table, text.change.text);
	xr_table_add(table, text.noise.text);
	xr_table_add(table, text.calls.text);
	xr_table_add(table, xr_verdict_names[change->verdict]);
	xr_table_style(table, verdict_styles[change->verdict]);
	xr_table_add_label(table, text.remarks.text, name, "");
}

void xr_changes_print(const struct xr_comparison *comparison, const struct xr_rule *rule,
		      const GArray *changes, uint64_t top)
{
	const char *metric = xr_metric_names[rule->metric];
	g_autofree char *headings = g_strdup_printf(
		">%s before|>%s after|>change|>noise|>calls|verdict|function", metric, metric);
	struct xr_table *table = xr_table_new(headings);
	const struct xr_change *all = (const struct xr_change *)changes->data;
	g_autoptr(GPtrArray) summary = xr_changes_summary(comparison, rule, changes);
	unsigned shown = 0;

	for (; shown < changes->len && (!top || shown < top || xr_change_is_real(&all[shown]));
	     shown++)
		add_row(comparison, rule->metric, &all[shown], table);
	xr_table_finish(table);
	if (shown < changes->len)
		printf("and %u more\n", changes->len - shown);
	putchar('\n');
	for (unsigned i = 0; i < summary->len; i++)
		puts(summary->pdata[i]);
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
	xr_json_string(object, "verdict", xr_verdict_names[change->verdict]);
	return object;
}
