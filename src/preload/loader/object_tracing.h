/* object_tracing.h: makes a traced module of one loaded object, or says why it cannot. The caller
 * holds the loader lock, unless a comment says otherwise. */
#ifndef XR_PRELOAD_LOADER_OBJECT_TRACING_H
#define XR_PRELOAD_LOADER_OBJECT_TRACING_H

#include "preload/loader/linker_calls.h"
#include "preload/loader/objects.h"

/* Calls `next`, which is a __cxa_finalize(), and then tells patchers that the object may be
 * unmapped next, which the executable never is. Its sleds stay live and its island mapped, because
 * more destructors may follow. It takes the loader lock itself. */
void xr_object_finalize(void *handle, struct xr_wrapped next);

/* Looks for sleds or hooks, and publishes the object as a module if it has any. The first such
 * object starts the tracer. While the program starts, it only sets `published`; later it also
 * starts tracing the object. */
void xr_object_inspect(struct xr_object *object);

/* Applies the selection to a published module, and watches for its unloading. */
void xr_object_start_tracing(struct xr_object *object, struct xr_module_entry *module);

/* Warns if something else has rewritten the executable's sleds since we patched them. It needs no
 * lock. */
void xr_object_check_sleds(const struct xr_object *executable);

#endif
