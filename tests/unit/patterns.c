#include "suite.h"

#include "symbols/abbreviate.h"
#include "symbols/glob_filter.h"
#include "symbols/names.h"
#include "symbols/pattern_index.h"
#include "symbols/pattern_set.h"
#include "util/text.h"

static const char *const symbols[] = {
	"flush",
	"_ZN5Cache5flushEv",
	"_ZN2db5Table3getEPKc",
	"_ZN2db5Table3getEi",
	"_ZNK2db5Table4nameB5cxx11Ev",
	"_ZN2db3MapIiSt6vectorIlSaIlEEE4findERKi",
	"_ZN2db3KeyltERKS0_",
	"_ZN2db3KeymlEi",
	"_ZN2db3KeyixEi",
	"_ZN2db3KeyptEv",
	"_ZNK2db3KeycvNS_5TableEEv",
	"_ZN2dblsIiEERSoS1_RKT_",
	"_ZN12_GLOBAL__N_16Parser4stepEv",
	"_ZZN2db4openEiENKUlvE_clEv",
	"_ZN2db4scanEi.constprop.0",
	"_ZN4core3fmt5write17h0123456789abcdefE",
	"_Z3logPKcz",
	"tab\there",
};

static GPtrArray *all_functions(void)
{
	GPtrArray *functions = g_ptr_array_new_with_free_func(xr_names_unref);

	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
		g_ptr_array_add(functions, xr_names_new(symbols[i], NULL));
	return functions;
}

/* The same through a set, which gets the functions one at a time. */
static unsigned choose_by_set(const char *text, enum xr_looseness strictest,
			      const GPtrArray *functions)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();
	GPtrArray *patterns = g_ptr_array_new_with_free_func(xr_pattern_free);
	unsigned chosen = 0;

	g_ptr_array_add(patterns, xr_pattern_new(text, strictest));
	g_ptr_array_add(patterns, xr_pattern_new("db::*absent*", strictest));

	struct xr_pattern_set *set = xr_pattern_set_new(patterns);

	for (unsigned i = 0; i < functions->len; i++) {
		g_ptr_array_add(known, functions->pdata[i]);
		xr_pattern_set_resolve(set, known);
	}
	for (unsigned i = 0; i < functions->len; i++)
		chosen |= (unsigned)xr_pattern_set_matches(set, functions->pdata[i]) << i;
	xr_pattern_set_free(set);
	return chosen;
}

/* A bit for each function that the text chooses. A set must choose the same. */
static unsigned choose(const char *text, enum xr_looseness strictest, bool *is_ambiguous)
{
	g_autoptr(GPtrArray) functions = all_functions();
	struct xr_pattern *pattern = xr_pattern_new(text, strictest);
	unsigned chosen = 0;

	xr_pattern_resolve(pattern, functions);
	for (unsigned i = 0; i < functions->len; i++)
		chosen |= (unsigned)xr_pattern_matches(pattern, functions->pdata[i]) << i;
	*is_ambiguous = pattern->is_ambiguous;
	xr_pattern_free(pattern);
	ck_assert_msg(choose_by_set(text, strictest, functions) == chosen, "a set differs on '%s'",
		      text);
	return chosen;
}

START_TEST(the_strictest_reading_wins)
{
	static const struct {
		const char *text;
		unsigned chosen;
	} cases[] = {
		{ "flush", 1 << 0 },
		{ "flush()", 1 << 1 },
		{ "get", 1 << 2 | 1 << 3 },
		{ "get(int)", 1 << 3 },
		{ "Table::name", 1 << 4 },
		{ "Map::find", 1 << 5 },
		{ "Key::operator<", 1 << 6 },
		{ "operator[]", 1 << 8 },
		{ "Key::operator->", 1 << 9 },
		{ "operator<<", 1 << 11 },
		{ "Parser::step", 1 << 12 },
		{ "scan", 1 << 14 },
		{ "fmt::write", 1 << 15 },
		{ "able::get", 0 },
		{ "Table", 0 },
		{ "vector", 0 },
		{ "const", 0 },
		{ "", 0 },
		{ "flush [other.c]", 0 },
	};
	bool is_ambiguous;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		unsigned chosen = choose(cases[i].text, XR_BY_SHORT_NAME, &is_ambiguous);

		ck_assert_msg(chosen == cases[i].chosen && !is_ambiguous, "'%s' chose %#x",
			      cases[i].text, chosen);
	}
}
END_TEST

/* Loose matching must not change what a glob over short names selects. */
START_TEST(a_glob_that_matches_short_names_chooses_just_those)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GPtrArray) functions = all_functions();
	unsigned tried = 0;
	bool is_ambiguous;

	for (int round = 0; round < 1000; round++) {
		g_autofree char *name =
			xr_name_short(symbols[g_rand_int_range(random, 0, G_N_ELEMENTS(symbols))]);
		int from = g_rand_int_range(random, 0, (int)strlen(name));
		g_autofree char *glob = g_strdup_printf(
			"%s%.*s*", from ? "*" : "", g_rand_int_range(random, 1, 9), name + from);
		unsigned expected = 0;

		for (unsigned i = 0; i < functions->len; i++) {
			const struct xr_function_names *names = functions->pdata[i];

			expected |= (unsigned)xr_glob_matches(glob, names->short_name) << i;
		}
		tried += expected != 0;
		if (expected)
			ck_assert_uint_eq(choose(glob, XR_BY_SHORT_NAME, &is_ambiguous), expected);
	}
	ck_assert_uint_gt(tried, 900);
}
END_TEST

START_TEST(a_name_as_shown_at_any_width_finds_its_function)
{
	bool is_ambiguous;

	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
		for (size_t columns = 24; columns < 100; columns++) {
			g_autofree char *name = xr_name_demangle(symbols[i]);
			g_autofree char *safe = xr_text_safe(name);
			g_autofree char *shown = xr_name_abbreviate(safe, columns);

			ck_assert_uint_le(xr_text_columns(shown), columns);
			ck_assert_msg(choose(shown, XR_BY_SHORT_NAME, &is_ambiguous) >> i & 1,
				      "'%s' does not find '%s'", shown, name);
		}
}
END_TEST

START_TEST(a_set_agrees_on_names_with_any_part_replaced)
{
	static const char *const pieces[] = { "",   "*",   "?",	   "[a-z]", "[]e]", "[[:alpha:]]*",
					      "\\", "...", " [x]", "  ]" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GPtrArray) functions = all_functions();
	unsigned found = 0;
	bool is_ambiguous;

	for (unsigned i = 0; i < 3000; i++) {
		struct xr_function_names *names = functions->pdata[i % functions->len];
		const char *forms[] = { names->symbol, names->short_name, xr_names_full(names),
					xr_names_stem(names) };
		g_autoptr(GString) text = g_string_new(forms[g_rand_int_range(random, 0, 4)]);

		for (int edits = g_rand_int_range(random, 0, 3); edits && text->len; edits--) {
			int at = g_rand_int_range(random, 0, (int)text->len);

			g_string_erase(
				text, at,
				g_rand_int_range(random, 0, MIN(3, (int)text->len - at) + 1));
			g_string_insert(text, at,
					pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
		}
		found += choose(text->str, XR_BY_SHORT_NAME, &is_ambiguous) != 0;
	}
	ck_assert_uint_gt(found, 1000);
}
END_TEST

static char *random_text(GRand *random, const char *const *pieces, unsigned kinds)
{
	GString *text = g_string_new(NULL);

	for (int left = g_rand_int_range(random, 1, 5); left; left--)
		g_string_append(text, pieces[g_rand_int(random) % kinds]);
	return g_string_free(text, FALSE);
}

START_TEST(the_filter_passes_every_name_that_a_glob_matches)
{
	/* Names are made of the first six. */
	static const char *const pieces[] = { "a",    "B",     "1",	"5",	"-",
					      "]",    "*",     "*",	"?",	"[",
					      "\\",   "!",     "[0-5]", "[a1]", "[!a]",
					      "[!]]", "[A-z]", "[1-]",	"[]a]", "[[:digit:]]" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned matches = 0;

	for (unsigned i = 0; i < 50000; i++) {
		g_autofree char *glob = random_text(random, pieces, G_N_ELEMENTS(pieces));
		g_autofree char *name = i % 16 ? random_text(random, pieces, 6) : g_strdup(glob);
		struct xr_glob_filter filter;

		if (!xr_glob_matches(glob, name))
			continue;
		matches++;
		xr_glob_filter_init(&filter, glob);
		ck_assert_msg(xr_glob_filter_passes(&filter, name) &&
				      !(filter.characters & ~xr_glob_filter_characters(name)),
			      "'%s' is ruled out for '%s'", name, glob);
		xr_glob_filter_fini(&filter);
	}
	ck_assert_uint_gt(matches, 4000);
}
END_TEST

static bool count_try(struct xr_pattern *pattern G_GNUC_UNUSED,
		      struct xr_function_names *function G_GNUC_UNUSED, void *tries)
{
	++*(unsigned *)tries;
	return false;
}

START_TEST(globs_without_words_are_tried_against_few_functions)
{
	g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(xr_pattern_free);
	struct xr_function_names *function = xr_names_new("handler_123_step", NULL);
	unsigned tries = 0;

	for (unsigned i = 0; i < 1000; i++) {
		g_autofree char *glob =
			g_strdup_printf("*[%u]*%u*%u?*", i / 100, i / 10 % 10, i % 10);

		g_ptr_array_add(patterns, xr_pattern_new(glob, XR_BY_SHORT_NAME));
	}

	struct xr_pattern_index *index = xr_pattern_index_new(patterns);

	xr_pattern_index_find(index, function, count_try, &tries);
	ck_assert_uint_eq(tries, 1);
	xr_pattern_index_free(index);
	xr_names_unref(function);
}
END_TEST

START_TEST(what_matters_least_is_left_out_first)
{
	static const char name[] = "db::Map<int, std::vector<long> >::find(int const&) [a.cc]";
	static const char *const shorter[] = {
		name,
		"db::Map<int, std::vector<...> >::find(int const&) [a.cc]",
		"db::Map<...>::find(int const&) [a.cc]",
		"db::Map<...>::find(...) [a.cc]",
		"...::find(...) [a.cc]",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(shorter); i++) {
		g_autofree char *shown = xr_name_abbreviate(name, strlen(shorter[i]));

		ck_assert_str_eq(shown, shorter[i]);
	}
}
END_TEST

XR_SUITE(patterns, the_strictest_reading_wins, a_glob_that_matches_short_names_chooses_just_those,
	 a_name_as_shown_at_any_width_finds_its_function,
	 a_set_agrees_on_names_with_any_part_replaced,
	 the_filter_passes_every_name_that_a_glob_matches,
	 globs_without_words_are_tried_against_few_functions, what_matters_least_is_left_out_first)
