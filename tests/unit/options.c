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
		ck_assert(options.start_off && options.buffer_bytes == 50 << 20 && !options.mode);
	}
}
END_TEST

START_TEST(every_word_is_read_in_any_letter_case)
{
	for (const struct xr_option_key *key = xr_option_keys; key->name; key++) {
		g_auto(GStrv) words = g_strsplit(key->value, "|", -1);

		for (char **word = words; *word && g_ascii_islower(*key->value); word++) {
			g_autofree char *lower = g_strconcat(key->name, "=", *word, NULL);
			g_autofree char *upper = g_ascii_strup(lower, -1);
			struct xr_options wanted = parse(lower),
					  got = parse(g_strdelimit(upper, "_", '-'));

			ck_assert_str_eq(complaints->str, "");
			ck_assert_mem_eq(&got, &wanted, offsetof(struct xr_options, selects));
		}
	}
}
END_TEST

START_TEST(on_and_off_have_their_usual_spellings)
{
	static const char *const pairs[][2] = { { "OFF", "On" },     { "0", "1" },
						{ "false", "TRUE" }, { "No", "yes" },
						{ "n", "Y" },	     { "disabled", "enabled" } };

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(pairs); i++) {
		const char *word = pairs[i / 2][i % 2];
		g_autofree char *text =
			g_strdup_printf("start=%s collector=%s help=%s", word, word, word);
		struct xr_options options = parse(text);
		bool is_on = i % 2;

		ck_assert_str_eq(complaints->str, "");
		ck_assert(options.start_off != is_on && options.no_collector != is_on &&
			  options.help == is_on);
	}
	parse("clock=on");
	ck_assert_ptr_nonnull(strstr(complaints->str, "bad value"));
}
END_TEST

START_TEST(an_unreadable_start_counts_as_off)
{
	static const char *const texts[] = { "start=of",
					     "start=",
					     "start",
					     "start = off",
					     "start: off",
					     "start='off",
					     "start=off,mode=flight",
					     "mode=flight,START=off",
					     "\"start=off\"",
					     "--start=off",
					     "out='a start=off",
					     "start=on start=maybe" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		ck_assert_msg(parse(texts[i]).start_off, "%s", texts[i]);
		ck_assert_ptr_nonnull(strstr(complaints->str, "taken as start=off"));
	}
	ck_assert(!parse("start=maybe start=on").start_off);
	ck_assert(!parse("trigger=start only=start=1 colour=red").start_off);
}
END_TEST

XR_SUITE(options, every_word_is_read_in_any_letter_case, on_and_off_have_their_usual_spellings,
	 an_unreadable_start_counts_as_off, every_key_takes_effect, a_value_may_be_quoted,
	 a_bad_word_is_named_and_the_others_hold)
