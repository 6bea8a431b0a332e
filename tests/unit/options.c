#include "suite.h"

#include "common/options.h"

#include <glib.h>

static GString *complaints;

static void complain(const char *message)
{
	g_string_append_printf(complaints, "%s\n", message);
}

static struct xr_options parse(const char *text)
{
	struct xr_options options;

	complaints = complaints ? g_string_truncate(complaints, 0) : g_string_new(NULL);
	xr_options_init(&options);
	xr_options_parse(&options, text, complain);
	return options;
}

START_TEST(every_key_takes_effect)
{
	struct xr_options options =
		parse("mode=flight start=off buffer=1.5M when_full=wait only=a min_duration=5us\n"
		      "\tmax_depth=3 budget=2.5% trigger=a@b@1ms cpu=exact clock=monotonic out=/x "
		      "collector=none help=1\r\n");

	ck_assert_str_eq(complaints->str, "");
	ck_assert(options.mode == XR_MODE_FLIGHT && options.when_full == XR_FULL_WAIT &&
		  options.clock == XR_CLOCK_IS_MONOTONIC);
	ck_assert(options.start_off && options.selects && options.triggers && options.exact_cpu &&
		  options.no_collector && options.help);
	ck_assert_uint_eq(options.buffer_bytes, 3 << 19);
	ck_assert_uint_eq(options.min_duration_ns, 5000);
	ck_assert_uint_eq(options.max_depth, 3);
	ck_assert_uint_eq(options.budget_ppm, 25000);
	ck_assert_str_eq(options.out, "/x");
}
END_TEST

START_TEST(a_value_may_be_quoted)
{
	static const char *const cases[][2] = {
		{ "out='a b'", "a b" },	    { "out=\"a 'b'\"", "a 'b'" },
		{ "out=a' 'b", "a b" },	    { "out=\"a\\\"b\\\\\"", "a\"b\\" },
		{ "out=a\\b=c", "a\\b=c" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct xr_options options = parse(cases[i][0]);

		ck_assert_str_eq(options.out, cases[i][1]);
	}
}
END_TEST

START_TEST(a_bad_word_is_named_and_the_others_hold)
{
	static const char *const cases[][2] = {
		{ "colour=red", "colour" },    { "buffer=1K", "1K" },
		{ "buffer=2G", "2G" },	       { "mode=", "mode" },
		{ "mode=fligh", "fligh" },     { "flight", "key=value" },
		{ "budget=5", "PERCENT%" },    { "budget=101%", "101%" },
		{ "trigger=@1ms", "trigger" }, { "max_depth=0", "max_depth" },
		{ "out='a", "quote" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strconcat("start=off ", cases[i][0], NULL);
		struct xr_options options = parse(text);

		ck_assert_msg(strstr(complaints->str, cases[i][1]), "%s gave: %s", cases[i][0],
			      complaints->str);
		ck_assert(strchr(complaints->str, '\n')[1] == '\0');
		ck_assert(options.start_off && options.buffer_bytes == 32 << 20 && !options.mode);
	}
}
END_TEST

XR_SUITE(options, every_key_takes_effect, a_value_may_be_quoted,
	 a_bad_word_is_named_and_the_others_hold)
