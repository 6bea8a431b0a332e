#include "preload/loader/selection.h"

#include "common/bitmap.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
	PATIENCE_MS = 5000
};

static const struct xr_live_set *current_selection(void)
{
	struct xr_header *header = xr_header();

	return header ? &header->selection : &xr_config.selection;
}

/* Returns 0, or -ETIMEDOUT. A collector that has left one question open is not waited for again. */
static int ask(uint32_t module_offset, uint32_t first_index, bool ends_startup)
{
	struct xr_header *header = xr_header();

	if (!header || !(xr_config.has_collector || header->worker_pid))
		return -ETIMEDOUT;

	struct xr_choice *choice = &header->choice;
	uint32_t last = atomic_load(&choice->asked);
	uint64_t deadline_ns = xr_sys_clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * XR_NS_PER_MS;

	if (atomic_load(&choice->answered) != last)
		return -ETIMEDOUT;
	choice->module_offset = module_offset;
	choice->first_index = first_index;
	choice->ends_startup = ends_startup;
	/* Release the question and acquire the answer. Both pair with answer_program(). */
	atomic_store(&choice->asked, last + 1);
	xr_session_wake_worker();
	while (atomic_load(&choice->answered) == last) {
		if (xr_sys_clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
			return -ETIMEDOUT;
		xr_sys_wait(&choice->answered, last, PATIENCE_MS / 10);
	}
	if (choice->message[0])
		xr_say("%.*s", XR_MESSAGE_BYTES, choice->message);
	return 0;
}

static int choose(const struct xr_module_entry *module, uint32_t policy, uint8_t *wanted)
{
	size_t size = xr_bitmap_bytes(module->ids);

	memset(wanted, policy == XR_POLICY_ALL ? 0xff : 0, size);
	for (size_t at = 0; policy == XR_POLICY_ASK && at < size; at += XR_CHOICE_IDS / 8) {
		int error = ask(xr_module_entry_offset(module), (uint32_t)at * 8, false);

		if (error) {
			memset(wanted, 0, size);
			return error;
		}
		memcpy(wanted + at, xr_process.segment.header->choice.wanted,
		       size - at < XR_CHOICE_IDS / 8 ? size - at : XR_CHOICE_IDS / 8);
	}
	return 0;
}

static void mute_hooks(struct xr_module_entry *module, const uint8_t *wanted)
{
	uint8_t *muted = (uint8_t *)module->island;

	for (size_t i = 0; i < xr_bitmap_bytes(module->ids); i++) {
		module->patched += (uint32_t)__builtin_popcount(wanted[i]);
		/* Pages that stay clear stay unallocated. */
		if ((muted[i] ^ wanted[i]) != 0xff)
			muted[i] = (uint8_t)~wanted[i];
	}
}

/* No core sync: the module's constructors have not run, so nothing is executing it. */
static void patch(struct xr_module_entry *module, const struct xr_target *target,
		  const uint8_t *wanted, bool again)
{
	struct xr_survey survey = { 0 };
	struct xr_text text;

	xr_text_init(&text);

	int result = again ? xr_patch_switch(target, &text.code, NULL, false) : 0;

	if (result >= 0)
		result = xr_patch_prepare(target, &text.code, wanted);
	if (result >= 0)
		result = xr_patch_switch(target, &text.code, wanted, true);
	xr_patch_survey(target, &text.code, NULL, &survey);
	xr_text_fini(&text);
	module->patched = survey.live;
	if (result < 0)
		xr_warn("cannot write to the code of %s (%s), so it is not traced", module->path,
			xr_error_text(result));
	else if (survey.unknown && !again)
		xr_warn("%u sleds of %s hold unknown code or a breakpoint, and are not traced",
			survey.unknown, module->path);
}

static void apply(struct xr_module_entry *module, const struct xr_target *target, uint8_t *wanted,
		  bool again)
{
	const struct xr_live_set *selection = current_selection();
	uint32_t epoch = atomic_load(&selection->epoch);
	uint32_t policy = atomic_load(&selection->policy);

	module->patched = 0;
	module->epoch = epoch;
	if (choose(module, policy, wanted)) {
		xr_warn("no collector has chosen the functions of %s: it stays dormant until one "
			"does",
			module->path);
		module->epoch = 0;
		policy = XR_POLICY_OFF;
	}
	if (module->flags & XR_MODULE_HOOKED)
		mute_hooks(module, wanted);
	else if (policy != XR_POLICY_OFF || again)
		patch(module, target, wanted, again);
	xr_module_entry_set_loaded(module);
}

void xr_selection_apply(struct xr_module_entry *module, const struct xr_target *target)
{
	size_t size = xr_bitmap_bytes(module->ids);
	long wanted =
		xr_sys(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (wanted < 0) {
		xr_warn("%s is not traced: %s", module->path, xr_error_text((int)wanted));
		return;
	}
	apply(module, target, (uint8_t *)wanted, false);
	/* A change that came meanwhile has passed this module by. The worker catches up with any
	 * that come after these few tries. */
	for (int tries = 0; tries < 3; tries++) {
		if (!module->epoch || module->epoch == atomic_load(&current_selection()->epoch))
			break;
		xr_module_entry_set_unloaded(module);
		apply(module, target, (uint8_t *)wanted, true);
	}
	if (xr_header() && module->epoch != atomic_load(&current_selection()->epoch))
		xr_session_wake_worker();
	xr_sys(munmap, wanted, size);
}

void xr_selection_end_startup(void)
{
	if (current_selection()->policy == XR_POLICY_ASK || xr_config.has_triggers)
		ask(0, 0, true);
}

void xr_selection_bequeath(void)
{
	struct xr_header *header = xr_header();

	if (header && header->selection.epoch != xr_config.selection.epoch)
		xr_copy(&xr_config.selection, &header->selection, sizeof(xr_config.selection));
}
