#include "tracee/patch_state.h"

#include "common/bitmap.h"
#include "tracee/clock.h"
#include "util/errors.h"

#include <string.h>

/* What to do to the module in hand. Returns 0 or -errno. */
typedef int (*step_fn)(struct xr_patch_state *state, struct xr_module_file *entry,
		       struct xr_switch_result *change);

void xr_switch_result_init(struct xr_switch_result *change)
{
	*change = (struct xr_switch_result){ 0, g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
}

void xr_switch_result_fini(struct xr_switch_result *change)
{
	g_array_unref(change->off);
}

static struct xr_live_set *selection_of(const struct xr_patch_state *state)
{
	return &state->modules->view->header->selection;
}

void xr_patch_state_init(struct xr_patch_state *state, struct xr_module_table *modules,
			 int memory_fd)
{
	const struct xr_live_set *selection = &modules->view->header->selection;
	g_autofree char *words = xr_view_text(selection->words);
	g_autoptr(GError) error = NULL;

	*state = (struct xr_patch_state){ .modules = modules,
					  .is_on = selection->policy != XR_POLICY_OFF,
					  .until_ns = selection->until_ns };
	xr_remote_init(&state->remote, modules->view, memory_fd);
	if (xr_filter_init(&state->filter, words, &modules->view->identity, &error))
		state->filter_fault = g_strdup(error->message);
}

void xr_patch_state_fini(struct xr_patch_state *state)
{
	xr_filter_fini(&state->filter);
	xr_remote_fini(&state->remote);
	g_free(state->filter_fault);
}

/* Sequentially consistent: a module that is being loaded either sees the new epoch, or is seen by
 * us to be behind. Pairs with count_load() and xr_selection_apply() in the library. */
static void publish(const struct xr_patch_state *state, bool needs_names)
{
	struct xr_live_set *selection = selection_of(state);

	atomic_store(&selection->policy, !state->is_on ? XR_POLICY_OFF
					 : needs_names ? XR_POLICY_ASK
						       : XR_POLICY_ALL);
	atomic_fetch_add(&selection->epoch, 1);
}

int xr_patch_state_select(struct xr_patch_state *state, bool on, const char *words, uint64_t for_ns,
			  GError **error)
{
	struct xr_live_set *selection = selection_of(state);
	struct xr_filter filter;

	if (xr_filter_init(&filter, words, &state->modules->view->identity, on ? error : NULL) &&
	    on) {
		xr_filter_fini(&filter);
		return -EINVAL;
	}
	xr_filter_fini(&state->filter);
	g_clear_pointer(&state->filter_fault, g_free);
	state->filter = filter;
	state->is_on = on;
	state->until_ns = for_ns ? xr_clock_ns(CLOCK_MONOTONIC) + MIN(for_ns, INT64_MAX) : 0;
	for (guint i = 0; i < state->modules->entries->len; i++)
		g_clear_pointer(&xr_module_table_at(state->modules, i)->muted, g_free);
	g_strlcpy(selection->words, words, sizeof(selection->words));
	selection->until_ns = state->until_ns;
	publish(state, xr_filter_needs_names(&filter));
	return 0;
}

uint8_t *xr_patch_state_wanted(const struct xr_patch_state *state, struct xr_module_file *entry)
{
	return state->is_on ? xr_filter_choose(&state->filter, entry)
			    : g_malloc0(xr_bitmap_bytes(entry->ids) + 1);
}

static bool is_loaded(const struct xr_module_file *entry)
{
	return atomic_load(&entry->shared->loads) & 1;
}

static bool is_behind(const struct xr_patch_state *state, const struct xr_module_file *entry)
{
	return is_loaded(entry) && entry->shared->epoch != selection_of(state)->epoch;
}

bool xr_patch_state_is_behind(const struct xr_patch_state *state)
{
	for (guint i = 0; i < state->modules->entries->len; i++) {
		if (is_behind(state, xr_module_table_at(state->modules, i)))
			return true;
	}
	return false;
}

void xr_patch_state_doubt(struct xr_patch_state *state)
{
	for (guint i = 0; i < state->modules->entries->len; i++)
		xr_module_table_at(state->modules, i)->shared->epoch = 0;
}

/* Counts the functions in a bitmap, and appends their ids to `ids` unless that is NULL. */
static uint32_t list(struct xr_module_file *entry, const uint8_t *bitmap, GArray *ids)
{
	const GArray *functions =
		entry->flags & XR_MODULE_HOOKED ? xr_module_file_functions(entry) : NULL;
	uint32_t count = 0;

	for (uint32_t i = 0; i < (functions ? functions->len : entry->ids); i++) {
		uint32_t index =
			functions ? g_array_index(functions, struct xr_module_function, i).index
				  : i;
		uint32_t id = entry->first_id + index;

		if (!xr_bit(bitmap, index))
			continue;
		count++;
		if (ids)
			g_array_append_val(ids, id);
	}
	return count;
}

/* The functions in `a` and not in `b`, for g_free(). */
static uint8_t *difference(const struct xr_module_file *entry, const uint8_t *a, const uint8_t *b)
{
	uint8_t *result = g_malloc0(xr_bitmap_bytes(entry->ids) + 1);

	for (size_t i = 0; i < xr_bitmap_bytes(entry->ids); i++)
		result[i] = a[i] & (uint8_t)~b[i];
	return result;
}

/* One module's trouble does not stop the others, and the first is reported. */
static int for_each_module(struct xr_patch_state *state, step_fn step,
			   struct xr_switch_result *change, GError **error)
{
	int first_result = xr_remote_begin(&state->remote, error);

	if (first_result)
		return first_result;
	xr_module_table_refresh(state->modules);
	for (guint i = 0; i < state->modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(state->modules, i);
		GError **first_error = first_result ? NULL : error;

		if (!is_behind(state, entry))
			continue;

		int result = xr_remote_choose(&state->remote, entry, first_error);

		if (result == 0 && (result = step(state, entry, change)) && result != -ESTALE)
			xr_fail(first_error, -result, "cannot patch %s: %s", entry->path,
				g_strerror(-result));
		if (result != -ESTALE && !first_result)
			first_result = result;
	}
	return first_result;
}

static int prepare_module(struct xr_patch_state *state, struct xr_module_file *entry,
			  struct xr_switch_result *change)
{
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, entry);
	int result = xr_remote_prepare(&state->remote, wanted);

	change->on_count += result > 0;
	return MIN(result, 0);
}

int xr_patch_state_prepare(struct xr_patch_state *state, GError **error)
{
	struct xr_switch_result prepared = { 0 };
	int result = state->is_on ? for_each_module(state, prepare_module, &prepared, error) : 0;

	if (prepared.on_count)
		xr_patch_sync_cores();
	return result;
}

/* A function counts as live if any of its sleds is, so one that a killed worker left half
 * switched is switched again either way. */
static int switch_module(struct xr_patch_state *state, struct xr_module_file *entry,
			 struct xr_switch_result *change)
{
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, entry);
	g_autofree uint8_t *live = g_malloc0(xr_bitmap_bytes(entry->ids) + 1);
	int result = xr_remote_survey(&state->remote, live);
	g_autofree uint8_t *going = difference(entry, live, wanted);
	g_autofree uint8_t *coming = difference(entry, wanted, live);

	/* There are sleds to prepare only if the module was loaded a moment ago. */
	if (!result && state->is_on && (result = xr_remote_prepare(&state->remote, coming)) > 0) {
		xr_patch_sync_cores();
		result = 0;
	}
	if (!result)
		result = xr_remote_switch(&state->remote, going, false);
	if (!result)
		result = xr_remote_switch(&state->remote, wanted, true);
	if (result)
		return result;
	list(entry, going, change->off);
	change->on_count += list(entry, coming, NULL);
	entry->shared->patched = list(entry, wanted, NULL);
	entry->shared->epoch = selection_of(state)->epoch;
	return 0;
}

int xr_patch_state_catch_up(struct xr_patch_state *state, struct xr_switch_result *change,
			    GError **error)
{
	int result = for_each_module(state, switch_module, change, error);

	g_array_sort(change->off, xr_compare_ids);
	return result;
}

void xr_patch_state_assume(struct xr_patch_state *state, struct xr_switch_result *change)
{
	for (guint i = 0; i < state->modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(state->modules, i);
		g_autofree uint8_t *bitmap = xr_patch_state_wanted(state, entry);

		if (!is_loaded(entry))
			continue;
		change->on_count += list(entry, bitmap, NULL);
		for (size_t k = 0; k < xr_bitmap_bytes(entry->ids); k++)
			bitmap[k] = (uint8_t)~bitmap[k];
		list(entry, bitmap, change->off);
	}
	g_array_sort(change->off, xr_compare_ids);
}

static uint8_t *muted_of(struct xr_module_file *entry)
{
	if (!entry->muted)
		entry->muted = g_malloc0(xr_bitmap_bytes(entry->ids) + 1);
	return entry->muted;
}

/* The program is paying while we work, so this touches only the sleds that change. */
static int mute_module(struct xr_patch_state *state, struct xr_module_file *entry,
		       struct xr_switch_result *change)
{
	g_autofree uint8_t *going = g_malloc0(xr_bitmap_bytes(entry->ids) + 1);
	uint32_t count = 0;

	for (guint i = 0; i < change->off->len; i++) {
		uint32_t index = g_array_index(change->off, uint32_t, i) - entry->first_id;

		if (index < entry->ids) {
			xr_bit_set(going, index);
			count++;
		}
	}

	int result = count ? xr_remote_switch(&state->remote, going, false) : 0;

	if (result)
		return result;
	entry->shared->patched -= MIN(count, entry->shared->patched);
	entry->shared->epoch = selection_of(state)->epoch;
	return 0;
}

int xr_patch_state_mute(struct xr_patch_state *state, const GArray *ids,
			struct xr_switch_result *change, GError **error)
{
	int result = xr_remote_begin(&state->remote, error);

	if (result)
		return result;
	for (guint i = 0; i < ids->len; i++) {
		uint32_t id = g_array_index(ids, uint32_t, i);
		struct xr_module_file *entry = xr_module_table_find(state->modules, id);

		if (!entry || xr_bit(muted_of(entry), id - entry->first_id))
			continue;
		xr_bit_set(entry->muted, id - entry->first_id);
		g_array_append_val(change->off, id);
	}
	g_array_sort(change->off, xr_compare_ids);
	/* A module that is loaded again must now ask what is muted. */
	publish(state, true);
	return for_each_module(state, mute_module, change, error);
}

static int inherit_module(struct xr_patch_state *state, struct xr_module_file *entry,
			  struct xr_switch_result *change)
{
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, entry);
	g_autofree uint8_t *live = g_malloc0(xr_bitmap_bytes(entry->ids) + 1);
	int result = xr_remote_survey(&state->remote, live);

	if (result)
		return result;
	g_free(entry->muted);
	entry->muted = difference(entry, wanted, live);
	list(entry, entry->muted, change->off);
	return 0;
}

bool xr_patch_state_inherit(struct xr_patch_state *state, struct xr_switch_result *change)
{
	for_each_module(state, inherit_module, change, NULL);
	for (guint i = 0; i < state->modules->entries->len; i++) {
		if (!xr_module_table_at(state->modules, i)->muted)
			return false;
	}
	return true;
}

void xr_patch_state_count(const struct xr_module_table *modules, uint64_t *functions,
			  uint64_t *patched)
{
	*functions = *patched = 0;
	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(modules, i);
		bool is_hooked = entry->flags & XR_MODULE_HOOKED;
		uint32_t count = is_hooked ? xr_module_file_functions(entry)->len : entry->ids;
		uint32_t live = entry->shared->patched;

		/* An executable is marked unloaded as its process exits. */
		if (!is_loaded(entry) && !(entry->flags & XR_MODULE_EXECUTABLE))
			continue;
		/* The library counts a hooked module's bits, which where it has not had names are
		 * all but those of the muted functions. */
		if (is_hooked && live > count)
			live = count - MIN(count, (uint32_t)xr_bitmap_bytes(entry->ids) * 8 - live);
		*functions += count;
		*patched += MIN(live, count);
	}
}
