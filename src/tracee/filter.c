#include "tracee/filter.h"

#include "common/bitmap.h"
#include "symbols/miss.h"
#include "symbols/names.h"
#include "util/errors.h"

#include <string.h>

enum {
	MOST_REPORT_BYTES = 320,
	EXPLAIN_MS = 100, /* for each pattern that misses; the program is waiting */
};

static bool add_patterns(GPtrArray *patterns, const char *glob, GError **error)
{
	g_autoptr(GPtrArray) globs = g_ptr_array_new_with_free_func(g_free);

	if (!xr_globs_add(globs, glob, error))
		return false;
	for (guint i = 0; i < globs->len; i++)
		g_ptr_array_add(patterns, xr_pattern_new(globs->pdata[i], XR_BY_SHORT_NAME));
	return true;
}

static bool add_globs(struct xr_filter *filter, const char *words, const char *cwd, GError **error)
{
	struct xr_option_word word;

	while (xr_options_next(&words, &word)) {
		bool is_only = strcmp(word.key, "only") == 0;
		bool is_relative_file = word.value[0] == '@' && word.value[1] != '/';
		g_autofree char *glob = is_relative_file
						? g_strconcat("@", cwd, "/", word.value + 1, NULL)
						: g_strdup(word.value);

		if (word.fault || !*glob || !(is_only || strcmp(word.key, "skip") == 0))
			continue;
		filter->has_only |= is_only;
		/* A pipe would block the worker, and could not be read again by the next one. */
		if (*glob == '@' && g_file_test(glob + 1, G_FILE_TEST_EXISTS) &&
		    !g_file_test(glob + 1, G_FILE_TEST_IS_REGULAR))
			return !xr_fail(error, EINVAL, "%s is not a plain file", glob + 1);
		if (!add_patterns(is_only ? filter->only : filter->skip, glob, error))
			return false;
	}
	return true;
}

int xr_filter_init(struct xr_filter *filter, const char *words, const struct xr_identity *identity,
		   GError **error)
{
	struct xr_options options;

	*filter = (struct xr_filter){ .only = g_ptr_array_new_with_free_func(xr_pattern_free),
				      .skip = g_ptr_array_new_with_free_func(xr_pattern_free) };
	xr_options_init(&options);
	xr_options_parse(&options, identity->options, NULL);
	options.selects = false;
	xr_options_parse(&options, words, NULL);
	filter->budget_ppm = options.budget_ppm;
	filter->waits = options.waits;
	if (add_globs(filter, options.selects ? words : identity->options, identity->cwd, error))
		return 0;
	filter->has_only = true;
	g_ptr_array_set_size(filter->only, 0);
	return -EINVAL;
}

void xr_filter_fini(struct xr_filter *filter)
{
	g_clear_pointer(&filter->only, g_ptr_array_unref);
	g_clear_pointer(&filter->skip, g_ptr_array_unref);
}

bool xr_filter_needs_names(const struct xr_filter *filter)
{
	return filter->has_only || filter->skip->len;
}

static bool any_matches(const GPtrArray *patterns, struct xr_function_names *names)
{
	for (guint i = 0; i < patterns->len; i++) {
		if (xr_pattern_matches(patterns->pdata[i], names))
			return true;
	}
	return false;
}

static void resolve(const GPtrArray *patterns, const struct xr_module_table *modules)
{
	for (guint i = 0; i < patterns->len; i++)
		xr_pattern_resolve(patterns->pdata[i], xr_module_table_names(modules));
}

uint8_t *xr_filter_choose(const struct xr_filter *filter, const struct xr_module_table *modules,
			  struct xr_module_file *entry)
{
	size_t size = xr_bitmap_bytes(entry->ids);
	uint8_t *chosen = g_malloc(size + 1);
	const GArray *functions =
		xr_filter_needs_names(filter) ? xr_module_file_functions(entry) : NULL;

	resolve(filter->only, modules);
	resolve(filter->skip, modules);
	memset(chosen, filter->has_only ? 0 : 0xff, size);
	for (guint i = 0; functions && i < functions->len; i++) {
		const struct xr_module_function *function =
			&g_array_index(functions, struct xr_module_function, i);

		if (any_matches(filter->only, function->names))
			xr_bit_set(chosen, function->index);
		if (any_matches(filter->skip, function->names))
			xr_bit_clear(chosen, function->index);
	}
	return chosen;
}

/* Removes from the set the calls that the pattern names. Returns whether it names any. */
static bool remove_waits(struct xr_wait_set *set, const struct xr_pattern *pattern)
{
	bool names_any = false;

	for (size_t i = 0; i < XR_MAX_WAIT_CALLS && xr_wait_calls[i].name; i++) {
		if (!xr_glob_matches(pattern->text, xr_wait_calls[i].name))
			continue;
		xr_bit_clear(set->bits, i);
		names_any = true;
	}
	return names_any;
}

struct xr_wait_set xr_filter_choose_waits(const struct xr_filter *filter)
{
	struct xr_wait_set set = filter->waits ? xr_wait_set_all() : (struct xr_wait_set){ 0 };

	for (guint i = 0; i < filter->skip->len; i++)
		remove_waits(&set, filter->skip->pdata[i]);
	return set;
}

static bool take_change(const GPtrArray *patterns)
{
	bool has_changed = false;

	for (guint i = 0; i < patterns->len; i++) {
		struct xr_pattern *pattern = patterns->pdata[i];

		has_changed |= pattern->has_changed;
		pattern->has_changed = false;
	}
	return has_changed;
}

bool xr_filter_take_change(struct xr_filter *filter)
{
	bool only_changed = take_change(filter->only);

	return take_change(filter->skip) || only_changed;
}

static void explain_miss(const struct xr_pattern *pattern, const struct xr_module_table *modules,
			 GString *report)
{
	const GPtrArray *functions = xr_module_table_names(modules);
	g_autoptr(GPtrArray) binaries = g_ptr_array_new(), names = g_ptr_array_new();

	for (guint i = 0; i < modules->entries->len; i++)
		if (xr_module_table_at(modules, i)->binary)
			g_ptr_array_add(binaries, xr_module_table_at(modules, i)->binary);
	for (guint i = 0; i < functions->len; i++)
		g_ptr_array_add(names,
				((struct xr_function_names *)functions->pdata[i])->short_name);

	g_autofree char *cause = xr_miss_explain(
		pattern, binaries, g_get_monotonic_time() + EXPLAIN_MS * G_TIME_SPAN_MILLISECOND);
	g_autofree char *near = cause ? NULL : xr_name_suggest(pattern->text, names);

	g_string_append(report, "matches no function that is loaded");
	if (cause)
		g_string_append_printf(report, " (%s)", cause);
	else if (near)
		g_string_append_printf(report, " (did you mean %s?)", near);
}

void xr_glob_check(const char *key, struct xr_pattern *pattern,
		   const struct xr_module_table *modules, bool waits, GString *report)
{
	if (report->len > MOST_REPORT_BYTES ||
	    (waits && remove_waits(&(struct xr_wait_set){ 0 }, pattern)))
		return;
	xr_pattern_resolve(pattern, xr_module_table_names(modules));
	if (pattern->is_found && !pattern->is_ambiguous)
		return;

	g_autofree char *candidates = xr_pattern_list_candidates(pattern);

	g_string_append_printf(report, "%s%s '%s' ", report->len ? "; " : "", key, pattern->text);
	if (pattern->is_ambiguous)
		g_string_append_printf(
			report, "is ambiguous, and so matches nothing: it could be %s", candidates);
	else
		explain_miss(pattern, modules, report);
}

void xr_filter_check(const struct xr_filter *filter, const struct xr_module_table *modules,
		     GString *report)
{
	if (filter->has_only && filter->only->len == 0)
		g_string_append(report,
				"the file given to `only` lists no function, so none is traced");
	for (guint i = 0; i < filter->only->len; i++)
		xr_glob_check("only", g_ptr_array_index(filter->only, i), modules, filter->waits,
			      report);
	for (guint i = 0; i < filter->skip->len; i++)
		xr_glob_check("skip", g_ptr_array_index(filter->skip, i), modules, filter->waits,
			      report);
}
