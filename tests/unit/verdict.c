/* The statistics of `xrayctl diff`, on made-up runs with seeded noise. */
#include "analysis/verdict.h"

#include "analysis/difference.h"
#include "suite.h"

#include <math.h>

enum {
	TRIALS = 200,
	FUNCTIONS = 10,
};

/* Function 0 takes `factor` times as long after. Each time is off by a normal `noise`, and both
 * runs of a pair by a normal `drift`. Both are standard deviations of the logarithm. */
struct experiment {
	unsigned runs[XR_SIDES];
	double factor;
	double noise;
	double drift;
	bool interleaved;
};

struct outcomes {
	unsigned worse; /* trials in which some function was */
	unsigned passed;
	unsigned more_runs; /* the mean forecast of the other trials */
};

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static void make_run(struct xr_runs *runs, unsigned run, double scale, double factor, double noise,
		     GRand *random)
{
	for (unsigned i = 0; i < FUNCTIONS; i++) {
		char name[] = { (char)('a' + i), '\0' };
		struct xr_function_names *names = xr_names_new(name, NULL);
		double **figures = xr_runs_function(runs, i, names, false)->figures;
		double ns = 1e6 * scale * (i ? 1 : factor) * exp(noise * normal(random));

		xr_names_unref(names);
		figures[XR_METRIC_SELF][run] = figures[XR_FIGURE_CAPPED_SELF][run] = ns;
		figures[XR_METRIC_CALLS][run] = 1;
		runs->traced_ns[run] += ns;
	}
}

static void make_comparison(struct xr_comparison *comparison, const struct experiment *experiment,
			    GRand *random)
{
	for (int side = 0; side < XR_SIDES; side++)
		xr_runs_init(&comparison->sides[side], experiment->runs[side]);
	for (unsigned run = 0; run < MAX(experiment->runs[0], experiment->runs[1]); run++) {
		double scale = exp(experiment->drift * normal(random));

		for (unsigned side = 0; side < XR_SIDES; side++) {
			if (run >= experiment->runs[side])
				continue;
			/* The sides swap places in every other pair. */
			comparison->sides[side].start_ns[run] = experiment->interleaved
									? 2 * run + (side + run) % 2
									: 10000 * side + run;
			make_run(&comparison->sides[side], run, scale,
				 side ? experiment->factor : 1, experiment->noise, random);
		}
	}
	xr_comparison_match(comparison);
	ck_assert(comparison->paired == experiment->interleaved);
}

static struct outcomes try_gate(struct experiment experiment)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct outcomes outcomes = { 0 };

	for (int trial = 0; trial < TRIALS; trial++) {
		struct xr_comparison comparison = { 0 };
		bool worse = false, passed = true;
		unsigned more_runs = 0;

		make_comparison(&comparison, &experiment, random);

		g_autoptr(GArray) changes = xr_comparison_changes(
			&comparison, &(struct xr_rule){ .metric = XR_METRIC_SELF, .ratio = 0.1 });

		ck_assert_uint_eq(changes->len, FUNCTIONS);
		for (unsigned i = 0; i < changes->len; i++) {
			const struct xr_change *change =
				&g_array_index(changes, struct xr_change, i);

			worse |= change->verdict == XR_WORSE;
			passed &= change->rise_excluded;
			more_runs = MAX(more_runs, change->more_runs);
		}
		outcomes.worse += worse;
		outcomes.passed += passed;
		outcomes.more_runs += worse ? 0 : more_runs;
		xr_comparison_fini(&comparison);
	}
	outcomes.more_runs /= MAX(TRIALS - outcomes.worse - outcomes.passed, 1);
	return outcomes;
}

START_TEST(quantiles_match_the_printed_tables)
{
	ck_assert_double_eq_tol(xr_student_quantile(0.025, 1), 12.706, 0.001);
	ck_assert_double_eq_tol(xr_student_quantile(0.01, 2), 6.965, 0.001);
	ck_assert_double_eq_tol(xr_student_quantile(0.05, 3), 2.353, 0.001);
	ck_assert_double_eq_tol(xr_student_quantile(0.025, 4), 2.776, 0.001);
	ck_assert_double_eq_tol(xr_student_quantile(0.0005, 7), 5.408, 0.001);
	ck_assert_double_eq_tol(xr_student_quantile(0.005, 120), 2.617, 0.001);
}
END_TEST

START_TEST(equal_builds_are_rarely_worse_at_any_noise)
{
	static const double noises[] = { 0.01, 0.1, 0.5 };

	for (size_t i = 0; i < G_N_ELEMENTS(noises); i++) {
		ck_assert_uint_le(
			try_gate((struct experiment){ { 5, 5 }, 1, noises[i], 0, true }).worse,
			TRIALS / 25);
		ck_assert_uint_le(
			try_gate((struct experiment){ { 2, 2 }, 1, noises[i], 0, false }).worse,
			TRIALS / 25);
	}
	ck_assert_uint_le(try_gate((struct experiment){ { 1, 5 }, 1, 0.1, 0, false }).worse,
			  TRIALS / 25);
}
END_TEST

START_TEST(a_regression_never_passes_at_any_noise)
{
	static const double noises[] = { 0.01, 0.05, 0.2, 1 };

	for (size_t i = 0; i < G_N_ELEMENTS(noises); i++)
		ck_assert_uint_eq(
			try_gate((struct experiment){ { 5, 5 }, 1.25, noises[i], 0, true }).passed,
			0);
}
END_TEST

START_TEST(quiet_runs_settle_it)
{
	ck_assert_uint_eq(try_gate((struct experiment){ { 5, 5 }, 1, 0.01, 0, true }).passed,
			  TRIALS);
	ck_assert_uint_eq(try_gate((struct experiment){ { 5, 5 }, 1.25, 0.02, 0, true }).worse,
			  TRIALS);
	ck_assert_uint_ge(try_gate((struct experiment){ { 1, 5 }, 1.25, 0.005, 0, false }).worse,
			  TRIALS * 9 / 10);
}
END_TEST

START_TEST(pairing_cancels_drift)
{
	ck_assert_uint_ge(try_gate((struct experiment){ { 5, 5 }, 1, 0.005, 0.15, true }).passed,
			  TRIALS * 9 / 10);
	ck_assert_uint_le(try_gate((struct experiment){ { 5, 5 }, 1, 0.005, 0.15, false }).passed,
			  TRIALS / 10);
	ck_assert_uint_ge(try_gate((struct experiment){ { 8, 8 }, 1.25, 0.005, 0.15, true }).worse,
			  TRIALS * 9 / 10);
	ck_assert_uint_le(try_gate((struct experiment){ { 8, 8 }, 1.25, 0.005, 0.15, false }).worse,
			  TRIALS / 2);
}
END_TEST

START_TEST(the_forecast_number_of_runs_is_about_right)
{
	struct outcomes first = try_gate((struct experiment){ { 5, 5 }, 1, 0.06, 0, true });
	unsigned enough = 5 + first.more_runs, too_few = 5 + first.more_runs / 5;

	ck_assert_uint_le(first.passed, TRIALS / 10);
	ck_assert_uint_ge(
		try_gate((struct experiment){ { enough, enough }, 1, 0.06, 0, true }).passed,
		TRIALS * 8 / 10);
	ck_assert_uint_le(
		try_gate((struct experiment){ { too_few, too_few }, 1, 0.06, 0, true }).passed,
		TRIALS * 8 / 10);
}
END_TEST

XR_SUITE(verdict, quantiles_match_the_printed_tables, equal_builds_are_rarely_worse_at_any_noise,
	 a_regression_never_passes_at_any_noise, quiet_runs_settle_it, pairing_cancels_drift,
	 the_forecast_number_of_runs_is_about_right)
