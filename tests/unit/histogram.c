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

/* Values below 128 have a bucket each. */
START_TEST(large_counts_stay_exact_in_buckets)
{
	static const uint64_t values[] = { 60, 127, 3, 61, 90 };
	static const uint64_t counts[128] = {
		[3] = 70000, [60] = 256, [61] = 255, [90] = 1, [127] = 513
	};
	struct xr_histogram part = { 0 }, both = { 0 };
	uint64_t value, count, total = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		for (uint64_t left = counts[values[i]]; left; left--)
			xr_histogram_add(&part, values[i], &(size_t){ 0 });
	xr_histogram_merge(&both, &part);
	xr_histogram_merge(&both, &part);
	ck_assert(!xr_histogram_is_exact(&both));
	for (size_t position = 0; xr_histogram_next(&both, &position, &value, &count);
	     total += count)
		ck_assert_uint_eq(count, 2 * counts[value]);
	ck_assert_uint_eq(total, 2 * part.count);
	xr_histogram_fini(&part);
	xr_histogram_fini(&both);
}
END_TEST

START_TEST(a_value_past_32_bits_keeps_the_earlier_ones)
{
	static const uint64_t values[] = { 7, UINT32_MAX, 5, UINT64_C(1) << 32, 6 };
	struct xr_histogram histogram = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		xr_histogram_add(&histogram, values[i], &(size_t){ 0 });
		ck_assert_uint_eq(xr_histogram_percentile(&histogram, 0), i < 2 ? 7 : 5);
	}
	ck_assert_uint_eq(xr_histogram_percentile(&histogram, 20), 6);
	ck_assert_uint_eq(xr_histogram_percentile(&histogram, 60), UINT32_MAX);
	xr_histogram_fini(&histogram);
}
END_TEST

XR_SUITE(histogram, large_counts_stay_exact_in_buckets, a_value_past_32_bits_keeps_the_earlier_ones,
	 percentiles_are_exact_while_the_budget_lasts, percentiles_are_within_one_percent_beyond_it)
