#include "suite.h"

#include "common/units.h"

#include <errno.h>

typedef int parser(const char *text, uint64_t *result);

static void expect_value(parser *parse, const char *text, uint64_t expected)
{
	uint64_t value = 0;

	ck_assert_msg(parse(text, &value) == 0, "'%s' was refused", text);
	ck_assert_msg(value == expected, "'%s' gave %ju", text, (uintmax_t)value);
}

static void expect_error(parser *parse, const char *text, int expected)
{
	uint64_t value = 7;
	int error = parse(text, &value);

	ck_assert_msg(error == expected, "'%s' returned %d", text, error);
	ck_assert_msg(value == 7, "'%s' changed the result", text);
}

START_TEST(sizes_are_powers_of_1024)
{
	expect_value(xr_parse_size, "512", 512);
	expect_value(xr_parse_size, "64k", 64 << 10);
	expect_value(xr_parse_size, "32 MiB", 32 << 20);
	expect_value(xr_parse_size, "4G", UINT64_C(4) << 30);
	expect_value(xr_parse_size, "1.5M", 3 << 19);
}
END_TEST

START_TEST(durations_need_a_unit_unless_zero)
{
	expect_value(xr_parse_duration, "0", 0);
	expect_value(xr_parse_duration, "5us", 5000);
	expect_value(xr_parse_duration, "5µs", 5000);
	expect_value(xr_parse_duration, ".5ms", 500000);
	expect_value(xr_parse_duration, "2m", 120 * XR_NS_PER_S);
	expect_value(xr_parse_duration, "1.0000000019s", XR_NS_PER_S + 1);
	expect_error(xr_parse_duration, "5", -EINVAL);
}
END_TEST

START_TEST(percentages_become_parts_per_million)
{
	expect_value(xr_parse_percent, "5%", 50000);
	expect_value(xr_parse_percent, "0.25%", 2500);
	expect_error(xr_parse_percent, "5", -EINVAL);
}
END_TEST

START_TEST(counts_are_whole_numbers)
{
	expect_value(xr_parse_count, "18446744073709551615", UINT64_MAX);
	expect_error(xr_parse_count, "1.5", -EINVAL);
	expect_error(xr_parse_count, "1K", -EINVAL);
}
END_TEST

START_TEST(malformed_numbers_are_refused)
{
	static const char *const texts[] = {
		"", ".", "K", "-1", "+1", "1,5M", "0x10", "1e3", "1KK"
	};

	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		expect_error(xr_parse_size, texts[i], -EINVAL);
}
END_TEST

START_TEST(values_past_64_bits_are_out_of_range)
{
	expect_error(xr_parse_count, "18446744073709551616", -ERANGE);
	expect_error(xr_parse_size, "17179869184G", -ERANGE);
	expect_error(xr_parse_duration, "18446744073709551615.999999999h", -ERANGE);
}
END_TEST

XR_SUITE(units, sizes_are_powers_of_1024, durations_need_a_unit_unless_zero,
	 percentages_become_parts_per_million, counts_are_whole_numbers,
	 malformed_numbers_are_refused, values_past_64_bits_are_out_of_range)
