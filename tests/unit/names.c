#include "script.h"
#include "suite.h"

#include "symbols/names.h"
#include "util/output.h"
#include "util/text.h"

static void expect_text(char *found, const char *expected)
{
	ck_assert_pstr_eq(found, expected);
	g_free(found);
}

START_TEST(symbols_are_demangled)
{
	expect_text(xr_name_demangle("_ZN2ns3addIiEET_S1_"), "int ns::add<int>(int)");
	expect_text(xr_name_short("_ZN2ns3addIiEET_S1_"), "ns::add<int>");
	expect_text(xr_name_demangle("_ZN3app4work17h0123456789abcdefE"), "app::work");
	expect_text(xr_name_demangle("f"), "f");
	expect_text(xr_name_short("a::operator()(void (*)(int)) const"), "a::operator()");
}
END_TEST

/* f(T0, T1, ...), where each type is a pair of the one before. */
static char *doubling_symbol(unsigned levels)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	GString *symbol = g_string_new("_Z1f4pairIiiE");

	for (unsigned i = 0; i < levels; i++)
		g_string_append_printf(symbol, "S_IS%c_S%c_E", digits[i], digits[i]);
	return g_string_free(symbol, FALSE);
}

START_TEST(new_and_long_symbols_are_demangled)
{
	static const char constrained[] = "_ZN4shop3addITkSt8integraliEEvT_";
	g_autofree char *word = g_strnfill(5000, 'a');
	g_autofree char *symbol = g_strdup_printf("_ZN5000%s3runEi", word);
	g_autofree char *name = g_strdup_printf("%s::run(int)", word);

	expect_text(xr_name_demangle(constrained), "void shop::add<int>(int)");
	expect_text(xr_name_short(constrained), "shop::add<int>");
	expect_text(xr_name_demangle(symbol), name);
}
END_TEST

START_TEST(a_symbol_whose_name_would_be_huge_is_left_alone)
{
	g_autofree char *small = doubling_symbol(1), *huge = doubling_symbol(36);
	g_autofree char *pointers = g_strnfill(30000, 'P');
	g_autofree char *deep = g_strconcat("_Z1f", pointers, "i", NULL);

	expect_text(xr_name_demangle(small),
		    "f(pair<int, int>, pair<pair<int, int>, pair<int, int> >)");
	expect_text(xr_name_demangle(huge), huge);
	expect_text(xr_name_demangle(deep), deep);
}
END_TEST

START_TEST(a_list_reads_the_same_however_it_was_saved)
{
	static const char messy[] = "\xef\xbb\xbf# hot\r\n  a*  \r\n\r\nf::{lambda()#1} # why\r\n";
	static const char wide[] = "\xff\xfe"
				   "a\0*\0\r\0\n\0";
	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *first = g_strconcat("@", script_file(messy, sizeof(messy) - 1), NULL);
	g_autofree char *second = g_strconcat("@", script_file(wide, sizeof(wide) - 1), NULL);

	ck_assert(xr_globs_add(globs, first, NULL) && xr_globs_add(globs, second, NULL));
	ck_assert(!xr_globs_add(globs, "@/", NULL));
	g_ptr_array_add(globs, NULL);
	expect_text(g_strjoinv("|", (char **)globs->pdata), "a*|f::{lambda()#1}|a*");
}
END_TEST

START_TEST(globs_match_and_near_names_are_suggested)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	g_ptr_array_add(names, (char *)"http::handle_request");
	g_ptr_array_add(names, (char *)"main");
	ck_assert(xr_glob_matches("v::operator[]", "v::operator[]"));
	ck_assert(xr_glob_matches("ma*", "main") && !xr_glob_matches("ma", "main"));
	expect_text(xr_name_suggest("Handle_reqest*", names), "http::handle_request");
	expect_text(xr_name_suggest("mian", names), "main");
	expect_text(xr_name_suggest("zebra", names), NULL);
}
END_TEST

START_TEST(text_is_safe_for_a_terminal_and_fits)
{
	char wide[] = "日本語の名前";

	expect_text(xr_text_safe("é\033[2J\n\xff\xc2\x9b"), "é\\x1b[2J\\n\\xff\\u009b");
	xr_text_fit(wide, 8);
	ck_assert_str_eq(wide, "日本...");
}
END_TEST

START_TEST(numbers_are_readable)
{
	expect_text(g_strdup(xr_format_ns(999).text), "999 ns");
	expect_text(g_strdup(xr_format_ns(999999).text), "1.00 ms");
	expect_text(g_strdup(xr_format_ns(14240000).text), "14.2 ms");
	expect_text(g_strdup(xr_format_count(1234567).text), "1,234,567");
	for (uint64_t number = UINT64_MAX; number; number /= 7) {
		char text[XR_DECIMAL_BYTES + 1] = "";

		xr_put_decimal(text, number);
		expect_text(g_strdup_printf("%" G_GUINT64_FORMAT, number), text);
	}
}
END_TEST

XR_SUITE(names, symbols_are_demangled, new_and_long_symbols_are_demangled,
	 a_symbol_whose_name_would_be_huge_is_left_alone,
	 a_list_reads_the_same_however_it_was_saved, globs_match_and_near_names_are_suggested,
	 text_is_safe_for_a_terminal_and_fits, numbers_are_readable)
