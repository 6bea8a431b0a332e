/* LLVM's calls for patching. Any thread may make them, while others run the code. */
#include "preload/api/llvm/abi.h"
#include "preload/api/llvm/functions.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/message.h"
#include "preload/loader/modules.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <pthread.h>
#include <sys/single_threaded.h>

enum scope {
	EVERYTHING,
	ONE_OBJECT,
	ONE_FUNCTION
};

struct request {
	enum scope scope;
	bool on;
	int32_t object;
	int32_t id;

	bool found;
};

/* A core sync takes milliseconds, so one that is needed serves the whole module. */
static int prepare(const struct xr_target *module, const struct xr_target *part,
		   struct xr_code *code)
{
	int prepared = xr_patch_prepare(part, code, NULL);

	if (prepared == 0 || __libc_single_threaded)
		return prepared;
	if (prepared > 0 && part->ids != module->ids)
		prepared = xr_patch_prepare(module, code, NULL);
	xr_patch_sync_cores();
	return prepared;
}

/* A collector has it for milliseconds, unless it has been stopped. Returns -EBUSY after waiting
 * for such a one, and from then on -EALREADY at once. */
static int take_turn(_Atomic uint32_t *word)
{
	for (int waited_ms = 0; !xr_patcher_enter(word, XR_PATCHER_PROGRAM); waited_ms++) {
		uint32_t holder = atomic_load(word);

		if (holder & FUTEX_TID_MASK && holder & XR_PATCHER_STALLED)
			return -EALREADY;
		if (waited_ms == XR_PATCHER_PATIENCE_MS) {
			if (holder & FUTEX_TID_MASK)
				atomic_compare_exchange_strong(word, &holder,
							       holder | XR_PATCHER_STALLED);
			return -EBUSY;
		}
		xr_sys_wait(word, holder, 1);
	}
	return 0;
}

static int switch_in_turn(const struct xr_target *module, const struct xr_target *part, bool on)
{
	struct xr_header *header = xr_header();
	int result = header ? take_turn(&header->patcher) : 0;
	struct xr_text text;

	if (result)
		return result;
	xr_text_init(&text);
	if (on)
		result = prepare(module, part, &text.code);
	if (result >= 0)
		result = xr_patch_switch(part, &text.code, NULL, on);
	xr_text_fini(&text);
	if (header)
		xr_patcher_leave(&header->patcher);
	return result;
}

static int change_module(const struct xr_target *module, uint32_t object, void *user)
{
	struct request *request = user;
	struct xr_target part = *module;
	int result = 0;

	if (request->scope != EVERYTHING && object != (uint32_t)request->object)
		return 0;
	if (!xr_text_is_loaded(module->bias + module->text_start))
		return 0;
	request->found = true;
	if (request->scope == ONE_FUNCTION)
		result = xr_functions_narrow(module, object, (uint32_t)request->id, &part);
	if (result < 0)
		return result;

	/* A handler might fork, and the child would come back to its parent's segment and memory.
	 * But a stack overflow or a seccomp trap would be fatal if its signal were blocked. */
	uint64_t mask = xr_sys_block_signals_but(XR_SIGNAL_BIT(SIGSEGV) | XR_SIGNAL_BIT(SIGSYS));

	result = switch_in_turn(module, &part, request->on);
	xr_sys_restore_signals(mask);
	return result;
}

static enum xr_llvm_patching change(enum scope scope, bool on, int32_t object, int32_t id)
{
	struct request request = { .scope = scope, .on = on, .object = object, .id = id };
	int saved_errno = errno;
	int cancel_state;

	if (!xr_config.started)
		return scope == ONE_FUNCTION ? XR_LLVM_FAILED : XR_LLVM_NOT_INITIALIZED;
	/* A core sync may sleep, with the loader lock held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	int error = xr_modules_visit(change_module, &request);
	bool is_ongoing = error == -EDEADLK || error == -EBUSY || error == -EALREADY;

	pthread_setcancelstate(cancel_state, NULL);
	if (error == -EBUSY)
		xr_warn("the program could not switch its sleds: a collector or xrayctl has "
			"stalled while it switches them");
	else if (error && error != -ENOENT && !is_ongoing)
		xr_say("cannot write to the program's code: %s", xr_error_text(error));
	errno = saved_errno;
	if (is_ongoing)
		return XR_LLVM_ONGOING;
	return !error && (request.found || scope == EVERYTHING) ? XR_LLVM_SUCCESS : XR_LLVM_FAILED;
}

enum xr_llvm_patching __xray_patch(void)
{
	return change(EVERYTHING, true, 0, 0);
}

enum xr_llvm_patching __xray_patch_object(int32_t object)
{
	return change(ONE_OBJECT, true, object, 0);
}

enum xr_llvm_patching __xray_patch_function_in_object(int32_t id, int32_t object)
{
	return change(ONE_FUNCTION, true, object, id);
}

enum xr_llvm_patching __xray_patch_function(int32_t packed)
{
	return change(ONE_FUNCTION, true, __xray_unpack_object_id(packed),
		      __xray_unpack_function_id(packed));
}

enum xr_llvm_patching __xray_unpatch(void)
{
	return change(EVERYTHING, false, 0, 0);
}

enum xr_llvm_patching __xray_unpatch_object(int32_t object)
{
	return change(ONE_OBJECT, false, object, 0);
}

enum xr_llvm_patching __xray_unpatch_function_in_object(int32_t id, int32_t object)
{
	return change(ONE_FUNCTION, false, object, id);
}

enum xr_llvm_patching __xray_unpatch_function(int32_t packed)
{
	return change(ONE_FUNCTION, false, __xray_unpack_object_id(packed),
		      __xray_unpack_function_id(packed));
}
