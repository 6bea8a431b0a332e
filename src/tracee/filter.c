#include "tracee/filter.h"

#include "common/bitmap.h"
#include "symbols/miss.h"
#include "symbols/names.h"
#include "util/errors.h"
#include "util/text.h"

#include <string.h>

enum {
	MOST_REPORT_BYTES = 320,
	FEW_MISSES = 4,	  /* with more, only the first is explained */
	EXPLAIN_MS = 100, /* for each pattern that misses; the program is waiting */
};

/* The library asks about a large module in several parts, so the latest choice is kept. */
struct xr_filter_choice {
	const struct xr_module_file *module;
	unsigned known_functions; /* of all modules, when it was made */
	uint8_t *chosen;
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

static bool add_globs(struct xr_filter *filter, GPtrArray *only, GPtrArray *skip, const char *words,
		      const char *cwd, GError **error)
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
		if (!add_patterns(is_only ? only : skip, glob, error))
			return false;
	}
	return true;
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

int xr_filter_init(struct xr_filter *filter, const char *words, const struct xr_identity *identity,
		   GError **error)
{
	GPtrArray *only = g_ptr_array_new_with_free_func(xr_pattern_free);
	GPtrArray *skip = g_ptr_array_new_with_free_func(xr_pattern_free);
	struct xr_options options;

	*filter = (struct xr_filter){ .latest = g_new0(struct xr_filter_choice, 1) };
	xr_options_init(&options);
	xr_options_parse(&options, identity->options, NULL);
	options.selects = options.captures = false;
	xr_options_parse(&options, words, NULL);
	filter->budget_ppm = options.budget_ppm;
	filter->waits = options.waits;
	filter->has_own_args = options.captures;
	filter->args =
		xr_args_new(options.captures ? words : identity->options, options.pointer_policy);

	bool good = add_globs(filter, only, skip, options.selects ? words : identity->options,
			      identity->cwd, error);

	if (!good) {
		filter->has_only = true;
		g_ptr_array_set_size(only, 0);
	}
	filter->only = xr_pattern_set_new(only);
	filter->skip = xr_pattern_set_new(skip);
	if (filter->waits)
		filter->chosen_waits = xr_wait_set_all();
	for (guint i = 0; filter->waits && i < skip->len; i++)
		remove_waits(&filter->chosen_waits, skip->pdata[i]);
	return good ? 0 : -EINVAL;
}

void xr_filter_fini(struct xr_filter *filter)
{
	g_clear_pointer(&filter->only, xr_pattern_set_free);
	g_clear_pointer(&filter->skip, xr_pattern_set_free);
	g_clear_pointer(&filter->args, xr_args_unref);
	if (filter->latest)
		g_free(filter->latest->chosen);
	g_clear_pointer(&filter->latest, g_free);
}

bool xr_filter_needs_names(const struct xr_filter *filter)
{
	return filter->has_only || filter->skip->patterns->len;
}

/* Returns how many functions the patterns have seen. */
static unsigned resolve(const struct xr_filter *filter, const struct xr_module_table *modules)
{
	if (!xr_filter_needs_names(filter))
		return 0;

	const GPtrArray *functions = xr_module_table_names(modules);

	xr_pattern_set_resolve(filter->only, functions);
	xr_pattern_set_resolve(filter->skip, functions);
	return functions->len;
}

static uint8_t *choose(const struct xr_filter *filter, struct xr_module_file *entry)
{
	size_t size = xr_bitmap_bytes(entry->ids);
	uint8_t *chosen = g_malloc(size + 1);
	const GArray *functions =
		xr_filter_needs_names(filter) ? xr_module_file_functions(entry) : NULL;

	memset(chosen, filter->has_only ? 0 : 0xff, size + 1);
	for (guint i = 0; functions && i < functions->len; i++) {
		const struct xr_module_function *function =
			&g_array_index(functions, struct xr_module_function, i);

		if (xr_pattern_set_matches(filter->only, function->names))
			xr_bit_set(chosen, function->index);
		if (xr_pattern_set_matches(filter->skip, function->names))
			xr_bit_clear(chosen, function->index);
	}
	return chosen;
}

uint8_t *xr_filter_choose(const struct xr_filter *filter, const struct xr_module_table *modules,
			  struct xr_module_file *entry)
{
	struct xr_filter_choice *latest = filter->latest;
	unsigned known_functions = resolve(filter, modules);

	if (latest->module != entry || latest->known_functions != known_functions) {
		g_free(latest->chosen);
		*latest =
			(struct xr_filter_choice){ entry, known_functions, choose(filter, entry) };
	}
	return g_memdup2(latest->chosen, xr_bitmap_bytes(entry->ids) + 1);
}

struct xr_wait_set xr_filter_choose_waits(const struct xr_filter *filter)
{
	return filter->chosen_waits;
}

bool xr_filter_take_change(struct xr_filter *filter)
{
	bool has_changed = filter->only->has_changed || filter->skip->has_changed;

	filter->only->has_changed = filter->skip->has_changed = false;
	return has_changed;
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

	if (cause)
		g_string_append_printf(report, " (%s)", cause);
	else if (near)
		g_string_append_printf(report, " (did you mean %s?)", near);
}

static bool misses(const struct xr_pattern *pattern, bool waits)
{
	return (!pattern->is_found || pattern->is_ambiguous) &&
	       !(waits && remove_waits(&(struct xr_wait_set){ 0 }, pattern));
}

/* Looks for the cause in `modules`, unless that is NULL. */
static void report_miss(const char *key, const struct xr_pattern *pattern,
			const struct xr_module_table *modules, GString *report)
{
	g_autofree char *candidates = xr_pattern_list_candidates(pattern);

	g_string_append_printf(report, "%s%s '%s' ", report->len ? "; " : "", key, pattern->text);
	if (pattern->is_ambiguous) {
		g_string_append_printf(
			report, "is ambiguous, and so matches nothing: it could be %s", candidates);
		return;
	}
	g_string_append(report, "matches no function that is loaded");
	if (modules)
		explain_miss(pattern, modules, report);
}

void xr_glob_check(const char *key, struct xr_pattern *pattern,
		   const struct xr_module_table *modules, bool waits, GString *report)
{
	xr_pattern_resolve(pattern, xr_module_table_names(modules));
	if (report->len <= MOST_REPORT_BYTES && misses(pattern, waits))
		report_miss(key, pattern, modules, report);
}

static void check_set(const char *key, const GPtrArray *patterns,
		      const struct xr_module_table *modules, bool waits, GString *report)
{
	g_autoptr(GPtrArray) missed = g_ptr_array_new();

	for (guint i = 0; i < patterns->len; i++)
		if (misses(patterns->pdata[i], waits))
			g_ptr_array_add(missed, patterns->pdata[i]);

	bool are_many = missed->len > FEW_MISSES;

	/* The count comes first, because the end of a long report is cut off. */
	if (are_many || (missed->len && report->len > MOST_REPORT_BYTES))
		g_string_append_printf(report, "%s%s of the %s patterns in `%s` match nothing",
				       report->len ? "; " : "", xr_format_count(missed->len).text,
				       xr_format_count(patterns->len).text, key);
	for (guint i = 0; i < MIN(missed->len, FEW_MISSES) && report->len <= MOST_REPORT_BYTES; i++)
		report_miss(key, missed->pdata[i], are_many && i ? NULL : modules, report);
}

static bool chooses_match(const struct xr_filter *filter, const struct xr_pattern *pattern,
			  const GPtrArray *functions)
{
	for (guint i = 0; i < functions->len; i++)
		if (xr_pattern_matches(pattern, functions->pdata[i]) &&
		    (!filter->has_only ||
		     xr_pattern_set_matches(filter->only, functions->pdata[i])) &&
		    !xr_pattern_set_matches(filter->skip, functions->pdata[i]))
			return true;
	return false;
}

static void check_args(const struct xr_filter *filter, const struct xr_module_table *modules,
		       GString *report)
{
	for (guint i = 0; i < filter->args->entries->len; i++) {
		struct xr_pattern *pattern =
			g_array_index(filter->args->entries, struct xr_args_entry, i).pattern;

		xr_glob_check("args", pattern, modules, false, report);
		if (!misses(pattern, false) &&
		    !chooses_match(filter, pattern, xr_module_table_names(modules)))
			g_string_append_printf(report,
					       "%sargs '%s' captures nothing, because `only` or "
					       "`skip` leaves that function out",
					       report->len ? "; " : "", pattern->text);
	}
}

void xr_filter_check(const struct xr_filter *filter, const struct xr_module_table *modules,
		     GString *report)
{
	if (filter->has_only && filter->only->patterns->len == 0)
		g_string_append(report,
				"the file given to `only` lists no function, so none is traced");
	resolve(filter, modules);
	check_set("only", filter->only->patterns, modules, filter->waits, report);
	check_set("skip", filter->skip->patterns, modules, filter->waits, report);
	check_args(filter, modules, report);
}
