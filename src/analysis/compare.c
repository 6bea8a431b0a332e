#include "analysis/compare.h"

#include "analysis/difference.h"

#include <math.h>

/* What tells apart the functions that share a name, from the most detailed to nothing. */
enum place_kind {
	MODULE_AND_FILE,
	FILE_ONLY,
	MODULE_ONLY,
	NO_PLACE,
};

/* The functions of one name. */
struct namesakes {
	GPtrArray *entries[XR_SIDES]; /* struct xr_function_runs */
};

static void free_namesakes(void *pointer)
{
	struct namesakes *group = pointer;

	for (int side = 0; side < XR_SIDES; side++)
		g_ptr_array_unref(group->entries[side]);
	g_free(group);
}

static void free_compared(void *pointer)
{
	struct xr_compared *compared = pointer;

	for (int side = 0; side < XR_SIDES; side++)
		for (int figure = 0; figure < XR_FIGURES; figure++)
			g_free(compared->figures[side][figure]);
	g_free(compared->place);
	g_free(compared);
}

static void group_by_name(const struct xr_comparison *comparison, enum xr_side side,
			  GHashTable *groups)
{
	const GArray *functions = comparison->sides[side].functions;

	for (unsigned i = 0; i < functions->len; i++) {
		struct xr_function_runs *entry =
			&g_array_index(functions, struct xr_function_runs, i);

		if (!entry->names)
			continue;

		/* A baseline holds only valid UTF-8. */
		g_autofree char *valid = g_utf8_make_valid(xr_names_full(entry->names), -1);
		g_autofree char *name = g_strconcat(
			valid, xr_names_is_deleting(entry->names) ? " [deleting]" : "", NULL);
		struct namesakes *group = g_hash_table_lookup(groups, name);

		if (!group) {
			group = g_new(struct namesakes, 1);
			*group = (struct namesakes){ { g_ptr_array_new(), g_ptr_array_new() } };
			g_hash_table_insert(groups, g_steal_pointer(&name), group);
		}
		g_ptr_array_add(group->entries[side], entry);
	}
}

static char *place_of(const struct xr_function_runs *entry, enum place_kind kind)
{
	const char *module =
		kind == MODULE_AND_FILE || kind == MODULE_ONLY ? entry->names->module : "";
	const char *file = kind == MODULE_AND_FILE || kind == FILE_ONLY ? entry->names->file : "";

	return g_strconcat(module, *module && *file ? ": " : "", file, NULL);
}

/* Returns the number of distinct places if all of one side's are on the other side too, else 0. */
static unsigned count_matching_places(const struct namesakes *group, enum place_kind kind)
{
	g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	unsigned most = 0;

	for (int side = 0; side < XR_SIDES; side++) {
		g_autoptr(GHashTable) own =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

		for (unsigned i = 0; i < group->entries[side]->len; i++) {
			g_hash_table_add(own, place_of(group->entries[side]->pdata[i], kind));
			g_hash_table_add(all, place_of(group->entries[side]->pdata[i], kind));
		}
		most = MAX(most, g_hash_table_size(own));
	}
	return g_hash_table_size(all) == most ? most : 0;
}

/* The least detailed kind that tells the most functions apart. */
static enum place_kind choose_place_kind(const struct namesakes *group)
{
	static const enum place_kind kinds[] = { FILE_ONLY, MODULE_ONLY, MODULE_AND_FILE };
	enum place_kind best = NO_PLACE;
	unsigned most = 1;

	if (group->entries[XR_BEFORE]->len <= 1 && group->entries[XR_AFTER]->len <= 1)
		return NO_PLACE;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		unsigned count = count_matching_places(group, kinds[i]);

		if (count > most) {
			most = count;
			best = kinds[i];
		}
	}
	return best;
}

static struct xr_compared *new_compared(struct xr_comparison *comparison)
{
	struct xr_compared *compared = g_new0(struct xr_compared, 1);

	for (int side = 0; side < XR_SIDES; side++)
		for (int figure = 0; figure < XR_FIGURES; figure++) {
			unsigned count = comparison->sides[side].count;

			compared->figures[side][figure] = g_new0(double, count);
			for (unsigned run = 0; xr_figure_is_percentile(figure) && run < count;
			     run++)
				compared->figures[side][figure][run] = NAN;
		}
	g_ptr_array_add(comparison->functions, compared);
	return compared;
}

/* Percentiles cannot be added up, so a row that stands for several functions has none. */
static void add_entry(struct xr_compared *compared, enum xr_side side, unsigned runs,
		      const struct xr_function_runs *entry)
{
	for (int figure = 0; figure < XR_FIGURES; figure++)
		for (unsigned run = 0; run < runs; run++) {
			double *value = &compared->figures[side][figure][run];

			if (xr_figure_is_percentile(figure))
				*value =
					compared->entries[side] ? NAN : entry->figures[figure][run];
			else
				*value += entry->figures[figure][run];
		}
	compared->entry = entry;
	compared->muted |= entry->muted;
	compared->entries[side]++;
}

static void match_group(struct xr_comparison *comparison, const struct namesakes *group)
{
	g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	enum place_kind kind = choose_place_kind(group);

	/* A function that a shortened baseline leaves out is neither new nor gone. */
	for (int side = 0; side < XR_SIDES; side++)
		if (comparison->sides[side].lacks_functions && group->entries[side]->len == 0)
			return;
	for (enum xr_side side = 0; side < XR_SIDES; side++)
		for (unsigned i = 0; i < group->entries[side]->len; i++) {
			const struct xr_function_runs *entry = group->entries[side]->pdata[i];
			g_autofree char *place = place_of(entry, kind);
			struct xr_compared *compared = g_hash_table_lookup(rows, place);

			if (!compared) {
				compared = new_compared(comparison);
				compared->place = *place ? g_strdup(place) : NULL;
				g_hash_table_insert(rows, g_steal_pointer(&place), compared);
			}
			add_entry(compared, side, comparison->sides[side].count, entry);
			g_hash_table_insert(comparison->by_entry, (void *)entry, compared);
		}
}

/* Whether both runs of each pair started before either run of the next, in whichever order. */
static bool are_interleaved(const struct xr_runs *a, const struct xr_runs *b)
{
	if (a->count != b->count || a->count < 2)
		return false;
	for (unsigned run = 1; run < a->count; run++)
		if (fmax(a->start_ns[run - 1], b->start_ns[run - 1]) >=
		    fmin(a->start_ns[run], b->start_ns[run]))
			return false;
	return true;
}

void xr_comparison_match(struct xr_comparison *comparison)
{
	g_autoptr(GHashTable) groups =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_namesakes);
	const struct xr_runs *sides = comparison->sides;
	GHashTableIter walk;
	void *group;

	for (enum xr_side side = 0; side < XR_SIDES; side++) {
		group_by_name(comparison, side, groups);
		comparison->traced_ns[side] = xr_sample_median(
			(struct xr_sample){ sides[side].traced_ns, sides[side].count });
	}
	comparison->functions = g_ptr_array_new_with_free_func(free_compared);
	comparison->by_entry = g_hash_table_new(NULL, NULL);
	g_hash_table_iter_init(&walk, groups);
	while (g_hash_table_iter_next(&walk, NULL, &group))
		match_group(comparison, group);
	for (unsigned i = 0; i < comparison->functions->len; i++)
		comparison->capped_ns +=
			fmax(0, xr_comparison_median(comparison, comparison->functions->pdata[i],
						     XR_BEFORE, XR_FIGURE_CAPPED_SELF));
	if (sides[XR_BEFORE].lacks_functions || sides[XR_AFTER].lacks_functions)
		comparison->capped_ns = comparison->traced_ns[XR_BEFORE];
	comparison->paired = are_interleaved(&sides[XR_BEFORE], &sides[XR_AFTER]);
}

void xr_comparison_fini(struct xr_comparison *comparison)
{
	g_clear_pointer(&comparison->functions, g_ptr_array_unref);
	g_clear_pointer(&comparison->by_entry, g_hash_table_unref);
	for (int side = 0; side < XR_SIDES; side++)
		xr_runs_fini(&comparison->sides[side]);
}

const struct xr_compared *xr_comparison_find(const struct xr_comparison *comparison,
					     enum xr_side side, unsigned index)
{
	const GArray *entries = comparison->sides[side].functions;

	return index < entries->len
		       ? g_hash_table_lookup(
				 comparison->by_entry,
				 &g_array_index(entries, struct xr_function_runs, index))
		       : NULL;
}

double xr_comparison_median(const struct xr_comparison *comparison,
			    const struct xr_compared *compared, enum xr_side side, int figure)
{
	return xr_sample_median((struct xr_sample){ compared->figures[side][figure],
						    comparison->sides[side].count });
}

static unsigned runs_that_called(const struct xr_comparison *comparison,
				 const struct xr_compared *compared, enum xr_side side)
{
	unsigned count = 0;

	for (unsigned run = 0; run < comparison->sides[side].count; run++)
		count += compared->figures[side][XR_METRIC_CALLS][run] > 0;
	return count;
}

/* For functions that only one side has: the other side's time is 0. */
static int longest_first(const void *left, const void *right)
{
	const struct xr_compared *a = *(void *const *)left, *b = *(void *const *)right;
	double step = 0;

	for (int side = 0; side < XR_SIDES; side++)
		step += b->figures[side][XR_METRIC_SELF][0] - a->figures[side][XR_METRIC_SELF][0];
	return step != 0 ? (step > 0) - (step < 0)
			 : strcmp(xr_names_full(a->entry->names), xr_names_full(b->entry->names));
}

GPtrArray *xr_comparison_only_in(const struct xr_comparison *comparison, enum xr_side side)
{
	GPtrArray *found = g_ptr_array_new();

	for (unsigned i = 0; i < comparison->functions->len; i++) {
		struct xr_compared *compared = comparison->functions->pdata[i];

		if (!compared->entries[!side] &&
		    runs_that_called(comparison, compared, side) == comparison->sides[side].count)
			g_ptr_array_add(found, compared);
	}
	g_ptr_array_sort(found, longest_first);
	return found;
}

bool xr_comparison_seems_summed(const struct xr_comparison *comparison, enum xr_side side)
{
	int votes = 0;

	for (unsigned i = 0;
	     comparison->sides[side].count_unknown && i < comparison->functions->len; i++) {
		const struct xr_compared *compared = comparison->functions->pdata[i];
		double own = xr_comparison_median(comparison, compared, side, XR_METRIC_CALLS);
		double other = xr_comparison_median(comparison, compared, !side, XR_METRIC_CALLS);

		if (own > 0 && other > 0)
			votes += own > 1.5 * other ? 1 : -1;
	}
	return votes > 0;
}
