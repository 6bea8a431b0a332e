/* objects.h: the library's copy of the dynamic linker's list of loaded objects, in all namespaces,
 * and the loader lock, which guards it. The caller holds that lock, unless a comment says
 * otherwise. */
#ifndef XR_PRELOAD_LOADER_OBJECTS_H
#define XR_PRELOAD_LOADER_OBJECTS_H

#include "patcher/patch.h"
#include "preload/event/state.h"
#include "preload/loader/image.h"

enum {
	XR_MAX_OBJECTS = 8192
};

/* One entry of the dynamic linker's list, with sleds or without. */
struct xr_object {
	struct xr_image image;
	const struct link_map *handle; /* as dlopen() returns it */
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
		*published; /* in the module table, and waiting for xr_object_start_tracing() */
	struct xr_module_entry *module; /* NULL if it is not traced */
	struct xr_target target;
	size_t island_bytes;
};

struct xr_loader_state {
	bool is_disabled; /* tracing could not start, or LLVM's runtime is doing it */
	bool past_startup;
	bool is_up_to_date; /* every object has been inspected, and has had its imports redirected
			     */
	bool may_have_run;  /* the objects that this scan finds have been there for some time */
};

extern XR_HIDDEN struct xr_object xr_objects[XR_MAX_OBJECTS]; /* the executable is the first */
extern XR_HIDDEN size_t xr_object_count;
extern XR_HIDDEN struct xr_loader_state xr_loader;

/* The loader lock guards the variables in this header and the private module table. Its holder
 * blocks signals: a handler might fork, and the child would come back here to its parent's segment
 * and memory. A stack overflow or a seccomp trap would be fatal if its signal were blocked, so
 * those two stay open. Returns false, without the lock, if this thread holds it already. */
bool xr_loader_lock(void);

void xr_loader_unlock(void);

/* Redirects or restores the imports of blocking calls, as the selection wants. It can run without
 * the dynamic linker's lock, so it keeps away from any object that may be going. */
void xr_objects_switch_waits(void);

/* The object that holds the address, or NULL. */
struct xr_object *xr_object_at(uintptr_t address);

/* The object that has the handle, or NULL. It does not read the handle, which a library that wraps
 * dlopen() may have made up. */
struct xr_object *xr_object_with_handle(const void *handle);

/* This library's. */
struct xr_object *xr_objects_own(void);
const struct xr_image *xr_objects_own_image(void);

/* Stops tracing an object that has gone, and frees what that took. */
void xr_object_forget(struct xr_object *object);

/* Takes the loader lock. Returns false where xr_loader_lock() does. Unless `is_forced`, it does no
 * more if the linker's counts are unchanged. Those rise before a new namespace is listed. */
bool xr_objects_lock_and_relist(bool is_forced);

/* Takes no lock, so that dlsym() stays quick and makes no system call. It answers "no" if the list
 * may be changing, or may hold an object that has gone. */
bool xr_object_is_known(const struct link_map *handle);

#endif
