#include "suite.h"

#include "util/histogram.h"

#include <glib.h>

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void expect_percentiles(size_t count, size_t budget, bool exact)
{
	g_autoptr(GRand) random = g_rand_new_with_seed((unsigned)count);
	g_autofree uint64_t *values = g_new(uint64_t, count);
	struct xr_histogram histogram = { 0 };

	for (size_t i = 0; i < count; i++) {
		values[i] = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >>
			    g_rand_int_range(random, 0, 64);
		xr_histogram_add(&histogram, values[i], &budget);
	}
	qsort(values, count, sizeof(*values), compare_values);
	ck_assert(xr_histogram_is_exact(&histogram) == exact);
	ck_assert_uint_eq(histogram.min, values[0]);
	ck_assert_uint_eq(histogram.max, values[count - 1]);
	for (unsigned percent = 0; percent < 100; percent++) {
		uint64_t found = xr_histogram_percentile(&histogram, percent);
		uint64_t right = values[count * percent / 100];

		ck_assert_uint_le(MAX(found, right) - MIN(found, right), exact ? 0 : right / 100);
	}
	xr_histogram_fini(&histogram);
}

START_TEST(percentiles_are_exact_while_the_budget_lasts)
{
	expect_percentiles(1, 0, true);
	expect_percentiles(256, 0, true);
	expect_percentiles(50000, XR_HISTOGRAM_BUDGET, true);
}
END_TEST

START_TEST(percentiles_are_within_one_percent_beyond_it)
{
	expect_percentiles(257, 0, false);
	expect_percentiles(50000, 1000, false);
}
END_TEST

XR_SUITE(histogram, percentiles_are_exact_while_the_budget_lasts,
	 percentiles_are_within_one_percent_beyond_it)
