#include "collector/worker/control.h"

#include "common/bitmap.h"
#include "common/rendezvous.h"
#include "common/test_point.h"
#include "common/units.h"
#include "patcher/lock.h"
#include "tracee/patcher.h"
#include "util/errors.h"

enum {
	BUDGET_BLOCKS = 4, /* the program pays for every event until we look */
	TRIGGER_BLOCKS = 32,
	TRIGGER_POLL_MS = 20,
	BUSY_RETRY_MS = 20,
	FAILED_RETRY_MS = 1000,
	XRAYCTL_PATIENCE_MS = 2000,
};

static struct xr_header *header_of(const struct xr_control *control)
{
	return control->drain->view->header;
}

static bool has_budget(const struct xr_control *control)
{
	const struct xr_patch_state *state = &control->patch_state;

	return state->selection.policy != XR_POLICY_OFF && state->filter.budget_ppm &&
	       control->failed_number != state->selection.number;
}

/* Handles the failure of a switch that no xrayctl is waiting for. Returns whether it is final. */
static bool handle_failure(struct xr_control *control, int status, const char *what,
			   const char *why)
{
	const struct xr_view *view = control->drain->view;
	uint32_t number = control->patch_state.selection.number;
	g_autofree char *message = g_strdup_printf("%s: %s", what, why);

	if (status == -EBUSY || status == -EAGAIN)
		control->retry_ns =
			xr_clock_ns(CLOCK_MONOTONIC) +
			(status == -EBUSY ? BUSY_RETRY_MS : FAILED_RETRY_MS) * XR_NS_PER_MS;
	/* A process that has just ended is no fault. */
	if (status != -EBUSY && status != -ESRCH && control->warned_number != number &&
	    xr_owner_lives(view->fd)) {
		control->warned_number = number;
		xr_pending_notes_warn(&control->drain->pending, message);
		xr_log("%s (%u): %s", view->identity.program, view->identity.pid, message);
		atomic_fetch_add_explicit(&control->drain->counts->errors, 1, memory_order_relaxed);
	}
	return status != -EBUSY && status != -EAGAIN;
}

static void poll_monitor(struct xr_control *control)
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

/* Call it before any drain that follows a new selection. */
static void learn_args(struct xr_control *control)
{
	xr_value_writer_learn(&control->drain->encoder.values, control->patch_state.filter.args);
}

/* Puts what is wrong with `args` in the trace, and in `report` unless that is NULL. */
static void warn_of_args(struct xr_control *control, GString *report)
{
	for (char *fault; (fault = xr_args_take_fault(control->patch_state.filter.args));
	     g_free(fault)) {
		xr_pending_notes_warn_lasting(&control->drain->pending, fault);
		if (report)
			g_string_append_printf(report, "%s%s", report->len ? "; " : "", fault);
	}
}

/* Queues the notes of a switch, and frees `result`. */
static void note_switch(struct xr_control *control, struct xr_switch_result *result, bool is_muting)
{
	struct xr_drain *drain = control->drain;
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	learn_args(control);
	if (control->words_number != control->patch_state.selection.words_number) {
		control->words_number = control->patch_state.selection.words_number;
		control->budget = (struct xr_budget){ 0 };
		xr_pending_notes_end_mutings(&drain->pending);
		if (control->triggers.rules->len)
			poll_monitor(control);
		/* It would take a later exit for that of a call that is open now. */
		xr_monitor_skip(&control->monitor);
	}
	g_array_sort(result->off, xr_compare_ids);
	if (result->tsc) {
		drain->pending.switched_tsc = result->tsc;
		xr_pending_notes_switch(&drain->pending, result->tsc, result->on_count,
					is_muting ? none : result->off);
		xr_pending_notes_mute(&drain->pending, result->tsc, is_muting ? result->off : none);
	}
	/* The encoder can forget the open calls of those functions only once it has had their
	 * entries. The worker's own drain follows, and reports any failure to write. */
	if (result->off->len && header_of(control)->mode != XR_MODE_FLIGHT) {
		xr_drain_run(drain, XR_DRAIN_STREAM, NULL);
		xr_encoder_abandon(&drain->encoder, result->off);
	}
	xr_switch_result_fini(result);
}

/* Notes a switch that xrayctl, an earlier worker, or the worker of the process's parent made. */
static void note_others_switch(struct xr_control *control, uint64_t tsc)
{
	const struct xr_patch_state *state = &control->patch_state;
	struct xr_switch_result result = xr_switch_result_new();

	result.tsc = tsc;
	for (guint i = 0; !state->filter_fault && i < state->modules->entries->len; i++) {
		struct xr_module_file *file = xr_module_table_at(state->modules, i);

		if (file->shared->applied == state->selection.number ||
		    tsc == control->drain->view->identity.start_tsc)
			xr_switch_result_add_whole(&result, state, file);
	}
	xr_switch_result_add_waits(
		&result, &header_of(control)->selection[(state->selection.number - 1) % 2].waits,
		&state->selection.waits);
	note_switch(control, &result, false);
}

/* For one of a server's many children. The first children's traces list the functions that are off,
 * and that list can be far longer than a child's events. */
static void note_live_count(struct xr_control *control)
{
	const struct xr_module_table *modules = control->patch_state.modules;
	struct xr_switch_result result = xr_switch_result_new();

	result.tsc = control->drain->view->identity.start_tsc;
	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *file = xr_module_table_at(modules, i);

		result.on_count += xr_module_file_count(file, file->shared->patched);
	}
	note_switch(control, &result, false);
}

/* Runs a patcher, and notes what it did. `remarks` may be NULL. */
static int run_patcher(struct xr_control *control, unsigned flags, bool is_muting, GString *remarks,
		       GError **error)
{
	struct xr_switch_result result = xr_switch_result_new();
	g_autoptr(GString) warning = g_string_new(NULL);
	uint64_t before_tsc = xr_clocks_ticks(control->drain->batch.clocks);
	int status = xr_patcher_run(&control->patch_state, flags, &result, error);

	xr_test_point("before-note");
	if (result.stacks)
		xr_encoder_seed(&control->drain->encoder, g_steal_pointer(&result.stacks),
				before_tsc);
	if (remarks && result.stacks_fault)
		g_string_append_printf(remarks, "%s%s", remarks->len ? "; " : "",
				       result.stacks_fault);
	warn_of_args(control, remarks);
	xr_switch_result_remark(&result, warning);
	if (warning->len)
		xr_pending_notes_warn(&control->drain->pending, warning->str);
	if (remarks)
		xr_switch_result_remark(&result, remarks);
	note_switch(control, &result, is_muting);
	return status;
}

/* An @file may have gone since it was last read. The sleds then stay as they are. A program that is
 * only starting hears of the fault from answer_program() instead. */
static void check_filter(struct xr_control *control)
{
	const struct xr_view *view = control->drain->view;
	const struct xr_patch_state *state = &control->patch_state;

	if (!state->filter_fault || state->selection.policy == XR_POLICY_OFF ||
	    !(view->identity.flags & XR_SEGMENT_FORKED || state->selection.number > 1 ||
	      view->header->choice.answered))
		return;
	handle_failure(control, -EINVAL,
		       "cannot choose functions any more, so calls may be missing",
		       state->filter_fault);
	control->failed_number = state->selection.number;
}

/* Notes what was switched before this worker began: in the parent of a forked process, or under an
 * earlier worker. */
static void note_inherited_state(struct xr_control *control)
{
	const struct xr_view *view = control->drain->view;
	const struct xr_patch_state *state = &control->patch_state;
	struct xr_pending_notes *pending = &control->drain->pending;
	g_autoptr(GArray) muted = xr_patch_state_muted_ids(state);
	bool is_forked = view->identity.flags & XR_SEGMENT_FORKED;
	bool is_first_worker = view->header->commits == 1; /* each commits once when it starts */

	check_filter(control);
	if (is_forked && is_first_worker && !view->header->switched_tsc &&
	    state->selection.words_number > 1 && state->selection.policy != XR_POLICY_OFF &&
	    xr_filter_needs_names(&state->filter)) {
		if (view->identity.family)
			note_live_count(control);
		else
			note_others_switch(control, view->identity.start_tsc);
	}
	pending->switched_tsc = view->header->noted_tsc;
	/* follow_others() will note the last switch, but the ones before it are lost. */
	if (view->header->earlier_switch_tsc > view->header->noted_tsc)
		xr_pending_notes_warn(pending, "an earlier collector ended before it wrote when "
					       "tracing was switched, so calls may be missing");
	xr_pending_notes_mute(pending, MAX(view->identity.start_tsc, view->header->switched_tsc),
			      muted);
}

/* Sets up all but the patch state. */
static void begin_process(struct xr_control *control)
{
	struct xr_drain *drain = control->drain;

	control->words_number = control->patch_state.selection.words_number;
	xr_monitor_init(&control->monitor, drain->batch.modules);
	xr_triggers_init(&control->triggers, &control->monitor, &drain->pending,
			 drain->batch.clocks);
	if (control->triggers.rules->len)
		drain->monitor = &control->monitor;
	learn_args(control);
	note_inherited_state(control);
}

void xr_control_init(struct xr_control *control, struct xr_drain *drain, int memory_fd)
{
	*control = (struct xr_control){ .drain = drain };
	xr_patch_state_init(&control->patch_state, drain->batch.modules, memory_fd);
	begin_process(control);
}

void xr_control_next_process(struct xr_control *control, bool has_same_modules)
{
	if (!has_same_modules) {
		xr_control_fini(control);
		xr_control_init(control, control->drain, -1);
		return;
	}

	struct xr_triggers earlier = control->triggers;

	xr_monitor_fini(&control->monitor);
	*control = (struct xr_control){ control->drain, .patch_state = control->patch_state };
	xr_patch_state_refresh(&control->patch_state);
	begin_process(control);
	/* A family's members have the same options, and so the same rules. */
	xr_triggers_fini(&control->triggers);
	control->triggers.rules = earlier.rules;
}

void xr_control_fini(struct xr_control *control)
{
	xr_triggers_fini(&control->triggers);
	xr_monitor_fini(&control->monitor);
	xr_patch_state_fini(&control->patch_state);
}

/* Copies the library's latest warning into the trace. */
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
	xr_futex_post(&header->warnings_read, warnings);
	xr_pending_notes_warn_lasting(&control->drain->pending, warning->str);
}

static void choose_for_program(struct xr_control *control, struct xr_choice *choice)
{
	const struct xr_module_table *modules = control->patch_state.modules;
	size_t first_byte = choice->first_index / 8;
	uint32_t plan_number = choice->plan_number;

	memset(choice->wanted, 0, sizeof(choice->wanted));
	choice->plans = 0;
	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(modules, i);
		size_t size = xr_bitmap_bytes(entry->ids);

		if (entry->offset != choice->module_offset || first_byte >= size)
			continue;

		g_autofree uint8_t *wanted = xr_patch_state_wanted(&control->patch_state, entry);
		g_autoptr(GArray) plans = xr_patch_state_plans(&control->patch_state, entry);

		choice->plans = plans->len;
		if (plan_number == 0)
			memcpy(choice->wanted, wanted + first_byte,
			       MIN(size - first_byte, sizeof(choice->wanted)));
		else if (plan_number <= plans->len)
			memcpy(choice->wanted,
			       &g_array_index(plans, struct xr_plan, plan_number - 1),
			       sizeof(struct xr_plan));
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

	/* The program will mark its module with the selection that it saw before it asked. Another
	 * party may have published that one since we last looked. */
	xr_patch_state_refresh(&control->patch_state);
	xr_module_table_refresh(control->patch_state.modules);

	const struct xr_wait_set waits = xr_patch_state_wanted_waits(&control->patch_state);

	memcpy(choice->wanted, &waits, sizeof(waits));
	if (!choice->ends_startup) {
		choose_for_program(control, choice);
	} else if (control->patch_state.filter_fault) {
		g_string_printf(report, "no function is traced: %s",
				control->patch_state.filter_fault);
	} else {
		xr_filter_check(&control->patch_state.filter, control->patch_state.modules, report);
		xr_triggers_check(&control->triggers, report);
	}
	warn_of_args(control, report);
	g_strlcpy(choice->message, report->str, sizeof(choice->message));
	xr_futex_post(&choice->answered, asked);
}

/* We were refused access, so an xrayctl with more rights may now patch the process itself. The note
 * of that switch must come before any later event, so this holds back the drain for a while. */
static void wait_for_xrayctl(const struct xr_control *control, uint32_t request)
{
	for (int waited_ms = 0;
	     waited_ms < XRAYCTL_PATIENCE_MS && header_of(control)->mailbox.asked == request &&
	     xr_lock_is_held(control->drain->view->fd, XR_LOCK_CONTROL);
	     waited_ms++)
		g_usleep(G_TIME_SPAN_MILLISECOND);
}

static void answer_xrayctl(struct xr_control *control)
{
	struct xr_patch_state *state = &control->patch_state;
	struct xr_mailbox *mailbox = &header_of(control)->mailbox;
	/* Acquire the request, and release the answer. Both pair with xr_client_request(). */
	uint32_t asked = atomic_load(&mailbox->asked);

	if (asked == atomic_load(&mailbox->answered))
		return;
	/* If its xrayctl was killed or has reported failure, nobody expects the change. */
	if (!xr_lock_is_held(control->drain->view->fd, XR_LOCK_REQUEST)) {
		xr_futex_post(&mailbox->answered, asked);
		return;
	}

	g_autofree char *words = xr_view_text(mailbox->text);
	g_autoptr(GString) remarks = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	bool on = mailbox->flags & XR_REQUEST_ON;
	bool finds_stacks =
		mailbox->flags & XR_REQUEST_STACKS && state->selection.policy == XR_POLICY_OFF;
	int status = xr_patch_state_select(state, on, words, mailbox->for_ns, &error);

	if (!status)
		status = run_patcher(control, finds_stacks ? XR_PATCHER_STACKS : 0, false, remarks,
				     &error);
	if (!status && on)
		xr_filter_check(&state->filter, state->modules, remarks);
	mailbox->error = status;
	g_strlcpy(mailbox->answer, error ? error->message : remarks->str, sizeof(mailbox->answer));
	xr_futex_post(&mailbox->answered, asked);
	if (status == -EACCES || status == -EPERM)
		wait_for_xrayctl(control, asked);
}

/* When `on --for` ends, or 0. */
static uint64_t end_of_tracing_ns(const struct xr_control *control)
{
	const struct xr_patch_selection *selection = &control->patch_state.selection;

	return selection->number == control->endless_number ? 0 : selection->until_ns;
}

static bool is_any_module_behind(const struct xr_patch_state *state)
{
	for (guint i = 0; i < state->modules->entries->len; i++) {
		if (xr_patch_state_is_behind(state, xr_module_table_at(state->modules, i)))
			return true;
	}
	return false;
}

/* Makes the switches that no xrayctl asks for. Muting comes last: its note must list only what the
 * budget has switched off. */
static void switch_unasked(struct xr_control *control)
{
	struct xr_patch_state *state = &control->patch_state;
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GError) error = NULL;
	uint64_t end_ns = end_of_tracing_ns(control);
	int status = 0;

	if (end_ns && xr_clock_ns(CLOCK_MONOTONIC) >= end_ns) {
		xr_patch_state_select(state, false, "", 0, NULL);
		status = run_patcher(control, XR_PATCHER_HURRIED, false, NULL, &error);
		if (status &&
		    handle_failure(control, status, "cannot switch tracing off", error->message))
			control->endless_number = state->selection.number;
		return;
	}
	xr_patch_state_renew(state);
	if (control->failed_number != state->selection.number && is_any_module_behind(state))
		status = run_patcher(control, XR_PATCHER_HURRIED, false, NULL, &error);
	if (status) {
		/* If only single modules have failed, the budget goes on with the others. */
		if (handle_failure(control, status, "cannot apply the selection of functions",
				   error->message) &&
		    is_any_module_behind(state))
			control->failed_number = state->selection.number;
		return;
	}
	if (has_budget(control))
		xr_budget_weigh(&control->budget, state, &control->monitor,
				control->drain->batch.clocks, ids);
	if (ids->len &&
	    ((status = xr_patch_state_mute(state, ids, &error)) ||
	     (status = run_patcher(control, XR_PATCHER_HURRIED, true, NULL, &error))) &&
	    handle_failure(control, status, "cannot hold the budget", error->message))
		control->failed_number = state->selection.number;
}

/* Returns false while another party holds the patch lock, as its switch may be half done. */
static bool follow_others(struct xr_control *control, bool is_alive)
{
	const struct xr_header *header = header_of(control);
	/* Acquire, at least: the selection. Pairs with switch_module() in tracee/patcher.c. */
	uint64_t switched_tsc = atomic_load(&header->switched_tsc);
	bool is_locked = is_alive && xr_patch_lock_holder(header->patch_lock);

	xr_patch_state_refresh(&control->patch_state);
	learn_args(control);
	if (control->patch_state.selection.number > 1)
		check_filter(control);
	if (is_locked)
		control->retry_ns = xr_clock_ns(CLOCK_MONOTONIC) + BUSY_RETRY_MS * XR_NS_PER_MS;
	else if (switched_tsc != control->drain->pending.switched_tsc)
		note_others_switch(control, switched_tsc);
	return !is_locked;
}

void xr_control_step(struct xr_control *control, bool is_alive)
{
	uint32_t snapshot_tid = atomic_exchange(&header_of(control)->snapshot_tid, 0);

	xr_module_table_refresh(control->patch_state.modules);
	relay_warning(control);
	if (snapshot_tid)
		xr_triggers_request(&control->triggers, snapshot_tid,
				    xr_clocks_ticks(control->drain->batch.clocks));
	if (control->triggers.rules->len || (is_alive && has_budget(control)))
		poll_monitor(control);
	follow_others(control, is_alive);
	if (!is_alive)
		return;
	answer_program(control);
	answer_xrayctl(control);
	if (follow_others(control, true) && xr_clock_ns(CLOCK_MONOTONIC) >= control->retry_ns) {
		control->retry_ns = 0;
		switch_unasked(control);
	}
}

void xr_control_switch_off(struct xr_control *control)
{
	struct xr_patch_state *state = &control->patch_state;
	g_autoptr(GError) error = NULL;

	if (state->selection.policy == XR_POLICY_OFF)
		return;
	xr_patch_state_select(state, false, "", 0, NULL);

	int status = run_patcher(control, 0, false, NULL, &error);

	if (status)
		handle_failure(control, status == -EBUSY ? -EAGAIN : status,
			       "cannot switch tracing off", error->message);
}

void xr_control_next(const struct xr_control *control, uint64_t *sequence, unsigned *timeout_ms)
{
	uint64_t now_ns = xr_clock_ns(CLOCK_MONOTONIC);
	uint64_t until_ns = control->retry_ns ? control->retry_ns : end_of_tracing_ns(control);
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
		*timeout_ms = MIN(*timeout_ms, TRIGGER_POLL_MS);
	}
}
