#include "preload/loader/modules.h"

#include "common/install.h"
#include "preload/event/dispatch.h"
#include "preload/event/hooks.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/event/wait_switch.h"
#include "preload/loader/attached.h"
#include "preload/loader/image.h"
#include "preload/loader/imports.h"
#include "preload/loader/jump_imports.h"
#include "preload/loader/linker_calls.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
#include "preload/loader/namespaces.h"
#include "preload/loader/selection.h"
#include "preload/loader/startup.h"
#include "preload/loader/text.h"
#include "preload/loader/wait_imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MOST_OBJECTS = 8192,
	SAMPLE_SLEDS = 64, /* LLVM's runtime patches all or none, so a few tell */
};

/* One entry of the dynamic linker's list, with sleds or without. */
struct loaded_object {
	struct xr_image image;
	uint64_t name_hash;
	uintptr_t start; /* `image` points into the object, so it is no use once that has gone */
	size_t size;
	bool listed; /* by the latest walk */
	bool inspected;
	bool jumps_redirected;
	bool waits_redirected;
	bool finalized; /* its destructors have run, so it may be unmapped at any moment */
	bool initialised;
	bool in_other_namespace;
	bool unloads_silently; /* it has sleds, and no __cxa_finalize tells us before it goes */
	struct xr_module_entry
		*published;		/* in the module table, and waiting for start_tracing() */
	struct xr_module_entry *module; /* NULL if it is not traced */
	struct xr_target target;
	size_t island_bytes;
};

static struct loaded_object objects[MOST_OBJECTS];
static size_t object_count;
static unsigned long long loads_seen, unloads_seen; /* as the linker counts them */
static bool is_disabled; /* tracing could not start, or LLVM's runtime is doing it */
static bool past_startup;
static bool may_have_run; /* the objects that this scan finds have been there for some time */
static uint32_t unknown_in_sample;
static uint64_t holders_signal_mask;
static _Atomic unsigned times_locked;

/* The loader lock guards the variables above and the private module table. Its holder blocks
 * signals: a handler might fork, and the child would come back here to its parent's segment and
 * memory. A stack overflow or a seccomp trap would be fatal if its signal were blocked, so those
 * two stay open. Returns false, without the lock, if this thread holds it already. */
static bool lock_loader(void)
{
	uint32_t self = (uint32_t)xr_sys(gettid);

	for (;;) {
		uint32_t holder = 0;
		uint64_t mask =
			xr_sys_block_signals_but(XR_SIGNAL_BIT(SIGSEGV) | XR_SIGNAL_BIT(SIGSYS));

		if (atomic_compare_exchange_strong(&xr_process.loader, &holder, self)) {
			holders_signal_mask = mask;
			atomic_fetch_add(&times_locked, 1);
			return true;
		}
		xr_sys_restore_signals(mask);
		if (holder == self)
			return false;
		xr_sys_wait(&xr_process.loader, holder, 1);
	}
}

/* Redirects or restores the imports of blocking calls, as the selection wants. Unlike the rest of
 * this file, it can run without the dynamic linker's lock, so it keeps away from any object that
 * may be going. */
static void switch_waits(void)
{
	bool are_wanted = xr_waits_are_wanted();

	if (xr_process.closes_under_way)
		return;
	for (struct loaded_object *object = objects; object < objects + object_count; object++) {
		if (object->waits_redirected == are_wanted || object->finalized ||
		    !object->inspected || (uintptr_t)objects - object->start < object->size ||
		    !xr_text_is_loaded(object->start))
			continue;
		if (!are_wanted)
			xr_wait_imports_restore(&object->image);
		object->waits_redirected =
			are_wanted && xr_wait_imports_redirect(&object->image, object->module);
	}
	xr_config.waits_redirected = are_wanted;
}

static void unlock_loader(void)
{
	uint64_t mask = holders_signal_mask;

	if (xr_config.started && past_startup &&
	    (xr_config.waits_redirected || xr_waits_are_wanted()))
		switch_waits();
	atomic_store(&xr_process.loader, 0);
	xr_sys_restore_signals(mask);
}

/* Surveys the first few sleds of a module. */
static struct xr_survey sample(struct xr_target target)
{
	const size_t most_bytes = (size_t)SAMPLE_SLEDS * XR_MAP_ENTRY_BYTES;
	struct xr_survey survey;
	struct xr_text text;

	if (target.map.size_bytes > most_bytes)
		target.map.size_bytes = most_bytes;
	xr_text_init(&text, &target);
	xr_patch_survey(&target, &text.code, &survey);
	xr_text_fini(&text);
	return survey;
}

static struct loaded_object *object_at(uintptr_t address)
{
	for (struct loaded_object *object = objects; object < objects + object_count; object++) {
		if (address - object->start < object->size)
			return object;
	}
	return NULL;
}

static const struct xr_image *own_image(void)
{
	return &object_at((uintptr_t)objects)->image;
}

/* Tells patchers that the object may be unmapped next, which the executable never is. Its sleds
 * stay live and its island mapped, because more destructors may follow. */
static void finalize(void *handle, struct xr_wrapped next)
{
	xr_wrapped_call(handle, next);
	if (!xr_config.started || !lock_loader())
		return;

	struct loaded_object *object = object_at((uintptr_t)handle);

	if (object)
		object->finalized = true;
	if (object && object->module && !(object->module->flags & XR_MODULE_EXECUTABLE))
		xr_module_entry_set_unloaded(object->module);
	unlock_loader();
}

/* Libc's hooks do nothing. Any others are the program's own, and must go on being called. */
static void bind_hooks(const struct loaded_object *object, const char *path)
{
	const struct xr_image *own = own_image();

	if (xr_imports_target(&object->image, XR_ENTRY_HOOK) == xr_image_symbol(own, XR_ENTRY_HOOK))
		return;
	for (const struct loaded_object *other = objects; other < objects + object_count; other++) {
		if (&other->image == own || strcmp(basename(other->image.name), LIBC_SO) == 0 ||
		    !xr_image_symbol(&other->image, XR_ENTRY_HOOK))
			continue;
		xr_warn("%s defines " XR_ENTRY_HOOK ": if %s calls that one, it is not traced",
			*other->image.name ? other->image.name : "the executable", path);
		return;
	}

	int error = xr_linker_calls_bind_hooks(&object->image, own);

	if (error)
		xr_warn("cannot bind the hooks of %s (%s), so it may not be traced", path,
			xr_error_text(error));
}

/* Why the object does not tell us before its constructors run, or NULL if it does. */
static const char *why_unannounced(const struct loaded_object *object)
{
	if (object->in_other_namespace)
		return "is in another namespace (dlmopen)";
	if (*object->image.name && !xr_image_imports(&object->image, "__gmon_start__"))
		return "was linked without the start files (-nostartfiles)";
	return NULL;
}

static void start_tracing(struct loaded_object *object, struct xr_module_entry *module)
{
	const char *unannounced = why_unannounced(object);
	bool has_run = unannounced && (may_have_run || xr_image_has_constructors(&object->image));

	object->module = module;
	object->unloads_silently =
		*object->image.name &&
		!xr_linker_calls_watch_unload(&object->image, own_image(), finalize) &&
		!object->target.is_hooked;
	xr_selection_apply(module, &object->target, has_run && past_startup);
	if (object->unloads_silently && xr_process.closes_under_way)
		xr_module_entry_set_unloaded(module);
	if (object->target.is_hooked)
		bind_hooks(object, module->path);
	if (module->flags & XR_MODULE_EXECUTABLE)
		unknown_in_sample = sample(object->target).unknown;
	if (!past_startup && xr_attached_options())
		return;
	if (has_run && may_have_run)
		xr_warn("%s %s, and was found late: its calls until then are missing", module->path,
			unannounced);
	else if (has_run)
		xr_warn("%s %s, so the calls of its constructors may be missing", module->path,
			unannounced);
}

static int add_module(struct loaded_object *object, const struct xr_module_entry *found)
{
	struct xr_module_entry *module;
	int error = xr_module_entry_add(found, &module);

	if (error)
		return error;
	if (object->target.is_hooked) {
		error = xr_hooks_add(module);
		object->target.island = module->island;
	} else {
		object->target.first_id = module->first_id;
		object->island_bytes = xr_island_map(&object->target);
		module->island = object->target.island;
		error = object->island_bytes ? 0 : -ENOMEM;
	}
	if (error)
		return error;
	xr_startup_attach();
	error = xr_module_entry_publish(module);
	if (error && module->flags & XR_MODULE_HOOKED)
		xr_hooks_remove(module);
	if (error || !xr_config.started)
		return error;
	/* What a name in `only` or `skip` means depends on all the modules that the program starts
	 * with, so the worker must see them all before it chooses the functions of any. */
	if (past_startup || xr_attached_options())
		start_tracing(object, module);
	else
		object->published = module;
	return 0;
}

static uint32_t count_ids(const struct xr_map *map, const struct xr_module_entry *found)
{
	struct xr_map_walk walk = { 0 };
	uint64_t text_bytes = found->text_end - found->text_start;

	if (found->flags & XR_MODULE_HOOKED)
		return text_bytes < UINT32_MAX ? (uint32_t)text_bytes : UINT32_MAX;
	while (xr_map_next(map, &walk))
		;
	return walk.sled.id;
}

static bool is_needed(void)
{
	for (size_t i = 0; i < object_count; i++) {
		if (xr_image_needs(&objects[i].image, XR_LIBRARY))
			return true;
	}
	return false;
}

static void begin_tracing(void)
{
	if (xr_config.started)
		return;
	xr_startup_begin(is_needed());
	if (xr_config.started)
		xr_jump_imports_init();
	xr_config.switch_waits = switch_waits;
}

/* Tracing starts even so, because the trace must hold the warning. */
static void warn_of_lost_map(const char *path)
{
	begin_tracing();
	if (xr_config.started)
		xr_startup_attach();
	is_disabled = !xr_config.started;
	xr_warn("%s has sleds, but no section " XR_MAP_SECTION
		" to list them, so it is not traced; "
		"gold's --gc-sections drops that section, as does stripping the section headers",
		path);
}

static void inspect(struct loaded_object *object)
{
	static union {
		struct xr_module_entry module;
		char room[sizeof(struct xr_module_entry) + PATH_MAX];
	} found;
	struct xr_module_entry *module = &found.module;
	struct xr_map map;
	int error = xr_image_inspect(&object->image, &map, module);

	if (error == -ENODATA)
		warn_of_lost_map(module->path);
	/* We cannot tell whether it has sleds, and a process without any must hear nothing. */
	else if (error && xr_config.started)
		xr_warn("cannot read %s (%s), so any sleds in it are not traced",
			object->image.name, xr_error_text(error));
	if (error || !module->text_end)
		return;
	module->ids = count_ids(&map, module);
	module->map_address = map.address;
	module->map_bytes = map.size_bytes;
	object->target = (struct xr_target){ map,
					     module->text_start,
					     module->text_end,
					     module->bias,
					     .ids = module->ids,
					     .is_hooked = module->flags & XR_MODULE_HOOKED,
					     .segments = object->image.headers,
					     .segment_count = object->image.header_count };
	if (sample(object->target).foreign) {
		xr_warn("LLVM's XRay runtime has patched %s, so xrayd leaves it alone",
			module->path);
		is_disabled = !xr_config.started;
		return;
	}
	begin_tracing();
	if (xr_config.started)
		error = add_module(object, module);
	is_disabled = !xr_config.started;
	if (error)
		xr_warn("%s is not traced: %s", module->path,
			error == -ENOBUFS  ? "too many libraries for this buffer size"
			: error == -ERANGE ? "too many functions"
					   : xr_error_text(error));
}

static void forget(struct loaded_object *object)
{
	if (object->module)
		xr_module_entry_set_unloaded(object->module);
	if (object->module && object->module->flags & XR_MODULE_HOOKED)
		xr_hooks_remove(object->module);
	if (object->island_bytes)
		xr_sys(munmap, object->target.island, object->island_bytes);
	object->module = NULL;
	object->island_bytes = 0;
	object->inspected = object->jumps_redirected = object->unloads_silently = false;
	object->waits_redirected = object->finalized = false;
}

static uint64_t hash(const char *text)
{
	uint64_t sum = 0;

	while (*text)
		sum = (sum ^ (uint8_t)*text++) * UINT64_C(0x100000001b3);
	return sum;
}

static void list_image(const struct xr_image *image, bool in_other_namespace)
{
	uint64_t name_hash = hash(image->name);
	uintptr_t start;
	size_t size = xr_image_span(image, &start), i = 0;

	while (i < object_count &&
	       (objects[i].image.bias != image->bias || objects[i].name_hash != name_hash))
		i++;
	if (i == MOST_OBJECTS || (start && start == getauxval(AT_SYSINFO_EHDR)))
		return;
	if (i == object_count)
		objects[object_count++] = (struct loaded_object){ .name_hash = name_hash };
	objects[i].image = *image;
	objects[i].start = start;
	objects[i].size = size;
	objects[i].listed = true;
	objects[i].in_other_namespace = in_other_namespace;
}

static void list_from_other_namespace(const struct xr_image *image)
{
	list_image(image, true);
}

struct list_walk {
	bool is_first;
	bool is_forced;
};

/* Only copies the linker's entry, because the linker's lock is held and unwinding in other threads
 * needs it. The loader lock is taken inside that one, in the same order as when a handler patches
 * during the program's own dl_iterate_phdr(). */
static int list_object(struct dl_phdr_info *info, size_t size, void *argument)
{
	const struct xr_image image = { info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum,
					info->dlpi_name };
	struct list_walk *walk = argument;

	(void)size;
	if (!walk->is_first) {
		list_image(&image, false);
		return 0;
	}
	if (!lock_loader())
		return -EDEADLK;
	if (!walk->is_forced && loads_seen == info->dlpi_adds && unloads_seen == info->dlpi_subs)
		return 1;
	loads_seen = info->dlpi_adds;
	unloads_seen = info->dlpi_subs;
	for (size_t i = 0; i < object_count; i++)
		objects[i].listed = false;
	walk->is_first = false;
	list_image(&image, false);
	xr_namespaces_list(&image, list_from_other_namespace);
	return 0;
}

/* Takes the loader lock. Returns false where lock_loader() does. Unless `is_forced`, it does no
 * more if the linker's counts are unchanged. Those rise before a new namespace is listed. */
static bool lock_and_relist(bool is_forced)
{
	struct list_walk walk = { true, is_forced };
	size_t kept = 0;

	if (dl_iterate_phdr(list_object, &walk) < 0)
		return false;
	for (size_t i = 0; i < object_count; i++) {
		if (objects[i].listed)
			objects[kept++] = objects[i];
		else
			forget(&objects[i]);
	}
	object_count = kept;
	return true;
}

static void scan(uintptr_t initialising, uintptr_t used);

static void scan_late(uintptr_t used)
{
	scan(0, used);
}

/* Takes no lock, so that dlsym() stays quick and makes no system call. It answers "no" if the list
 * may be changing, or may hold an object that has gone. A handle is a struct link_map. */
static bool is_known(const struct link_map *handle)
{
	/* Sequentially consistent: a holder that we do not see here counts itself before it writes.
	 */
	unsigned before = atomic_load(&times_locked);

	if (is_disabled)
		return true;
	if (atomic_load(&xr_process.loader) || xr_process.closes_under_way)
		return false;

	const struct loaded_object *object = object_at((uintptr_t)handle->l_ld);
	bool found = object && object->inspected && object->name_hash == hash(handle->l_name);

	atomic_thread_fence(memory_order_acquire);
	return found && atomic_load(&times_locked) == before;
}

static void before_lookup(void *handle)
{
	if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && !is_known(handle))
		xr_linker_calls_run_locked(scan_late, 0);
}

/* Any dlclose() may unmap a module that unloads silently, so patchers keep out of those meanwhile.
 * Returns false if this thread holds the loader lock. */
static bool begin_close(void)
{
	if (!lock_loader())
		return false;
	xr_process.closes_under_way++;
	for (struct loaded_object *object = objects; object < objects + object_count; object++) {
		if (object->unloads_silently)
			xr_module_entry_set_unloaded(object->module);
	}
	unlock_loader();
	return true;
}

/* Whether the list must be read again after a dlclose(). Reading it takes a lock that fork() does
 * not reset, and that a dlclose() which unloads nothing does not take. */
static bool must_relist(void)
{
	for (size_t i = 0; i < object_count; i++) {
		if (objects[i].unloads_silently || !xr_text_is_loaded(objects[i].start))
			return true;
	}
	return !__GLIBC_PREREQ(2, 35); /* before which nothing tells that an object has gone */
}

/* Those that are still there may have missed a switch, so they are patched again. */
static void end_close(void)
{
	int saved_errno = errno;

	lock_loader();
	if (must_relist()) {
		unlock_loader();
		lock_and_relist(false);
	}
	xr_process.closes_under_way -= xr_process.closes_under_way > 0;
	for (struct loaded_object *object = objects; object < objects + object_count; object++) {
		if (object->unloads_silently && !xr_process.closes_under_way &&
		    !(object->module->loads & 1))
			xr_selection_apply(object->module, &object->target, true);
	}
	unlock_loader();
	errno = saved_errno;
}

static int close_object(void *handle, struct xr_wrapped next)
{
	if (handle && !is_known(handle))
		xr_linker_calls_run_locked(scan_late, (uintptr_t)((struct link_map *)handle)->l_ld);

	bool has_begun = !is_disabled && begin_close();
	int result = xr_wrapped_call(handle, next);

	if (has_begun)
		end_close();
	return result;
}

/* `used` is an address in an object that the program may have called already, or 0. */
static void scan(uintptr_t initialising, uintptr_t used)
{
	int saved_errno = errno;
	int cancel_state = PTHREAD_CANCEL_ENABLE;
	bool is_attaching = !past_startup && xr_attached_options();

	/* An object that does not need libc can be initialised before it. */
	if (!past_startup && !is_attaching && (!environ || xr_attached_is_pending()))
		return;
	if (is_disabled || !lock_and_relist(!initialising))
		return;
	/* dlopen() is no cancellation point, but some of what we call is, unless we are attaching.
	 * That thread may come from a blocking call, in which glibc cancels asynchronously: it
	 * would end as soon as we enabled cancellation again, with the dynamic linker's lock held.
	 */
	if (!is_attaching)
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	xr_message_init();
	/* Even with no sleds, a forked child must not inherit another thread's loader lock. */
	if (!past_startup)
		xr_sys(madvise, &xr_process, sizeof(xr_process), MADV_WIPEONFORK);

	struct loaded_object *own = object_at(initialising);

	/* A second _init means that the same name was loaded again at the same address. */
	if (own && own->initialised)
		forget(own);
	if (own)
		own->initialised = true;
	may_have_run = used && object_at(used) && !object_at(used)->inspected;
	object_at((uintptr_t)objects)->inspected = true; /* this library */
	for (size_t i = 0; i < object_count && !is_disabled; i++) {
		if (objects[i].inspected)
			continue;
		xr_linker_calls_watch(&objects[i].image, before_lookup, close_object);
		inspect(&objects[i]);
		/* For switch_waits(). What was there when the program started is never unloaded. */
		if (!objects[i].module && (past_startup || xr_attached_options()))
			xr_linker_calls_watch_unload(&objects[i].image, own_image(), finalize);
		objects[i].inspected = true;
		/* What we find on attaching has run its _init already. */
		objects[i].initialised |= is_attaching;
	}
	for (size_t i = 0; i < object_count; i++) {
		if (objects[i].published && xr_config.started)
			start_tracing(&objects[i], objects[i].published);
		objects[i].published = NULL;
	}
	/* Also in objects with no sleds, through which traced calls can be left. */
	for (size_t i = 0; i < object_count && xr_config.started; i++) {
		if (!objects[i].jumps_redirected)
			objects[i].jumps_redirected = xr_jump_imports_redirect(&objects[i].image);
	}
	if (!past_startup && xr_config.started)
		xr_selection_end_startup();
	past_startup = true;
	unlock_loader();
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

	if (!lock_and_relist(true))
		return 0;
	for (size_t i = 0; i < object_count; i++)
		found = objects[i].inspected ? found : objects[i].start;
	unlock_loader();
	return found;
}

void xr_modules_check(void)
{
	const struct loaded_object *executable = &objects[0];
	/* In a forked child, a thread that is gone may hold the lock of dl_iterate_phdr(). */
	uintptr_t unknown = xr_process.pid == xr_config.identity.pid ? find_unknown_object() : 0;

	if (unknown)
		xr_linker_calls_run_locked(scan_late, unknown);
	if (!executable->module)
		return;

	struct xr_survey survey = sample(executable->target);

	if (survey.foreign || survey.unknown > unknown_in_sample)
		xr_warn("LLVM's XRay runtime, or a debugger, rewrote sleds of %s: calls may be "
			"missing",
			executable->module->path);
}

int xr_modules_visit(int (*visit)(struct xr_module_entry *module, const struct xr_target *target,
				  uint32_t object, void *user),
		     void *user)
{
	int result = 0;

	if (!lock_loader())
		return -EDEADLK;
	for (size_t i = 0; i < object_count && !result; i++) {
		struct xr_module_entry *module = objects[i].module;

		if (module && !objects[i].target.is_hooked && module->loads & 1)
			result = visit(module, &objects[i].target,
				       xr_dispatch_packed_id(module->first_id) >> XR_OBJECT_SHIFT,
				       user);
	}
	unlock_loader();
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
	finalize(handle, next_cxa_finalize);
}
