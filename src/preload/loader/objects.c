#include "preload/loader/objects.h"

#include "preload/event/hooks.h"
#include "preload/event/sys.h"
#include "preload/event/wait_switch.h"
#include "preload/loader/module_table.h"
#include "preload/loader/namespaces.h"
#include "preload/loader/text.h"
#include "preload/loader/wait_imports.h"

#include <errno.h>
#include <sys/auxv.h>

struct xr_object xr_objects[XR_MAX_OBJECTS];
size_t xr_object_count;
struct xr_loader_state xr_loader;

static unsigned long long loads_seen, unloads_seen; /* as the linker counts them */

bool xr_loader_lock(void)
{
	uint32_t self = (uint32_t)xr_sys(gettid);

	for (;;) {
		uint32_t holder = 0;
		uint64_t mask =
			xr_sys_block_signals_but(XR_SIGNAL_BIT(SIGSEGV) | XR_SIGNAL_BIT(SIGSYS));

		if (atomic_compare_exchange_strong(&xr_process.loader, &holder, self)) {
			xr_process.loader_signal_mask = mask;
			atomic_fetch_add(&xr_process.loader_locks, 1);
			/* The addition alone does not order our later stores to the list. Pairs
			 * with the fence in xr_object_is_known(). */
			atomic_thread_fence(memory_order_release);
			return true;
		}
		xr_sys_restore_signals(mask);
		if (holder == self)
			return false;
		xr_sys_wait(&xr_process.loader, holder, 1);
	}
}

void xr_objects_switch_waits(void)
{
	bool are_wanted = xr_waits_are_wanted();

	if (xr_process.closes_under_way)
		return;
	for (struct xr_object *object = xr_objects; object < xr_objects + xr_object_count;
	     object++) {
		if (object->waits_redirected == are_wanted || object->finalized ||
		    !object->inspected || (uintptr_t)xr_objects - object->start < object->size ||
		    !xr_text_is_loaded(object->start))
			continue;
		if (!are_wanted)
			xr_wait_imports_restore(&object->image);
		object->waits_redirected =
			are_wanted && xr_wait_imports_redirect(&object->image, object->module);
	}
	xr_config.waits_redirected = are_wanted;
}

void xr_loader_unlock(void)
{
	uint64_t mask = xr_process.loader_signal_mask;
	bool follows_waits = xr_config.started && xr_loader.past_startup;

	if (follows_waits && (xr_config.waits_redirected || xr_waits_are_wanted()))
		xr_objects_switch_waits();
	atomic_store(&xr_process.loader, 0);
	/* The selection may have changed since we looked, and other threads found the lock held. */
	if (follows_waits)
		xr_waits_follow_selection();
	xr_sys_restore_signals(mask);
}

static bool holds(size_t index, uintptr_t address)
{
	return index < xr_object_count &&
	       address - xr_objects[index].start < xr_objects[index].size;
}

/* Objects are initialised and finalised in about the order of the list, or its reverse. So the
 * search goes outwards from the last one found. */
struct xr_object *xr_object_at(uintptr_t address)
{
	size_t last = xr_process.last_object < xr_object_count ? xr_process.last_object : 0;

	for (size_t distance = 0; distance < xr_object_count; distance++) {
		if (holds(last + distance, address))
			return &xr_objects[xr_process.last_object = last + distance];
		if (holds(last - distance, address))
			return &xr_objects[xr_process.last_object = last - distance];
	}
	return NULL;
}

struct xr_object *xr_object_with_handle(const void *handle)
{
	/* Backwards, since programs mostly look into what they have just opened. */
	for (size_t i = xr_object_count; i--;) {
		if (xr_objects[i].handle == handle)
			return &xr_objects[i];
	}
	return NULL;
}

/* Not xr_object_at(), which would lose its place. A preloaded library is among the first. */
struct xr_object *xr_objects_own(void)
{
	size_t index = 0;

	while (index < xr_object_count && !holds(index, (uintptr_t)xr_objects))
		index++;
	return &xr_objects[index];
}

const struct xr_image *xr_objects_own_image(void)
{
	return &xr_objects_own()->image;
}

void xr_object_forget(struct xr_object *object)
{
	if (object->module)
		xr_module_entry_set_unloaded(object->module);
	if (object->module && object->module->flags & XR_MODULE_HOOKED)
		xr_hooks_remove(object->module);
	if (object->island_bytes)
		xr_sys(munmap, object->target.island, object->island_bytes);
	xr_loader.is_up_to_date = false;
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

/* A walk over the linker's list mostly meets the objects in the order in which we have them, so
 * each search starts where the one before ended. */
static struct {
	size_t known;	/* how many objects we had before it */
	size_t next;	/* the index of the object that it should meet next */
	bool none_gone; /* the linker has unloaded nothing since the last walk */
	const struct link_map *next_handle;
} cursor;

/* Returns xr_object_count if the object is new. */
static size_t find_known(uintptr_t bias, uint64_t name_hash)
{
	for (size_t step = 0; step < cursor.known; step++) {
		size_t i = cursor.next + step;

		i -= i < cursor.known ? 0 : cursor.known;
		if (xr_objects[i].image.bias == bias && xr_objects[i].name_hash == name_hash) {
			cursor.next = i + 1;
			return i;
		}
	}
	return xr_object_count;
}

static void list_image(const struct xr_image *image, const struct link_map *handle,
		       bool in_other_namespace)
{
	const struct xr_object *expected = &xr_objects[cursor.next];

	if (cursor.none_gone && cursor.next < cursor.known && expected->handle == handle &&
	    expected->image.bias == image->bias && expected->image.name == image->name) {
		xr_objects[cursor.next++].listed = true;
		return;
	}

	uint64_t name_hash = hash(image->name);
	uintptr_t start;
	size_t size = xr_image_span(image, &start), i = find_known(image->bias, name_hash);

	if (i == XR_MAX_OBJECTS || (start && start == getauxval(AT_SYSINFO_EHDR)))
		return;
	if (i == xr_object_count) {
		xr_objects[xr_object_count++] = (struct xr_object){ .name_hash = name_hash };
		xr_loader.is_up_to_date = false;
	}
	xr_objects[i].image = *image;
	xr_objects[i].handle = handle;
	xr_objects[i].start = start;
	xr_objects[i].size = size;
	xr_objects[i].listed = true;
	xr_objects[i].in_other_namespace = in_other_namespace;
}

static void list_from_other_namespace(const struct xr_image *image, const struct link_map *handle)
{
	list_image(image, handle, true);
}

static const struct link_map *find_handle(const struct link_map *handle,
					  const struct xr_image *image)
{
	while (handle && (handle->l_addr != image->bias || handle->l_name != image->name))
		handle = handle->l_next;
	return handle;
}

static void list_from_own_namespace(const struct xr_image *image)
{
	const struct link_map *handle = find_handle(cursor.next_handle, image);

	if (handle)
		cursor.next_handle = handle->l_next;
	list_image(image, handle, false);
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
		list_from_own_namespace(&image);
		return 0;
	}
	if (!xr_loader_lock())
		return -EDEADLK;
	if (!walk->is_forced && loads_seen == info->dlpi_adds && unloads_seen == info->dlpi_subs)
		return 1;
	cursor.known = xr_object_count;
	cursor.next = 0;
	cursor.none_gone = !walk->is_forced && unloads_seen == info->dlpi_subs;
	cursor.next_handle = _r_debug.r_map;
	loads_seen = info->dlpi_adds;
	unloads_seen = info->dlpi_subs;
	for (size_t i = 0; i < xr_object_count; i++)
		xr_objects[i].listed = false;
	walk->is_first = false;
	list_from_own_namespace(&image);
	xr_namespaces_list(&image, list_from_other_namespace);
	return 0;
}

bool xr_objects_lock_and_relist(bool is_forced)
{
	struct list_walk walk = { true, is_forced };
	size_t kept = 0;

	if (dl_iterate_phdr(list_object, &walk) < 0)
		return false;
	if (walk.is_first)
		return true;
	for (size_t i = 0; i < xr_object_count; i++) {
		if (!xr_objects[i].listed)
			xr_object_forget(&xr_objects[i]);
		else if (kept++ != i)
			xr_objects[kept - 1] = xr_objects[i];
	}
	xr_object_count = kept;
	return true;
}

bool xr_object_is_known(const struct link_map *handle)
{
	/* Sequentially consistent: a holder that we do not see here counts itself before it writes.
	 */
	unsigned before = atomic_load(&xr_process.loader_locks);

	if (atomic_load(&xr_process.loader) || xr_process.closes_under_way)
		return false;

	const struct xr_object *object = xr_object_with_handle(handle);
	bool found = object && object->inspected && object->name_hash == hash(handle->l_name);

	atomic_thread_fence(memory_order_acquire);
	return found && atomic_load(&xr_process.loader_locks) == before;
}
