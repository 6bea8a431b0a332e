#include "preload/loader/selection.h"

#include "common/bitmap.h"
#include "common/test_point.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	PATIENCE_MS = 5000, /* with a worker that uses no CPU time */
	LONGEST_WAIT_MS = 60000,
	CPUCLOCK_SCHED = 2,
	MAX_TRIES = 3,
};

/* The CPU time of the worker's process, or 0 if it is not known. The clock's id is built as
 * clock_getcpuclockid(3) builds it. */
static uint64_t worker_cpu_ns(const struct xr_header *header)
{
	const uint32_t pid = header->worker_pid;

	return pid ? xr_sys_clock_ns((clockid_t)(~pid << 3 | CPUCLOCK_SCHED)) : 0;
}

/* Returns whether the worker answered the question after number `last`. A worker that uses CPU time
 * is probably still matching names, and going on without it would leave calls untraced. */
static bool wait_for_answer(struct xr_header *header, uint32_t last)
{
	const uint64_t start_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);
	uint64_t busy_ns = start_ns, last_cpu_ns = 0;

	for (;;) {
		xr_sys_wait(&header->choice.answered, last, PATIENCE_MS / 10);
		if (atomic_load(&header->choice.answered) != last)
			return true;

		const uint64_t now_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);
		const uint64_t cpu_ns = worker_cpu_ns(header);

		if (last_cpu_ns && cpu_ns > last_cpu_ns)
			busy_ns = now_ns;
		last_cpu_ns = cpu_ns;
		if (now_ns - busy_ns >= PATIENCE_MS * XR_NS_PER_MS ||
		    now_ns - start_ns >= LONGEST_WAIT_MS * XR_NS_PER_MS)
			return false;
	}
}

/* Puts one question to the worker. Returns 0, or -ETIMEDOUT. If the worker has not answered the
 * previous question, this does not wait again. */
static int ask(uint32_t module_offset, uint32_t first_index, uint32_t plan_number,
	       bool ends_startup)
{
	struct xr_header *header = xr_header();

	if (!header || !(xr_config.has_collector || header->worker_pid))
		return -ETIMEDOUT;

	struct xr_choice *choice = &header->choice;
	uint32_t last = atomic_load(&choice->asked);

	if (atomic_load(&choice->answered) != last)
		return -ETIMEDOUT;
	choice->module_offset = module_offset;
	choice->first_index = first_index;
	choice->plan_number = plan_number;
	choice->ends_startup = ends_startup;
	/* Release the question and acquire the answer. Both pair with answer_program(). */
	atomic_store(&choice->asked, last + 1);
	xr_session_wake_worker();
	if (!wait_for_answer(header, last))
		return -ETIMEDOUT;
	if (choice->message[0])
		xr_say("%.*s", XR_MESSAGE_BYTES, choice->message);
	return 0;
}

/* Fills in the bitmap of the module's wanted functions from the worker's answers. */
static int ask_for_functions(const struct xr_module_entry *module, uint8_t *wanted)
{
	size_t size = xr_bitmap_bytes(module->ids);

	for (size_t at = 0; at < size; at += XR_CHOICE_IDS / 8) {
		if (ask(xr_module_entry_offset(module), (uint32_t)at * 8, 0, false))
			return -ETIMEDOUT;
		memcpy(wanted + at, xr_process.segment.header->choice.wanted,
		       MIN(size - at, XR_CHOICE_IDS / 8));
	}
	return 0;
}

static void forget_plans(struct xr_patch_change *change)
{
	if (change->plans)
		xr_sys(munmap, change->plans, XR_MAX_PLANS * sizeof(*change->plans));
	change->plans = NULL;
	change->plan_count = 0;
}

/* Copies the module's plans into private memory, and checks them there: anyone may have written to
 * the segment. Call it after ask_for_functions(), whose answer says how many there are. */
static int ask_for_plans(const struct xr_module_entry *module, struct xr_patch_change *change)
{
	const struct xr_choice *choice = &xr_process.segment.header->choice;
	uint32_t count = choice->plans;

	if (count == 0)
		return 0;

	long room = xr_sys(mmap, 0, XR_MAX_PLANS * sizeof(struct xr_plan), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct xr_plan *plans = (struct xr_plan *)room;

	if (room < 0)
		return (int)room;
	change->plans = plans;
	for (uint32_t number = 1; number <= MIN(count, XR_MAX_PLANS); number++) {
		struct xr_plan *plan = &plans[change->plan_count];

		if (ask(xr_module_entry_offset(module), 0, number, false))
			return -ETIMEDOUT;
		memcpy(plan, choice->wanted, sizeof(*plan));
		change->plan_count +=
			xr_plan_is_valid(plan) && plan->head.id - module->first_id < module->ids;
	}
	return 0;
}

/* Describes the selection in `change`, and takes the patch lock. It cannot ask the worker while it
 * holds the lock, so it asks again if the selection has changed meanwhile. Sets the module's
 * `applied` to XR_APPLIED_NONE if that keeps happening or the worker does not answer. */
static int choose_and_lock(struct xr_module_entry *module, uint8_t *wanted,
			   struct xr_patch_change *change)
{
	const struct xr_patch_selection *selection = &xr_selection_copy.selection;

	for (int tries = 1;; tries++) {
		uint32_t number = selection->number;
		uint32_t policy = selection->policy;
		int error = policy == XR_POLICY_ASK ? ask_for_functions(module, wanted) : 0;

		forget_plans(change);
		if (policy == XR_POLICY_ASK && !error && module->ids)
			error = ask_for_plans(module, change);
		xr_test_point("load-chosen");
		xr_module_entry_lock(module);

		bool is_current = number == selection->number && policy == selection->policy;

		if (is_current || error || tries == MAX_TRIES) {
			change->on = !error && policy != XR_POLICY_OFF;
			change->wanted = policy == XR_POLICY_ASK ? wanted : NULL;
			change->routes = change->plan_count > 0;
			module->applied = is_current && !error ? number : XR_APPLIED_NONE;
			return error;
		}
		xr_module_entry_unlock(module);
	}
}

static int patch(const struct xr_target *target, struct xr_patch_change *change,
		 bool may_be_running)
{
	struct xr_text text;

	/* Sleds start dormant, and hooks start live. */
	if (!change->on && !target->is_hooked && !may_be_running)
		return 0;
	xr_text_init(&text, target);

	int result = change->on ? xr_patch_prepare(target, &text.code, change->wanted) : 0;

	if (result > 0 && may_be_running)
		xr_patch_sync_cores();
	if (result >= 0)
		result = xr_patch_apply(target, &text.code, change);
	xr_text_fini(&text);
	return result;
}

void xr_selection_apply(struct xr_module_entry *module, const struct xr_target *target,
			bool may_be_running)
{
	struct xr_patch_change change = { 0 };
	size_t size = xr_bitmap_bytes(module->ids);
	long wanted =
		xr_sys(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (wanted < 0) {
		xr_warn("%s is not traced: %s", module->path, xr_error_text((int)wanted));
		return;
	}

	bool is_unanswered = choose_and_lock(module, (uint8_t *)wanted, &change);
	bool lacks_room =
		xr_patch_install_plans((uintptr_t)xr_selection_copy.plans, &xr_own_data, &change);
	int error = patch(target, &change, may_be_running);

	module->patched = change.live;
	module->loads++;
	xr_module_entry_unlock(module);
	xr_sys(munmap, wanted, size);
	forget_plans(&change);
	if (lacks_room)
		xr_warn("some values of %s are not captured: `args` names over %d functions",
			module->path, XR_MAX_PLANS);
	if (is_unanswered)
		xr_warn("no collector has chosen the functions of %s: it stays dormant until one "
			"does. The collector may be stopped, or busy with a long list of globs",
			module->path);
	if (error)
		xr_warn("cannot write to the code of %s (%s), so it is not traced", module->path,
			xr_error_text(error));
	else if (change.unknown_sleds)
		xr_warn("%u sleds of %s hold unknown code or a breakpoint, and are not traced",
			change.unknown_sleds, module->path);
}

void xr_selection_end_startup(void)
{
	struct xr_patch_selection *selection = &xr_selection_copy.selection;

	/* With waits=on, the worker opens its perf events before it answers. */
	bool needs_worker = selection->policy == XR_POLICY_ASK || xr_config.has_triggers ||
			    !xr_wait_set_is_empty(&selection->waits);

	if (!needs_worker || ask(0, 0, 0, true))
		return;

	const struct xr_header *header = xr_header();

	/* Only the worker can tell which blocking calls `skip` names. */
	if (header && selection->number == 1)
		memcpy(&selection->waits, header->choice.wanted, sizeof(selection->waits));
}
