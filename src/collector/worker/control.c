#include "collector/worker/control.h"

#include "common/bitmap.h"
#include "common/rendezvous.h"
#include "common/units.h"
#include "tracee/patch_lock.h"
#include "tracee/stacks.h"
#include "util/errors.h"

enum {
	BUDGET_BLOCKS = 4, /* the program pays in full until we look */
	TRIGGER_BLOCKS = 32,
	WATCH_MS = 20,
	RETRY_PATIENCE_MS = 20, /* for a turn that we will ask for again */
};

static struct xr_header *header_of(const struct xr_control *control)
{
	return control->drain->view->header;
}

static uint64_t now_tsc(const struct xr_control *control)
{
	return xr_clocks_ticks(control->drain->batch.clocks);
}

static bool has_budget(const struct xr_control *control)
{
	return control->patch_state.is_on && control->patch_state.filter.budget_ppm &&
	       control->failed_epoch != header_of(control)->selection.epoch;
}

static void give_up(struct xr_control *control, const char *what, const char *why)
{
	const struct xr_identity *identity = &control->drain->view->identity;
	g_autofree char *message = g_strdup_printf("%s: %s", what, why);

	control->failed_epoch = header_of(control)->selection.epoch;
	/* A process that has just ended is no fault. */
	if (!xr_owner_lives(control->drain->view->fd))
		return;
	xr_pending_notes_warn(&control->drain->pending, message);
	xr_log("%s (%u): %s", identity->program, identity->pid, message);
	atomic_fetch_add_explicit(&control->drain->counts->errors, 1, memory_order_relaxed);
}

/* The encoder can forget the abandoned calls only when it has had their entries. That means a
 * write to disk, which the program must not wait for, so the turn ends here. */
static void abandon_calls(struct xr_control *control, struct xr_patch_lock *turn, const GArray *ids)
{
	xr_patch_lock_release(turn);
	if (ids->len == 0 || header_of(control)->mode == XR_MODE_FLIGHT)
		return;
	/* The worker's own pass follows, and reports any failure. */
	xr_drain_run(control->drain, XR_DRAIN_STREAM, NULL);
	xr_encoder_abandon(&control->drain->encoder, ids);
}

static void record_switch(struct xr_control *control, struct xr_patch_lock *turn,
			  const struct xr_switch_result *change)
{
	header_of(control)->switch_note_pending = true;
	xr_pending_notes_switch(&control->drain->pending, now_tsc(control), change->on_count,
				change->off);
	abandon_calls(control, turn, change->off);
}

static void inherit_mutings(struct xr_control *control)
{
	struct xr_switch_result change;

	xr_switch_result_init(&change);
	if (!xr_patch_state_inherit(&control->patch_state, &change))
		xr_pending_notes_warn(
			&control->drain->pending,
			"the budget may have muted functions before this process was "
			"forked, or under an earlier collector, so calls may be missing");
	xr_pending_notes_mute(&control->drain->pending, control->drain->view->identity.start_tsc,
			      change.off);
	xr_switch_result_fini(&change);
}

/* An @file may have gone since an earlier worker read it. The sleds then stay as they are. A
 * program that is only starting hears of the fault from answer_program(). */
static void check_inherited_filter(struct xr_control *control)
{
	const struct xr_header *header = header_of(control);
	bool is_inherited = control->drain->view->identity.flags & XR_SEGMENT_FORKED ||
			    header->selection.epoch > 1 || header->choice.answered;

	if (is_inherited && control->patch_state.is_on && control->patch_state.filter_fault)
		give_up(control, "cannot choose functions any more, so calls may be missing",
			control->patch_state.filter_fault);
}

/* What our parent's worker, or our predecessor, has muted shows only in the sleds. Muting makes a
 * new epoch, whose policy is to ask. */
static bool may_have_mutings(const struct xr_control *control)
{
	const struct xr_live_set *selection = &header_of(control)->selection;

	return has_budget(control) &&
	       (control->drain->view->identity.flags & XR_SEGMENT_RAW_FORK ||
		(selection->epoch > 1 && selection->policy == XR_POLICY_ASK));
}

void xr_control_init(struct xr_control *control, struct xr_drain *drain, int memory_fd)
{
	*control = (struct xr_control){ .drain = drain };
	xr_patch_state_init(&control->patch_state, drain->batch.modules, memory_fd);
	xr_monitor_init(&control->monitor, drain->batch.modules);
	xr_triggers_init(&control->triggers, &control->monitor, &drain->pending,
			 drain->batch.clocks);
	if (control->triggers.rules->len)
		drain->monitor = &control->monitor;
	control->doubts_fork = (drain->view->identity.flags &
				(XR_SEGMENT_FORKED | XR_SEGMENT_LINKED)) == XR_SEGMENT_FORKED &&
			       !control->patch_state.is_on;
	check_inherited_filter(control);
	if (header_of(control)->switch_note_pending)
		xr_pending_notes_warn(&drain->pending,
				      "an earlier collector ended before it wrote when "
				      "tracing was switched, so calls may be missing");
	if (may_have_mutings(control)) {
		xr_patch_state_doubt(&control->patch_state);
		inherit_mutings(control);
	}
}

void xr_control_fini(struct xr_control *control)
{
	xr_triggers_fini(&control->triggers);
	xr_monitor_fini(&control->monitor);
	xr_patch_state_fini(&control->patch_state);
}

static void relay_warning(struct xr_control *control)
{
	struct xr_header *header = header_of(control);
	/* Acquire: the text. Pairs with xr_session_warn(). */
	uint32_t warnings = atomic_load_explicit(&header->warnings, memory_order_acquire);

	if (warnings == control->warnings_seen)
		return;

	g_autofree char *latest = xr_view_text(header->warning);
	g_autoptr(GString) warning = g_string_new(latest);

	if (warnings - control->warnings_seen > 1)
		g_string_append_printf(warning, " (%u more may be only on the program's stderr)",
				       warnings - control->warnings_seen - 1);
	control->warnings_seen = warnings;
	xr_pending_notes_warn(&control->drain->pending, warning->str);
}

static void choose_for_program(struct xr_control *control, struct xr_choice *choice)
{
	const struct xr_module_table *modules = control->patch_state.modules;
	size_t first_byte = choice->first_index / 8;

	memset(choice->wanted, 0, sizeof(choice->wanted));
	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(modules, i);
		size_t size = xr_bitmap_bytes(entry->ids);

		if (entry->offset != choice->module_offset || first_byte >= size)
			continue;

		g_autofree uint8_t *wanted = xr_patch_state_wanted(&control->patch_state, entry);

		memcpy(choice->wanted, wanted + first_byte,
		       MIN(size - first_byte, sizeof(choice->wanted)));
	}
}

static void answer_program(struct xr_control *control)
{
	struct xr_choice *choice = &header_of(control)->choice;
	/* Acquire the question, and release the answer. Both pair with ask() in the library. */
	uint32_t asked = atomic_load(&choice->asked);

	if (asked == atomic_load(&choice->answered))
		return;

	g_autoptr(GString) report = g_string_new(NULL);

	xr_module_table_refresh(control->patch_state.modules);
	if (!choice->ends_startup) {
		choose_for_program(control, choice);
	} else if (control->patch_state.filter_fault) {
		g_string_printf(report, "no function is traced: %s",
				control->patch_state.filter_fault);
	} else {
		xr_filter_check(&control->patch_state.filter, control->patch_state.modules, report);
		xr_triggers_check(&control->triggers, report);
	}
	g_strlcpy(choice->message, report->str, sizeof(choice->message));
	xr_futex_post(&choice->answered, asked);
}

static void watch_events(struct xr_control *control)
{
	xr_monitor_poll(&control->monitor);
	if (!control->triggers.rules->len || !control->monitor.missed_some || control->said_missed)
		return;
	control->said_missed = true;
	xr_pending_notes_warn(
		&control->drain->pending,
		"events were overwritten before the triggers saw them, so slow calls may "
		"have been missed; a larger buffer helps");
}

static int switch_with_stacks(struct xr_control *control, struct xr_switch_result *change,
			      GString *report, GError **error)
{
	uint64_t tsc = now_tsc(control);
	struct xr_stacks stacks;
	int result = xr_stacks_catch_up(&control->patch_state, change, &stacks, error);

	if (stacks.by_tid)
		xr_encoder_seed(&control->drain->encoder, stacks.by_tid, tsc);
	if (stacks.fault)
		g_string_append_printf(report, "%s%s", report->len ? "; " : "", stacks.fault);
	g_free(stacks.fault);
	return result;
}

static int change_selection(struct xr_control *control, struct xr_patch_lock *turn, uint32_t flags,
			    const char *words, uint64_t for_ns, GString *report, GError **error)
{
	struct xr_patch_state *patch_state = &control->patch_state;
	bool was_on = patch_state->is_on;
	bool is_applied = flags & XR_REQUEST_APPLIED;
	int result = is_applied ? 0 : xr_remote_begin(&patch_state->remote, error);
	struct xr_switch_result change;

	if (!result)
		result = xr_patch_state_select(patch_state, flags & XR_REQUEST_ON, words, for_ns,
					       error);
	if (result)
		return result;
	if (patch_state->is_on)
		xr_filter_check(&patch_state->filter, patch_state->modules, report);
	/* The watch would take a later exit for that of a call that is open now. */
	if (control->triggers.rules->len)
		watch_events(control);
	xr_monitor_skip(&control->monitor);
	control->budget = (struct xr_budget){ 0 };

	xr_switch_result_init(&change);
	if (is_applied) {
		xr_patch_state_assume(patch_state, &change);
	} else {
		/* What fails here fails again below. */
		xr_patch_state_prepare(patch_state, NULL);
		result = flags & XR_REQUEST_STACKS && !was_on
				 ? switch_with_stacks(control, &change, report, error)
				 : xr_patch_state_catch_up(patch_state, &change, error);
	}
	if (result || is_applied)
		control->failed_epoch = header_of(control)->selection.epoch;
	xr_pending_notes_end_mutings(&control->drain->pending);
	record_switch(control, turn, &change);
	xr_switch_result_fini(&change);
	return result;
}

/* If its xrayctl was killed or has reported failure, nobody expects the change. */
static bool is_awaited(const struct xr_control *control)
{
	return xr_lock_is_held(control->drain->view->fd, XR_LOCK_REQUEST);
}

static void answer_xrayctl(struct xr_control *control)
{
	struct xr_mailbox *mailbox = &header_of(control)->mailbox;
	/* Acquire the request, and release the answer. Both pair with xr_client_request(). */
	uint32_t asked = atomic_load(&mailbox->asked);

	if (asked == atomic_load(&mailbox->answered))
		return;
	if (!is_awaited(control)) {
		xr_futex_post(&mailbox->answered, asked);
		return;
	}

	g_autofree char *words = xr_view_text(mailbox->text);
	g_autoptr(GString) report = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	g_auto(xr_scoped_patch_lock) turn = { 0 };
	uint32_t flags = mailbox->flags;
	/* An xrayctl that will do the patching has the turn already. */
	int result = flags & XR_REQUEST_APPLIED
			     ? 0
			     : xr_patch_lock_take(&turn, control->drain->view,
						  XR_PATCHER_PATIENCE_MS, &error);

	if (!result && is_awaited(control))
		result = change_selection(control, &turn, flags, words, mailbox->for_ns, report,
					  &error);
	mailbox->error = result;
	g_strlcpy(mailbox->answer, error ? error->message : report->str, sizeof(mailbox->answer));
	xr_futex_post(&mailbox->answered, asked);
}

/* For work that a later step comes back to. */
static bool try_turn(const struct xr_control *control, struct xr_patch_lock *turn)
{
	return xr_patch_lock_take(turn, control->drain->view, RETRY_PATIENCE_MS, NULL) == 0;
}

static void end_timed_tracing(struct xr_control *control)
{
	g_autoptr(GString) report = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	g_auto(xr_scoped_patch_lock) turn = { 0 };

	if (!try_turn(control, &turn))
		return;
	if (change_selection(control, &turn, 0, "", 0, report, &error))
		give_up(control, "cannot switch tracing off", error->message);
	control->patch_state.until_ns = 0;
}

/* Returns false if it did not get the turn. */
static bool catch_up(struct xr_control *control)
{
	g_autoptr(GError) error = NULL;
	g_auto(xr_scoped_patch_lock) turn = { 0 };
	struct xr_switch_result change;

	if (!try_turn(control, &turn))
		return false;
	xr_switch_result_init(&change);
	if (xr_patch_state_catch_up(&control->patch_state, &change, &error))
		give_up(control, "cannot apply the selection of functions", error->message);
	if (change.on_count || change.off->len)
		record_switch(control, &turn, &change);
	xr_switch_result_fini(&change);
	return true;
}

static void hold_budget(struct xr_control *control)
{
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GError) error = NULL;
	g_auto(xr_scoped_patch_lock) turn = { 0 };
	struct xr_switch_result change;

	xr_budget_weigh(&control->budget, control->patch_state.filter.budget_ppm, &control->monitor,
			control->drain->batch.clocks, ids);
	if (ids->len == 0 || !try_turn(control, &turn))
		return;
	xr_switch_result_init(&change);
	if (xr_patch_state_mute(&control->patch_state, ids, &change, &error))
		give_up(control, "cannot hold the budget", error->message);
	xr_pending_notes_mute(&control->drain->pending, now_tsc(control), change.off);
	abandon_calls(control, &turn, change.off);
	xr_switch_result_fini(&change);
}

void xr_control_step(struct xr_control *control, bool is_alive)
{
	struct xr_header *header = header_of(control);
	uint32_t snapshot_tid = atomic_exchange(&header->snapshot_tid, 0);

	xr_module_table_refresh(control->patch_state.modules);
	relay_warning(control);
	if (snapshot_tid)
		xr_triggers_request(&control->triggers, snapshot_tid, now_tsc(control));
	if (control->triggers.rules->len || (is_alive && has_budget(control)))
		watch_events(control);
	if (!is_alive)
		return;
	answer_program(control);
	if (control->patch_state.until_ns &&
	    xr_clock_ns(CLOCK_MONOTONIC) >= control->patch_state.until_ns)
		end_timed_tracing(control);
	answer_xrayctl(control);
	/* A child that skipped the atfork handlers may have sleds that its selection knows nothing
	 * of. */
	if (control->doubts_fork && header->sequence) {
		control->doubts_fork = false;
		if (!control->patch_state.is_on)
			xr_patch_state_doubt(&control->patch_state);
	}
	/* Muting would mark a module that is behind as up to date. */
	if (control->failed_epoch != header->selection.epoch &&
	    xr_patch_state_is_behind(&control->patch_state) && !catch_up(control))
		return;
	if (has_budget(control))
		hold_budget(control);
}

void xr_control_next(const struct xr_control *control, uint64_t *sequence, unsigned *timeout_ms)
{
	uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	uint64_t until_ns = control->patch_state.until_ns;
	uint32_t most_blocks = control->drain->view->segment.block_count / 4 + 1;

	if (until_ns)
		*timeout_ms = (unsigned)MIN(
			*timeout_ms,
			until_ns > now_ns ? (until_ns - now_ns) / XR_NS_PER_MS + 1 : 0);
	if (has_budget(control))
		*sequence =
			MIN(*sequence, control->monitor.sequence + MIN(BUDGET_BLOCKS, most_blocks));
	if (control->triggers.rules->len) {
		*sequence = MIN(*sequence,
				control->monitor.sequence + MIN(TRIGGER_BLOCKS, most_blocks));
		*timeout_ms = MIN(*timeout_ms, WATCH_MS);
	}
}
