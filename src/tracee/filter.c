#include "tracee/filter.h"

#include "common/bitmap.h"
#include "symbols/names.h"
#include "util/errors.h"

#include <string.h>

enum {
	MOST_REPORT_BYTES = 320
};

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
		if (!xr_globs_add(is_only ? filter->only : filter->skip, glob, error))
			return false;
	}
	return true;
}

int xr_filter_init(struct xr_filter *filter, const char *words, const struct xr_identity *identity,
		   GError **error)
{
	struct xr_options options;

	*filter = (struct xr_filter){ .only = g_ptr_array_new_with_free_func(g_free),
				      .skip = g_ptr_array_new_with_free_func(g_free) };
	xr_options_init(&options);
	xr_options_parse(&options, identity->options, NULL);
	options.selects = false;
	xr_options_parse(&options, words, NULL);
	filter->budget_ppm = options.budget_ppm;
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

static bool any_matches(const GPtrArray *globs, const char *name)
{
	for (guint i = 0; *name && i < globs->len; i++) {
		if (xr_glob_matches(g_ptr_array_index(globs, i), name))
			return true;
	}
	return false;
}

uint8_t *xr_filter_choose(const struct xr_filter *filter, struct xr_module_file *entry)
{
	size_t size = xr_bitmap_bytes(entry->ids);
	uint8_t *chosen = g_malloc(size + 1);
	const GArray *functions =
		xr_filter_needs_names(filter) ? xr_module_file_functions(entry) : NULL;

	memset(chosen, filter->has_only ? 0 : 0xff, size);
	for (guint i = 0; functions && i < functions->len; i++) {
		const struct xr_module_function *function =
			&g_array_index(functions, struct xr_module_function, i);

		if (any_matches(filter->only, function->name))
			xr_bit_set(chosen, function->index);
		if (any_matches(filter->skip, function->name))
			xr_bit_clear(chosen, function->index);
	}
	return chosen;
}

void xr_glob_check(const char *key, const char *glob, const struct xr_module_table *modules,
		   GString *report)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (report->len > MOST_REPORT_BYTES)
		return;
	for (guint i = 0; i < modules->entries->len; i++) {
		const GArray *functions = xr_module_file_functions(xr_module_table_at(modules, i));

		for (guint k = 0; k < functions->len; k++) {
			char *name = g_array_index(functions, struct xr_module_function, k).name;

			if (*name && xr_glob_matches(glob, name))
				return;
			if (*name)
				g_ptr_array_add(names, name);
		}
	}

	g_autofree char *near = xr_name_suggest(glob, names);

	g_string_append_printf(report, "%s%s '%s' matches no function that is loaded",
			       report->len ? "; " : "", key, glob);
	if (near)
		g_string_append_printf(report, " (did you mean %s?)", near);
}

void xr_filter_check(const struct xr_filter *filter, const struct xr_module_table *modules,
		     GString *report)
{
	if (filter->has_only && filter->only->len == 0)
		g_string_append(report,
				"the file given to `only` lists no function, so none is traced");
	for (guint i = 0; i < filter->only->len; i++)
		xr_glob_check("only", g_ptr_array_index(filter->only, i), modules, report);
	for (guint i = 0; i < filter->skip->len; i++)
		xr_glob_check("skip", g_ptr_array_index(filter->skip, i), modules, report);
}
