#include "preload/loader/modules.h"

#include "preload/event/dispatch.h"
#include "preload/event/sys.h"
#include "preload/loader/attached.h"
#include "preload/loader/jump_imports.h"
#include "preload/loader/linker_calls.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
#include "preload/loader/object_tracing.h"
#include "preload/loader/objects.h"
#include "preload/loader/selection.h"
#include "preload/loader/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void scan(uintptr_t initialising, uintptr_t used);

static void scan_late(uintptr_t used)
{
	scan(0, used);
}

static bool needs_scan(const struct link_map *handle)
{
	return !xr_loader.is_disabled && !xr_object_is_known(handle);
}

static void before_lookup(void *handle)
{
	if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && needs_scan(handle))
		xr_linker_calls_run_locked(scan_late, 0);
}

/* Any dlclose() may unmap a module that unloads silently, so patchers keep out of those meanwhile.
 * Returns false if this thread holds the loader lock. */
static bool begin_close(void)
{
	if (!xr_loader_lock())
		return false;
	xr_process.closes_under_way++;
	for (struct xr_object *object = xr_objects; object < xr_objects + xr_object_count;
	     object++) {
		if (object->unloads_silently)
			xr_module_entry_set_unloaded(object->module);
	}
	xr_loader_unlock();
	return true;
}

/* Whether the list must be read again after a dlclose(). Reading it takes a lock that fork() does
 * not reset, and that a dlclose() which unloads nothing does not take. */
static bool must_relist(void)
{
	for (size_t i = 0; i < xr_object_count; i++) {
		if (xr_objects[i].unloads_silently || !xr_text_is_loaded(xr_objects[i].start))
			return true;
	}
	return !__GLIBC_PREREQ(2, 35); /* before which nothing tells that an object has gone */
}

/* Those that are still there may have missed a switch, so they are patched again. */
static void end_close(void)
{
	int saved_errno = errno;

	xr_loader_lock();
	if (must_relist()) {
		xr_loader_unlock();
		xr_objects_lock_and_relist(false);
	}
	xr_process.closes_under_way -= xr_process.closes_under_way > 0;
	for (struct xr_object *object = xr_objects; object < xr_objects + xr_object_count;
	     object++) {
		if (object->unloads_silently && !xr_process.closes_under_way &&
		    !(object->module->loads & 1))
			xr_selection_apply(object->module, &object->target, true);
	}
	xr_loader_unlock();
	errno = saved_errno;
}

static void scan_before_close(uintptr_t handle)
{
	if (!xr_objects_lock_and_relist(true))
		return;

	const struct xr_object *object = xr_object_with_handle((void *)handle);
	uintptr_t used = object ? object->start : 0;

	xr_loader_unlock();
	scan_late(used);
}

static int close_object(void *handle, struct xr_wrapped next)
{
	if (handle && needs_scan(handle))
		xr_linker_calls_run_locked(scan_before_close, (uintptr_t)handle);

	bool has_begun = !xr_loader.is_disabled && begin_close();
	int result = xr_wrapped_call(handle, next);

	if (has_begun)
		end_close();
	return result;
}

static void take_in_new_objects(bool is_attaching)
{
	xr_objects_own()->inspected = true;
	xr_loader.is_up_to_date = true;
	for (size_t i = 0; i < xr_object_count && !xr_loader.is_disabled; i++) {
		if (xr_objects[i].inspected)
			continue;
		xr_linker_calls_watch(&xr_objects[i].image, before_lookup, close_object);
		xr_object_inspect(&xr_objects[i]);
		/* For xr_objects_switch_waits(). What was there when the program started is never
		 * unloaded. */
		if (!xr_objects[i].module && (xr_loader.past_startup || xr_attached_options()))
			xr_linker_calls_watch_unload(&xr_objects[i].image, xr_objects_own_image(),
						     xr_object_finalize);
		xr_objects[i].inspected = true;
		/* What we find on attaching has run its _init already. */
		xr_objects[i].initialised |= is_attaching;
	}
	for (size_t i = 0; i < xr_object_count; i++) {
		if (xr_objects[i].published && xr_config.started)
			xr_object_start_tracing(&xr_objects[i], xr_objects[i].published);
		xr_objects[i].published = NULL;
	}
	/* Also in objects with no sleds, through which traced calls can be left. */
	for (size_t i = 0; i < xr_object_count && xr_config.started; i++) {
		if (!xr_objects[i].jumps_redirected)
			xr_objects[i].jumps_redirected =
				xr_jump_imports_redirect(&xr_objects[i].image);
		xr_loader.is_up_to_date &= xr_objects[i].jumps_redirected;
	}
}

/* `used` is an address in an object that the program may have called already, or 0. */
static void scan(uintptr_t initialising, uintptr_t used)
{
	int saved_errno = errno;
	int cancel_state = PTHREAD_CANCEL_ENABLE;
	bool is_attaching = !xr_loader.past_startup && xr_attached_options();

	/* An object that does not need libc can be initialised before it. */
	if (!xr_loader.past_startup && !is_attaching && (!environ || xr_attached_is_pending()))
		return;
	if (xr_loader.is_disabled || !xr_objects_lock_and_relist(!initialising))
		return;
	/* dlopen() is no cancellation point, but some of what we call is, unless we are attaching.
	 * That thread may come from a blocking call, in which glibc cancels asynchronously: it
	 * would end as soon as we enabled cancellation again, with the dynamic linker's lock held.
	 */
	if (!is_attaching)
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	xr_message_init();
	/* Even with no sleds, a forked child must not inherit another thread's loader lock. */
	if (!xr_loader.past_startup)
		xr_sys(madvise, &xr_process, sizeof(xr_process), MADV_WIPEONFORK);

	struct xr_object *own = xr_object_at(initialising);

	/* A second _init means that the same name was loaded again at the same address. */
	if (own && own->initialised)
		xr_object_forget(own);
	if (own)
		own->initialised = true;
	xr_loader.may_have_run = used && xr_object_at(used) && !xr_object_at(used)->inspected;
	/* Each object's _init comes here, and mostly the first has found them all. */
	if (!xr_loader.is_up_to_date)
		take_in_new_objects(is_attaching);
	if (!xr_loader.past_startup && xr_config.started)
		xr_selection_end_startup();
	xr_loader.past_startup = true;
	xr_loader_unlock();
	if (!is_attaching)
		pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void xr_modules_scan(uintptr_t initialising)
{
	scan(initialising, 0);
}

/* Returns an address in an object that no scan has found, or 0. */
static uintptr_t find_unknown_object(void)
{
	uintptr_t found = 0;

	if (!xr_objects_lock_and_relist(true))
		return 0;
	for (size_t i = 0; i < xr_object_count; i++)
		found = xr_objects[i].inspected ? found : xr_objects[i].start;
	xr_loader_unlock();
	return found;
}

void xr_modules_check(void)
{
	/* In a forked child, a thread that is gone may hold the lock of dl_iterate_phdr(). */
	uintptr_t unknown = xr_process.pid == xr_config.identity.pid ? find_unknown_object() : 0;

	if (unknown)
		xr_linker_calls_run_locked(scan_late, unknown);
	xr_object_check_sleds(&xr_objects[0]);
}

int xr_modules_visit(int (*visit)(struct xr_module_entry *module, const struct xr_target *target,
				  uint32_t object, void *user),
		     void *user)
{
	int result = 0;

	if (!xr_loader_lock())
		return -EDEADLK;
	for (size_t i = 0; i < xr_object_count && !result; i++) {
		struct xr_module_entry *module = xr_objects[i].module;

		if (module && !xr_objects[i].target.is_hooked && module->loads & 1)
			result = visit(module, &xr_objects[i].target,
				       xr_dispatch_packed_id(module->first_id) >> XR_OBJECT_SHIFT,
				       user);
	}
	xr_loader_unlock();
	return result;
}

XR_EXPORT void __gmon_start__(void);
XR_EXPORT void __cxa_finalize(void *handle);

void __gmon_start__(void)
{
	xr_modules_scan((uintptr_t)__builtin_return_address(0));
}

static struct xr_wrapped next_cxa_finalize;

/* Early, since dlsym() would clear a pending dlerror(). */
static __attribute__((constructor)) void find_next_cxa_finalize(void)
{
	next_cxa_finalize.address = (uintptr_t)dlsym(RTLD_NEXT, "__cxa_finalize");
}

void __cxa_finalize(void *handle)
{
	if (!next_cxa_finalize.address)
		find_next_cxa_finalize();
	xr_object_finalize(handle, next_cxa_finalize);
}
