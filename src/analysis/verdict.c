#include "analysis/verdict.h"

#include "analysis/difference.h"

#include <math.h>

#define MIN_WEIGHT 0.01	      /* without a glob, a change worth less of a run's time is ignored */
#define FALSE_ALARM_RISK 0.02 /* of calling any of a rule's functions worse, when none changed */
#define FALSE_PASS_RISK 0.01  /* of excluding a rise that is there */

struct judge {
	const struct xr_comparison *comparison;
	const struct xr_rule *rule;
	double run_ns;	   /* a change is weighed against this */
	double alarm_risk; /* of one test */
	double pass_risk;
};

/* What the runs say about one figure of one function. */
struct finding {
	double values[XR_SIDES];
	double step;
	double allowed; /* the largest step that the rule ignores */
	struct xr_difference difference;
	double noise;
	double reach; /* how far the true step can be from difference.mean */
};

static double median(const struct judge *judge, const struct xr_compared *compared,
		     enum xr_side side, int figure)
{
	return xr_comparison_median(judge->comparison, compared, side, figure);
}

/* The time that a run gains when the metric rises by 1. */
static double ns_per_unit(const struct judge *judge, const struct xr_compared *compared)
{
	double calls = 0, total_ns = 0;

	if (judge->rule->metric < XR_METRIC_CALLS)
		return 1;
	for (enum xr_side side = 0; side < XR_SIDES; side++) {
		calls += median(judge, compared, side, XR_METRIC_CALLS);
		total_ns += median(judge, compared, side, XR_METRIC_TOTAL);
	}
	return judge->rule->metric == XR_METRIC_CALLS ? total_ns / MAX(calls, 1) : calls / XR_SIDES;
}

/* Pairing cancels drift but halves the degrees of freedom, so it is used only where it helps. */
static struct xr_difference estimate(const struct judge *judge, const struct xr_compared *compared,
				     int figure)
{
	const struct xr_runs *sides = judge->comparison->sides;
	struct xr_sample before = { compared->figures[XR_BEFORE][figure], sides[XR_BEFORE].count };
	struct xr_sample after = { compared->figures[XR_AFTER][figure], sides[XR_AFTER].count };
	struct xr_difference unpaired = xr_difference_unpaired(before, after);

	if (!judge->comparison->paired)
		return unpaired;

	struct xr_difference paired = xr_difference_paired(before, after);

	return xr_difference_margin(&paired, judge->alarm_risk) <
			       xr_difference_margin(&unpaired, judge->alarm_risk)
		       ? paired
		       : unpaired;
}

static struct finding examine(const struct judge *judge, const struct xr_compared *compared,
			      int figure, double run_ns)
{
	struct finding finding = { .difference = estimate(judge, compared, figure) };

	for (enum xr_side side = 0; side < XR_SIDES; side++)
		finding.values[side] = median(judge, compared, side, figure);
	finding.step = finding.values[XR_AFTER] - finding.values[XR_BEFORE];
	finding.allowed = judge->rule->ratio * finding.values[XR_BEFORE];
	if (!judge->rule->glob)
		finding.allowed =
			fmax(finding.allowed, MIN_WEIGHT * run_ns / ns_per_unit(judge, compared));
	finding.noise = xr_difference_margin(&finding.difference, judge->alarm_risk);
	finding.reach = xr_difference_margin(&finding.difference, judge->pass_risk);
	return finding;
}

/* In the next two, `sign` is 1 for a rise and -1 for a fall. Both are false of a NAN. */
static bool is_shown(const struct finding *finding, double sign)
{
	return sign * finding->step > finding->allowed &&
	       sign * finding->difference.mean > finding->noise;
}

static bool is_excluded(const struct finding *finding, double sign)
{
	return sign * finding->step <= finding->allowed &&
	       sign * finding->difference.mean + finding->reach <= finding->allowed;
}

/* Where noise hides the change in a sum, the capped sum may show it. That can prove a change, but
 * not the lack of one, since it is blind to the longest calls. */
static void consult_capped(const struct judge *judge, const struct finding *plain,
			   struct xr_change *change)
{
	const struct xr_compared *compared = change->compared;
	int figure = judge->rule->metric == XR_METRIC_SELF ? XR_FIGURE_CAPPED_SELF
							   : XR_FIGURE_CAPPED_TOTAL;
	struct finding capped = examine(judge, compared, figure, judge->comparison->capped_ns);
	double sign = copysign(1, capped.step);
	double calls = median(judge, compared, XR_BEFORE, XR_METRIC_CALLS);
	double added_calls = median(judge, compared, XR_AFTER, XR_METRIC_CALLS) - calls;

	change->capped_rise_excluded = is_excluded(&capped, 1);
	/* With other calls, the cap means something else: dropping short calls raises it, though no
	 * call got slower. So the count and the plain sum must then point the same way. */
	if (fabs(added_calls) > MIN_WEIGHT * calls &&
	    (sign * added_calls < 0 || sign * plain->step < 0))
		return;
	if (!is_shown(&capped, sign) || is_excluded(plain, sign))
		return;
	change->verdict = sign > 0 ? XR_WORSE : XR_BETTER;
	change->capped_ratio = capped.step / capped.values[XR_BEFORE];
}

/* While the noise is larger than the allowed rise, the estimate says little about where the truth
 * is. The aim is then a margin of half that rise, which settles all but the closest cases. */
static unsigned forecast_runs(const struct judge *judge, const struct finding *finding)
{
	double rise = fmax(finding->step, finding->difference.mean);
	double target = finding->allowed - rise;

	if (finding->reach > finding->allowed || rise > finding->allowed)
		target = fmax(finding->difference.mean, finding->allowed) / 2;
	return xr_difference_more_runs(&finding->difference, judge->pass_risk, target,
				       XR_MAX_MORE_RUNS);
}

static struct xr_change judge_function(const struct judge *judge,
				       const struct xr_compared *compared)
{
	struct finding plain = examine(judge, compared, judge->rule->metric, judge->run_ns);
	struct xr_change change = {
		.compared = compared,
		.values = { plain.values[XR_BEFORE], plain.values[XR_AFTER] },
		.ratio = plain.values[XR_AFTER] / plain.values[XR_BEFORE] - 1,
		.noise = plain.noise,
		.weight_ns = isnan(plain.step) ? 0 : plain.step * ns_per_unit(judge, compared),
		.capped_ratio = NAN,
		.max_ratio = (plain.difference.mean + plain.reach) / plain.values[XR_BEFORE],
	};

	if (compared->muted) {
		change.verdict = XR_PARTIAL;
		return change;
	}
	if (is_shown(&plain, 1) || is_shown(&plain, -1))
		change.verdict = plain.step > 0 ? XR_WORSE : XR_BETTER;
	else if (fabs(plain.step) > plain.allowed)
		change.verdict = plain.difference.runs < 2 ? XR_UNSURE : XR_NOISY;
	if (!xr_change_is_real(&change) && judge->rule->metric <= XR_METRIC_TOTAL)
		consult_capped(judge, &plain, &change);
	change.rise_excluded = is_excluded(&plain, 1);
	if (change.verdict != XR_WORSE && !change.rise_excluded && !isnan(plain.reach))
		change.more_runs = forecast_runs(judge, &plain);
	return change;
}

static bool is_covered(const struct xr_rule *rule, const struct xr_compared *compared)
{
	return !rule->glob || xr_pattern_matches(rule->glob, compared->entry->names);
}

/* Whether the function is large enough for the rule to call it worse or better at all. */
static bool is_candidate(const struct judge *judge, const struct xr_compared *compared)
{
	int figure = judge->rule->metric < XR_METRIC_CALLS ? judge->rule->metric : XR_METRIC_TOTAL;

	return judge->rule->glob ||
	       fmax(median(judge, compared, XR_BEFORE, figure),
		    median(judge, compared, XR_AFTER, figure)) >= MIN_WEIGHT * judge->run_ns;
}

/* Every test is another chance to be wrong, so the risk is divided among them (Bonferroni). A pass
 * needs every function to pass, so more functions do not add to its risk. */
static void divide_risks(struct judge *judge)
{
	const GPtrArray *functions = judge->comparison->functions;
	unsigned candidates = 0, estimates = judge->comparison->paired ? 2 : 1;
	unsigned figures = judge->rule->metric <= XR_METRIC_TOTAL ? 2 : 1;

	for (unsigned i = 0; i < functions->len; i++)
		candidates += is_covered(judge->rule, functions->pdata[i]) &&
			      is_candidate(judge, functions->pdata[i]);
	judge->alarm_risk = FALSE_ALARM_RISK / MAX(candidates, 1) / estimates / figures;
	judge->pass_risk = FALSE_PASS_RISK / estimates;
}

/* A server may be idle for most of a run, so time on the CPU is set against the function that has
 * the most of it. */
static double run_ns_of(const struct judge *judge)
{
	const GPtrArray *functions = judge->comparison->functions;
	double most_ns = 0;

	if (judge->rule->metric != XR_METRIC_CPU)
		return judge->comparison->traced_ns[XR_BEFORE];
	for (unsigned i = 0; i < functions->len; i++)
		most_ns =
			fmax(most_ns, median(judge, functions->pdata[i], XR_BEFORE, XR_METRIC_CPU));
	return most_ns;
}

static int weightiest_first(const void *left, const void *right)
{
	const struct xr_change *a = left, *b = right;
	int by_name = strcmp(xr_names_full(a->compared->entry->names),
			     xr_names_full(b->compared->entry->names));

	if (xr_change_is_real(a) != xr_change_is_real(b))
		return xr_change_is_real(b) - xr_change_is_real(a);
	if (fabs(a->weight_ns) != fabs(b->weight_ns))
		return fabs(a->weight_ns) < fabs(b->weight_ns) ? 1 : -1;
	return by_name ? by_name : g_strcmp0(a->compared->place, b->compared->place);
}

GArray *xr_comparison_changes(const struct xr_comparison *comparison, const struct xr_rule *rule)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct xr_change));
	struct judge judge = { .comparison = comparison, .rule = rule };

	judge.run_ns = run_ns_of(&judge);
	divide_risks(&judge);
	for (unsigned i = 0; i < comparison->functions->len; i++) {
		if (!is_covered(rule, comparison->functions->pdata[i]))
			continue;

		struct xr_change change = judge_function(&judge, comparison->functions->pdata[i]);

		g_array_append_val(changes, change);
	}
	g_array_sort(changes, weightiest_first);
	return changes;
}
