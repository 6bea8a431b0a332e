#include "symbols/pattern_set.h"

#include "symbols/pattern_index.h"

struct xr_pattern_set *xr_pattern_set_new(GPtrArray *patterns)
{
	struct xr_pattern_set *set = g_new0(struct xr_pattern_set, 1);

	set->patterns = patterns;
	set->index = xr_pattern_index_new(patterns);
	for (unsigned i = 0; i < patterns->len; i++)
		set->unsettled += !xr_pattern_is_settled(patterns->pdata[i]);
	return set;
}

void xr_pattern_set_free(void *pointer)
{
	struct xr_pattern_set *set = pointer;

	if (!set)
		return;
	xr_pattern_index_free(set->index);
	g_ptr_array_unref(set->patterns);
	g_free(set);
}

static bool consider(struct xr_pattern *pattern, struct xr_function_names *function, void *matched)
{
	if (xr_pattern_consider(pattern, function))
		g_hash_table_add(matched, pattern);
	return false;
}

void xr_pattern_set_resolve(struct xr_pattern_set *set, const GPtrArray *functions)
{
	if (!set->unsettled || set->resolved_among == functions->len)
		return;

	g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
	GHashTableIter walk;
	void *pattern;

	while (set->resolved_among < functions->len)
		xr_pattern_index_find(set->index, functions->pdata[set->resolved_among++], consider,
				      matched);
	g_hash_table_iter_init(&walk, matched);
	while (g_hash_table_iter_next(&walk, &pattern, NULL)) {
		set->has_changed |= xr_pattern_conclude(pattern);
		set->unsettled -= xr_pattern_is_settled(pattern);
	}
}

static bool matches(struct xr_pattern *pattern, struct xr_function_names *function,
		    void *data G_GNUC_UNUSED)
{
	return xr_pattern_matches(pattern, function);
}

bool xr_pattern_set_matches(const struct xr_pattern_set *set, struct xr_function_names *function)
{
	return set->patterns->len && xr_pattern_index_find(set->index, function, matches, NULL);
}
