#include "util/quote.h"

#include "suite.h"

#include <glib.h>

static void expect_quoted(char *(*quote)(const char *), const char *text, const char *expected)
{
	g_autofree char *quoted = quote(text);

	ck_assert_str_eq(quoted, expected);
}

START_TEST(a_csv_field_is_one_field_and_no_formula)
{
	expect_quoted(xr_quote_csv, "plain", "plain");
	expect_quoted(xr_quote_csv, "", "");
	expect_quoted(xr_quote_csv, "f(a, \"b\")", "\"f(a, \"\"b\"\")\"");
	expect_quoted(xr_quote_csv, "=1+1", "'=1+1");
	expect_quoted(xr_quote_csv, "  @sum", "'  @sum");
	expect_quoted(xr_quote_csv, "-[A b:,]", "\"'-[A b:,]\"");
	expect_quoted(xr_quote_csv, "\t+1\r\n", "\\t+1\\x0d\\n");
	expect_quoted(xr_quote_csv, "a;=1", "\"a;=1\"");
}
END_TEST

START_TEST(a_folded_frame_is_one_frame_and_no_count)
{
	expect_quoted(xr_quote_folded, "f(int, char)", "f(int, char)");
	expect_quoted(xr_quote_folded, "[u8; 4]", "[u8: 4]");
	expect_quoted(xr_quote_folded, "step 12", "step_12");
	expect_quoted(xr_quote_folded, "a\nb", "a\\nb");
}
END_TEST

START_TEST(json_and_xml_hold_only_what_they_allow)
{
	expect_quoted(xr_quote_json, "\"\n\xff", "\"\\\"\\n\xef\xbf\xbd\"");
	expect_quoted(xr_quote_json, "\x7f\xc2\x9b\xe2\x80\x8f\xe2\x80\xa8é😀",
		      "\"\\u007f\\u009b\\u200f\\u2028é😀\"");
	expect_quoted(xr_quote_xml, "<a>&\x01\xef\xbf\xbf", "&lt;a&gt;&amp;\\x01\\uffff");
}
END_TEST

XR_SUITE(quote, a_csv_field_is_one_field_and_no_formula, a_folded_frame_is_one_frame_and_no_count,
	 json_and_xml_hold_only_what_they_allow)
