#include "preload/api/llvm/functions.h"

#include "preload/api/llvm/abi.h"
#include "preload/event/state.h"
#include "preload/loader/modules.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <sys/mman.h>

enum {
	MAX_OBJECTS = 1 << (32 - XR_OBJECT_SHIFT),
	ID_MASK = (1 << XR_OBJECT_SHIFT) - 1,
};

/* An object's index has one of these for each function, and one more for the end of the map. */
struct function {
	uint64_t address; /* at link time */
	uint32_t sleds_before;
	uint32_t tails_before;
};

/* An object's number stands for one file, so its index stays valid if it is loaded again. */
static const struct function *_Atomic indexes[MAX_OBJECTS];

/* Uses mmap, because the caller may be an XRay handler that was called from inside malloc. */
static const struct function *make_index(const struct xr_target *module)
{
	long memory = xr_sys(mmap, 0, (module->ids + 1) * sizeof(struct function),
			     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct function *index = (struct function *)memory;
	struct xr_map_walk walk = { 0 };
	struct function next = { 0 };

	if (memory < 0)
		return NULL;
	while (xr_map_next(&module->map, &walk)) {
		next.sleds_before++;
		next.tails_before += walk.sled.kind == XR_SLED_TAIL;
		index[walk.sled.id - 1].address = walk.sled.function;
		index[walk.sled.id] = next;
	}
	return index;
}

static const struct function *index_of(const struct xr_target *module, uint32_t object)
{
	if (!indexes[object])
		indexes[object] = make_index(module);
	return indexes[object];
}

int xr_functions_narrow(const struct xr_target *module, uint32_t object, uint32_t id,
			struct xr_target *function)
{
	if (object >= MAX_OBJECTS || id - 1 >= module->ids)
		return -ENOENT;

	const struct function *index = index_of(module, object);

	if (!index)
		return -ENOMEM;

	size_t from = (size_t)index[id - 1].sleds_before * XR_MAP_ENTRY_BYTES;
	size_t to = (size_t)index[id].sleds_before * XR_MAP_ENTRY_BYTES;

	*function = *module;
	function->map =
		(struct xr_map){ module->map.bytes + from, to - from, module->map.address + from };
	function->first_id += id - 1;
	function->ids = 1;
	function->tails_before = index[id - 1].tails_before;
	return 0;
}

/* Returns NULL unless the object is mapped. The executable always is. */
static const struct xr_module_entry *loaded_module(int32_t object)
{
	const struct xr_module_entry *module = xr_dispatch_module((uint32_t)object);

	if (!module || object == 0)
		return module;
	return module->loads & 1 && xr_text_is_loaded(module->bias + module->text_start) ? module
											 : NULL;
}

static int index_wanted(struct xr_module_entry *entry, const struct xr_target *module,
			uint32_t object, void *wanted)
{
	(void)entry;
	return object == *(uint32_t *)wanted && index_of(module, object);
}

/* Handlers call this for every event, so only the first call takes a lock. */
uintptr_t __xray_function_address_in_object(int32_t id, int32_t object)
{
	const struct xr_module_entry *module = loaded_module(object);

	if (!module || object >= MAX_OBJECTS || (uint32_t)id - 1 >= module->ids)
		return 0;
	if (!indexes[object])
		xr_modules_visit(index_wanted, &object);
	return indexes[object] ? module->bias + indexes[object][id - 1].address : 0;
}

uintptr_t __xray_function_address(int32_t packed)
{
	return __xray_function_address_in_object(__xray_unpack_function_id(packed),
						 __xray_unpack_object_id(packed));
}

size_t __xray_max_function_id_in_object(int32_t object)
{
	const struct xr_module_entry *module = loaded_module(object);

	return module ? module->ids : 0;
}

size_t __xray_max_function_id(void)
{
	return __xray_max_function_id_in_object(0);
}

size_t __xray_num_objects(void)
{
	uint32_t objects = 1;

	while (xr_dispatch_module(objects))
		objects++;
	return xr_config.started ? objects : 0;
}

int32_t __xray_pack_id(int32_t id, int32_t object)
{
	return (int32_t)((uint32_t)object << XR_OBJECT_SHIFT | (id & ID_MASK));
}

int32_t __xray_unpack_function_id(int32_t packed)
{
	return packed & ID_MASK;
}

int32_t __xray_unpack_object_id(int32_t packed)
{
	return (int32_t)((uint32_t)packed >> XR_OBJECT_SHIFT);
}
