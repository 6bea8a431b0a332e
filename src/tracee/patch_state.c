#include "tracee/patch_state.h"

#include "common/bitmap.h"
#include "common/cpu.h"
#include "tracee/clock.h"
#include "util/errors.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A patcher fills the other slot, so this one is whole unless it has published twice meanwhile. */
static void read_selection(const struct xr_view *view, struct xr_patch_selection *selection)
{
	enum {
		TRIES = 100
	};

	for (int i = 0; i < TRIES; i++) {
		/* Acquire: the slot and the muted ids. Pairs with publish() in patcher.c. */
		uint32_t number = atomic_load(&view->header->selection_number);

		memcpy(selection, &view->header->selection[number % 2], sizeof(*selection));
		atomic_thread_fence(memory_order_acquire);
		selection->number = number;
		if (number == atomic_load(&view->header->selection_number))
			break;
	}
	selection->words[sizeof(selection->words) - 1] = '\0';
	selection->muted = MIN(selection->muted, view->segment.muted_room);
}

static void set_filter(struct xr_patch_state *state, const struct xr_filter *filter,
		       const GError *fault)
{
	xr_filter_fini(&state->filter);
	g_free(state->filter_fault);
	state->filter = *filter;
	state->filter_fault = fault ? g_strdup(fault->message) : NULL;
}

void xr_patch_state_refresh(struct xr_patch_state *state)
{
	const struct xr_view *view = state->modules->view;
	const struct xr_patch_selection old = state->selection;
	g_autoptr(GError) fault = NULL;
	struct xr_filter filter;

	read_selection(view, &state->selection);
	/* An @file is read once for each request, because it may be deleted afterwards. */
	if (state->filter.only && old.words_number == state->selection.words_number &&
	    strcmp(old.words, state->selection.words) == 0)
		return;
	if (state->old_words_number && state->old_words_number == state->selection.words_number) {
		filter = state->old_filter;
		state->old_words_number = 0;
	} else {
		xr_filter_init(&filter, state->selection.words, &view->identity, &fault);
	}
	set_filter(state, &filter, fault);
}

void xr_patch_state_init(struct xr_patch_state *state, struct xr_module_table *modules,
			 int memory_fd)
{
	*state = (struct xr_patch_state){ .modules = modules, .memory_fd = memory_fd };
	xr_patch_state_refresh(state);
}

void xr_patch_state_fini(struct xr_patch_state *state)
{
	xr_filter_fini(&state->filter);
	if (state->old_words_number)
		xr_filter_fini(&state->old_filter);
	g_free(state->filter_fault);
	if (state->memory_fd >= 0)
		close(state->memory_fd);
}

int xr_patch_state_select(struct xr_patch_state *state, bool on, const char *words, uint64_t for_ns,
			  GError **error)
{
	uint32_t number = state->selection.number + 1;
	struct xr_filter filter;

	int result =
		xr_filter_init(&filter, words, &state->modules->view->identity, on ? error : NULL);

	if (!result && on && filter.has_own_args)
		result = xr_args_check(filter.args, state->modules, error);
	if (result && on) {
		xr_filter_fini(&filter);
		return -EINVAL;
	}
	if (!state->filter_fault) {
		if (state->old_words_number)
			xr_filter_fini(&state->old_filter);
		state->old_filter = state->filter;
		state->old_words_number = state->selection.words_number;
		state->filter = (struct xr_filter){ 0 };
	}
	set_filter(state, &filter, NULL);
	state->selection = (struct xr_patch_selection){
		.number = number,
		.words_number = number,
		.policy = !on ? XR_POLICY_OFF
			  : xr_filter_needs_names(&filter) || filter.args->entries->len
				  ? XR_POLICY_ASK
				  : XR_POLICY_ALL,
		.until_ns = for_ns ? xr_clock_ns(CLOCK_MONOTONIC) + MIN(for_ns, INT64_MAX) : 0,
	};
	g_strlcpy(state->selection.words, words, sizeof(state->selection.words));
	state->selection.waits = xr_patch_state_wanted_waits(state);
	return 0;
}

void xr_patch_state_renew(struct xr_patch_state *state)
{
	if (xr_filter_take_change(&state->filter) && state->selection.policy == XR_POLICY_ASK)
		state->selection.words_number = ++state->selection.number;
}

/* The new ids go after those of the published selection, so nobody reads them yet. */
int xr_patch_state_mute(struct xr_patch_state *state, const GArray *ids, GError **error)
{
	const struct xr_segment *segment = &state->modules->view->segment;
	uint32_t count = state->selection.muted + ids->len;
	size_t skew = (uintptr_t)segment->muted % xr_page_bytes();

	if (count > segment->muted_room)
		return xr_fail(
			error, ENOBUFS,
			"it would have to mute over %u functions; use `skip`, or a buffer of "
			"64M or more",
			segment->muted_room);
	if (madvise((char *)segment->muted - skew, count * sizeof(uint32_t) + skew,
		    MADV_POPULATE_WRITE))
		return xr_fail(error, ENOSPC, "there is no space left in XRAYD_DIR");
	memcpy(segment->muted + state->selection.muted, ids->data, ids->len * sizeof(uint32_t));
	state->selection.number++;
	state->selection.muted = count;
	state->selection.policy = XR_POLICY_ASK;
	state->selection.waits = xr_patch_state_wanted_waits(state);
	return 0;
}

GArray *xr_patch_state_muted_ids(const struct xr_patch_state *state)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_append_vals(ids, state->modules->view->segment.muted, state->selection.muted);
	g_array_sort(ids, xr_compare_ids);
	return ids;
}

void xr_patch_state_muted(const struct xr_patch_state *state, const struct xr_module_file *file,
			  uint32_t first, uint8_t *bitmap)
{
	for (uint32_t i = first; i < state->selection.muted; i++) {
		uint32_t index = state->modules->view->segment.muted[i] - file->first_id;

		if (index < file->ids)
			xr_bit_set(bitmap, index);
	}
}

uint8_t *xr_patch_state_wanted(const struct xr_patch_state *state, struct xr_module_file *file)
{
	size_t size = xr_bitmap_bytes(file->ids);
	g_autofree uint8_t *muted = g_malloc0(size + 1);

	if (state->selection.policy == XR_POLICY_OFF)
		return g_steal_pointer(&muted);

	uint8_t *wanted = xr_filter_choose(&state->filter, state->modules, file);

	xr_patch_state_muted(state, file, 0, muted);
	for (size_t i = 0; i < size; i++)
		wanted[i] &= (uint8_t)~muted[i];
	return wanted;
}

GArray *xr_patch_state_plans(const struct xr_patch_state *state, struct xr_module_file *file)
{
	GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct xr_plan));

	if (state->selection.policy == XR_POLICY_OFF || state->filter.args->entries->len == 0)
		return chosen;

	const GArray *plans = xr_args_plans(state->filter.args, state->modules, file);
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, file);

	for (guint i = 0; i < plans->len; i++) {
		const struct xr_plan *plan = &g_array_index(plans, struct xr_plan, i);

		if (xr_bit(wanted, plan->head.id - file->first_id))
			g_array_append_vals(chosen, plan, 1);
	}
	return chosen;
}

struct xr_wait_set xr_patch_state_wanted_waits(const struct xr_patch_state *state)
{
	const uint32_t *muted = state->modules->view->segment.muted;
	struct xr_wait_set set = xr_patch_state_waits(state)
					 ? xr_filter_choose_waits(&state->filter)
					 : (struct xr_wait_set){ 0 };

	for (uint32_t i = 0; i < state->selection.muted; i++) {
		uint32_t id = muted[i];

		if (xr_is_wait_id(id))
			xr_bit_clear(set.bits, id - XR_FIRST_WAIT_ID);
	}
	return set;
}

bool xr_patch_state_is_behind(const struct xr_patch_state *state, const struct xr_module_file *file)
{
	return file->shared->loads & 1 && file->shared->applied != state->selection.number &&
	       file->failed_words != state->selection.words_number;
}

struct xr_patch_summary xr_patch_summarize(const struct xr_module_table *modules)
{
	struct xr_patch_summary summary = { 0 };
	struct xr_patch_selection selection;

	read_selection(modules->view, &selection);
	summary.is_on = selection.policy != XR_POLICY_OFF;
	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *file = xr_module_table_at(modules, i);

		if (!(file->shared->loads & 1))
			continue;
		summary.functions += file->flags & XR_MODULE_HOOKED
					     ? xr_module_file_functions(file)->len
					     : file->ids;
		summary.patched += xr_module_file_count(file, file->shared->patched);
		summary.is_on &= file->shared->applied == selection.number;
		summary.is_switching |= file->shared->applied == XR_APPLIED_PARTLY;
	}
	summary.is_on |= summary.patched > 0;
	return summary;
}
