#include "wording/filter.h"

#include <inttypes.h>

void xr_add_shell_word(GString *text, const char *flag, const char *word)
{
	bool is_plain = g_regex_match_simple("^[\\w:./-]+\\z", word, G_REGEX_RAW, 0);
	g_autofree char *quoted = g_shell_quote(word);

	if (flag)
		g_string_append_printf(text, " %s", flag);
	g_string_append_printf(text, " %s", is_plain ? word : quoted);
}

static void add_patterns(GString *text, const char *flag, const GPtrArray *patterns)
{
	for (unsigned i = 0; patterns && i < patterns->len; i++)
		xr_add_shell_word(text, flag, patterns->pdata[i]);
}

/* In the largest unit that loses nothing. */
static void add_time(GString *text, const char *flag, uint64_t time)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t unit = 0;

	if (!time)
		return;
	for (; time % 1000 == 0 && unit + 1 < G_N_ELEMENTS(units); unit++)
		time /= 1000;
	g_string_append_printf(text, " %s %" PRIu64 "%s", flag, time, units[unit]);
}

char *xr_selection_flags(const struct xr_selection *selection)
{
	GString *text = g_string_new(NULL);

	add_patterns(text, "--process", selection->processes);
	add_patterns(text, "--thread", selection->threads);
	add_time(text, "--from", selection->from_ns);
	add_time(text, "--to", selection->to_ns);
	add_patterns(text, "--function", selection->functions);
	add_patterns(text, "--under", selection->under);
	add_patterns(text, "--skip", selection->skipped);
	add_time(text, "--min-duration", selection->min_duration_ns);
	if (selection->max_depth)
		g_string_append_printf(text, " --depth %" PRIu64, selection->max_depth);
	return g_strchug(g_string_free(text, FALSE));
}
