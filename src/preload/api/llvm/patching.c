/* patching.c: LLVM's __xray_patch() family, with which a program switches its own sleds. Any thread
 * may call them, while others run the code. They leave the selection as it is. */
#include "preload/api/llvm/abi.h"
#include "preload/api/llvm/functions.h"
#include "preload/event/state.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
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

struct patch_request {
	enum scope scope;
	bool on;
	int32_t object;
	int32_t id;

	bool found;
};

/* A core sync takes milliseconds, so when one is needed this prepares the whole module first. */
static int prepare(const struct xr_target *whole, const struct xr_target *part,
		   struct xr_code *code)
{
	struct xr_header *header = xr_header();
	bool patcher_died = header && atomic_exchange(&header->needs_core_sync, false);
	int prepared = xr_patch_prepare(part, code, NULL);

	if (!patcher_died && (prepared == 0 || __libc_single_threaded))
		return prepared;
	if (prepared > 0 && part->ids != whole->ids)
		prepared = xr_patch_prepare(whole, code, NULL);
	xr_patch_sync_own_cores();
	return prepared;
}

static int change_module(struct xr_module_entry *module, const struct xr_target *whole,
			 uint32_t object, void *user)
{
	struct patch_request *request = user;
	struct xr_patch_change change = { .on = request->on };
	struct xr_target part = *whole;
	struct xr_text text;
	int result = 0;

	if (request->scope != EVERYTHING && object != (uint32_t)request->object)
		return 0;
	if (!xr_text_is_loaded(whole->bias + whole->text_start))
		return 0;
	request->found = true;
	if (request->scope == ONE_FUNCTION)
		result = xr_functions_narrow(whole, object, (uint32_t)request->id, &part);
	if (result < 0)
		return result;
	xr_text_init(&text, whole);
	xr_module_entry_lock(module);
	if (request->on)
		result = prepare(whole, &part, &text.code);
	if (result >= 0)
		result = xr_patch_apply(&part, &text.code, &change);
	if (result == 0)
		module->patched =
			change.live +
			(request->scope == ONE_FUNCTION ? module->patched - change.was_live : 0);
	xr_module_entry_unlock(module);
	xr_text_fini(&text);
	return result;
}

static enum xr_llvm_patching change(enum scope scope, bool on, int32_t object, int32_t id)
{
	struct patch_request request = { .scope = scope, .on = on, .object = object, .id = id };
	int saved_errno = errno;
	int cancel_state;

	if (!xr_config.started)
		return scope == ONE_FUNCTION ? XR_LLVM_FAILED : XR_LLVM_NOT_INITIALIZED;
	/* A core sync may sleep, with the loader lock held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	int error = xr_modules_visit(change_module, &request);

	pthread_setcancelstate(cancel_state, NULL);
	if (error && error != -ENOENT && error != -EDEADLK)
		xr_say("cannot write to the program's code: %s", xr_error_text(error));
	errno = saved_errno;
	if (error == -EDEADLK)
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
