#include "preload/loader/object_tracing.h"

#include "common/install.h"
#include "preload/event/hooks.h"
#include "preload/loader/attached.h"
#include "preload/loader/imports.h"
#include "preload/loader/jump_imports.h"
#include "preload/loader/message.h"
#include "preload/loader/module_table.h"
#include "preload/loader/selection.h"
#include "preload/loader/startup.h"
#include "preload/loader/text.h"

#include <errno.h>
#include <gnu/lib-names.h>
#include <string.h>

enum {
	SAMPLE_SLEDS = 64, /* LLVM's runtime patches all or none, so a few tell */
};

static uint32_t unknown_in_sample;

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

void xr_object_finalize(void *handle, struct xr_wrapped next)
{
	xr_wrapped_call(handle, next);
	if (!xr_config.started || !xr_loader_lock())
		return;

	struct xr_object *object = xr_object_at((uintptr_t)handle);

	if (object)
		object->finalized = true;
	if (object && object->module && !(object->module->flags & XR_MODULE_EXECUTABLE))
		xr_module_entry_set_unloaded(object->module);
	xr_loader_unlock();
}

/* Libc's hooks do nothing. Any others are the program's own, and must go on being called. */
static void bind_hooks(const struct xr_object *object, const char *path)
{
	const struct xr_image *own = xr_objects_own_image();

	if (xr_imports_target(&object->image, XR_ENTRY_HOOK) == xr_image_symbol(own, XR_ENTRY_HOOK))
		return;
	for (const struct xr_object *other = xr_objects; other < xr_objects + xr_object_count;
	     other++) {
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
static const char *why_unannounced(const struct xr_object *object)
{
	if (object->in_other_namespace)
		return "is in another namespace (dlmopen)";
	if (*object->image.name && !xr_image_imports(&object->image, "__gmon_start__"))
		return "was linked without the start files (-nostartfiles)";
	return NULL;
}

void xr_object_start_tracing(struct xr_object *object, struct xr_module_entry *module)
{
	const char *unannounced = why_unannounced(object);
	bool has_run = unannounced &&
		       (xr_loader.may_have_run || xr_image_has_constructors(&object->image));

	object->module = module;
	object->unloads_silently =
		*object->image.name &&
		!xr_linker_calls_watch_unload(&object->image, xr_objects_own_image(),
					      xr_object_finalize) &&
		!object->target.is_hooked;
	xr_selection_apply(module, &object->target, has_run && xr_loader.past_startup);
	if (object->unloads_silently && xr_process.closes_under_way)
		xr_module_entry_set_unloaded(module);
	if (object->target.is_hooked)
		bind_hooks(object, module->path);
	if (module->flags & XR_MODULE_EXECUTABLE)
		unknown_in_sample = sample(object->target).unknown;
	if (!xr_loader.past_startup && xr_attached_options())
		return;
	if (has_run && xr_loader.may_have_run)
		xr_warn("%s %s, and was found late: its calls until then are missing", module->path,
			unannounced);
	else if (has_run)
		xr_warn("%s %s, so the calls of its constructors may be missing", module->path,
			unannounced);
}

static int add_module(struct xr_object *object, const struct xr_module_entry *found)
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
	if (xr_loader.past_startup || xr_attached_options())
		xr_object_start_tracing(object, module);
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
	for (size_t i = 0; i < xr_object_count; i++) {
		if (xr_image_needs(&xr_objects[i].image, XR_LIBRARY))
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
}

/* Tracing starts even so, because the trace must hold the warning. */
static void warn_of_lost_map(const char *path)
{
	begin_tracing();
	if (xr_config.started)
		xr_startup_attach();
	xr_loader.is_disabled = !xr_config.started;
	xr_warn("%s has sleds, but no section " XR_MAP_SECTION
		" to list them, so it is not traced; "
		"gold's --gc-sections drops that section, as does stripping the section headers",
		path);
}

void xr_object_inspect(struct xr_object *object)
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
		xr_loader.is_disabled = !xr_config.started;
		return;
	}
	begin_tracing();
	if (xr_config.started)
		error = add_module(object, module);
	xr_loader.is_disabled = !xr_config.started;
	if (error)
		xr_warn("%s is not traced: %s", module->path,
			error == -ENOBUFS  ? "too many libraries for this buffer size"
			: error == -ERANGE ? "too many functions"
					   : xr_error_text(error));
}

void xr_object_check_sleds(const struct xr_object *executable)
{
	if (!executable->module)
		return;

	struct xr_survey survey = sample(executable->target);

	if (survey.foreign || survey.unknown > unknown_in_sample)
		xr_warn("LLVM's XRay runtime, or a debugger, rewrote sleds of %s: calls may be "
			"missing",
			executable->module->path);
}
