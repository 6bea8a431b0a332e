#include "analysis/compare.h"

#include "util/slots.h"

#include <math.h>

enum {
	ENOUGH_RUNS = 5, /* with these, the spread of the runs is the noise as it stands */
};

struct runs {
	GHashTable *profiles; /* by the run's key */
	const struct xr_process *process;
	struct xr_profile *profile; /* of that process */
};

static void free_profile(void *profile)
{
	xr_profile_fini(profile);
	g_free(profile);
}

static struct xr_profile *profile_of(struct runs *runs, const struct xr_process *process)
{
	if (G_LIKELY(process == runs->process))
		return runs->profile;

	/* A log with no notes is a run by itself. */
	void *key = process->numbers[XR_PROCESS_RUN] ? (void *)process->numbers[XR_PROCESS_RUN]
						     : process->logs->pdata[0];

	runs->process = process;
	runs->profile = g_hash_table_lookup(runs->profiles, key);
	if (!runs->profile) {
		runs->profile = g_new0(struct xr_profile, 1);
		g_hash_table_insert(runs->profiles, key, runs->profile);
	}
	return runs->profile;
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	xr_profile_add_exit(profile_of(data, thread->process), thread, call);
}

static void free_compared(void *pointer)
{
	struct xr_compared *compared = pointer;

	for (int side = 0; side < XR_SIDES; side++)
		for (int metric = 0; metric < XR_METRICS; metric++)
			g_array_unref(compared->values[side][metric]);
	g_free(compared->function.name);
	g_free(compared->function.short_name);
	g_free(compared->function.symbol);
	g_free(compared);
}

static struct xr_compared *compared_of(GHashTable *functions, const struct xr_function *function)
{
	struct xr_compared *compared = g_hash_table_lookup(functions, function->name);

	if (!compared) {
		compared = g_new0(struct xr_compared, 1);
		compared->function.name = g_strdup(function->name);
		compared->function.short_name = g_strdup(function->short_name);
		compared->function.symbol = g_strdup(function->symbol);
		for (int side = 0; side < XR_SIDES; side++)
			for (int metric = 0; metric < XR_METRICS; metric++)
				compared->values[side][metric] = xr_slots_new(sizeof(double), NULL);
		g_hash_table_insert(functions, compared->function.name, compared);
	}
	compared->function.muted |= function->muted;
	return compared;
}

/* Returns the run's traced time. */
static double add_run(struct xr_comparison *comparison, enum xr_side side,
		      const struct xr_profile *profile)
{
	g_autoptr(GPtrArray) rows = xr_profile_rows(profile);

	for (unsigned i = 0; i < rows->len; i++) {
		struct xr_stats *stats = rows->pdata[i];
		struct xr_compared *compared = compared_of(comparison->functions, stats->function);
		int metrics = stats->durations.count ? XR_METRICS : XR_METRIC_P50;

		for (int metric = 0; metric < metrics; metric++)
			g_array_append_vals(compared->values[side][metric],
					    &(double){ (double)xr_stats_value(stats, metric) }, 1);
	}
	return (double)xr_stats_sum(rows, XR_METRIC_SELF);
}

static int rising(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Sorts them, too. */
static double median_of(GArray *array)
{
	const double *values = (const double *)array->data;

	g_array_sort(array, rising);
	return array->len ? (values[array->len / 2] + values[(array->len - 1) / 2]) / 2 : NAN;
}

bool xr_comparison_read(struct xr_comparison *comparison, enum xr_side side, struct xr_trace *trace,
			GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = take_exit };
	g_autoptr(GHashTable) profiles = g_hash_table_new_full(NULL, NULL, NULL, free_profile);
	g_autoptr(GArray) traced = xr_slots_new(sizeof(double), NULL);
	GHashTableIter walk;
	void *profile;

	if (!comparison->functions)
		comparison->functions =
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_compared);
	if (!xr_calls_read(trace, &visitor, &(struct runs){ .profiles = profiles }, error))
		return false;
	g_hash_table_iter_init(&walk, profiles);
	while (g_hash_table_iter_next(&walk, NULL, &profile)) {
		double traced_ns = add_run(comparison, side, profile);

		g_array_append_val(traced, traced_ns);
	}
	comparison->runs[side] = traced->len;
	comparison->traced_ns[side] = median_of(traced);
	return true;
}

/* A run that never called the function spent no time in it, but has no percentile. */
static double median_run(const struct xr_comparison *comparison, const struct xr_compared *compared,
			 enum xr_side side, enum xr_metric metric)
{
	if (metric < XR_METRIC_P50)
		g_array_set_size(compared->values[side][metric], comparison->runs[side]);
	return median_of(compared->values[side][metric]);
}

/* Whatever disturbs a run only adds time, so the slowest quarter of the sorted runs is left out.
 * Fewer runs than enough show less than their true spread, and more pin the median down better. */
static double noise_of(const GArray *array)
{
	const double *values = (const double *)array->data;

	if (array->len < 2)
		return NAN;

	double scarcity = (double)ENOUGH_RUNS / array->len;

	return (values[array->len - 1 - array->len / 4] - values[0]) *
	       MAX(scarcity, sqrt(scarcity));
}

static double weigh(const struct xr_comparison *comparison, const struct xr_compared *compared,
		    enum xr_metric metric, double step)
{
	double calls = 0, total_ns = 0;

	if (metric < XR_METRIC_CALLS)
		return step;
	for (enum xr_side side = 0; side < XR_SIDES; side++) {
		calls += median_run(comparison, compared, side, XR_METRIC_CALLS);
		total_ns += median_run(comparison, compared, side, XR_METRIC_TOTAL);
	}
	return metric == XR_METRIC_CALLS ? step * total_ns / MAX(calls, 1)
					 : step * calls / XR_SIDES;
}

struct xr_change xr_comparison_judge(const struct xr_comparison *comparison,
				     const struct xr_compared *compared, enum xr_metric metric,
				     double min_ratio, double min_weight)
{
	struct xr_change change = { .compared = compared };

	for (enum xr_side side = 0; side < XR_SIDES; side++) {
		change.values[side] = median_run(comparison, compared, side, metric);
		change.noise += noise_of(compared->values[side][metric]);
	}

	double step = change.values[XR_AFTER] - change.values[XR_BEFORE];

	change.ratio = change.values[XR_AFTER] / change.values[XR_BEFORE] - 1;
	change.weight_ns = isnan(step) ? 0 : weigh(comparison, compared, metric, step);
	if (compared->function.muted)
		change.verdict = XR_PARTIAL;
	else if (isnan(step) || fabs(step) <= min_ratio * change.values[XR_BEFORE] ||
		 fabs(change.weight_ns) < min_weight * comparison->traced_ns[XR_BEFORE])
		change.verdict = XR_SAME;
	else if (fabs(step) <= change.noise)
		change.verdict = XR_NOISY;
	else if (isnan(change.noise))
		change.verdict = XR_UNSURE;
	else
		change.verdict = step > 0 ? XR_WORSE : XR_BETTER;
	return change;
}

static int weightiest_first(const void *left, const void *right)
{
	const struct xr_change *a = left, *b = right;

	if (xr_change_is_real(a) != xr_change_is_real(b))
		return xr_change_is_real(b) - xr_change_is_real(a);
	if (fabs(a->weight_ns) != fabs(b->weight_ns))
		return fabs(a->weight_ns) < fabs(b->weight_ns) ? 1 : -1;
	return strcmp(a->compared->function.name, b->compared->function.name);
}

GArray *xr_comparison_changes(const struct xr_comparison *comparison, const struct xr_rule *rule)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct xr_change));
	GHashTableIter walk;
	struct xr_compared *compared;

	g_hash_table_iter_init(&walk, comparison->functions);
	while (g_hash_table_iter_next(&walk, NULL, (void **)&compared)) {
		if (rule->glob && !xr_function_matches(&compared->function, rule->glob))
			continue;

		struct xr_change change =
			xr_comparison_judge(comparison, compared, rule->metric, rule->ratio,
					    rule->glob ? 0 : XR_MIN_WEIGHT);

		g_array_append_val(changes, change);
	}
	g_array_sort(changes, weightiest_first);
	return changes;
}

void xr_comparison_fini(struct xr_comparison *comparison)
{
	g_clear_pointer(&comparison->functions, g_hash_table_unref);
}
