/* dispatch.h: where an event goes: to the ring, or to a handler that the program has set through
 * LLVM's interface. The trampolines' fast paths serve only what goes to the ring. */
#ifndef XR_PRELOAD_EVENT_DISPATCH_H
#define XR_PRELOAD_EVENT_DISPATCH_H

#include "common/segment.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What each kind of handler is called with. Ids are packed as LLVM packs them. */
enum xr_handler_kind {
	XR_HANDLE_CALL,		/* (id, sled kind) */
	XR_HANDLE_ARGUMENT,	/* (id, sled kind, first argument); if none is set, as above */
	XR_HANDLE_CUSTOM_EVENT, /* (data, size) */
	XR_HANDLE_TYPED_EVENT,	/* (type, data, size) */
	XR_HANDLER_KINDS,
};

typedef void (*xr_handler)(void);

/* Stands for the ring, as a handler of any kind. All kinds start with it, but entries with an
 * argument follow the other calls until they are given a handler. It is never called. */
void xr_handler_ring(void);

/* Any thread may call these. A handler runs with the program's registers and errno saved, and may
 * be called for a moment after it has been replaced. NULL sets none. */
void xr_dispatch_set(enum xr_handler_kind kind, xr_handler handler);

/* Whether the ring takes events at all. It does from the start, unless the library is linked. */
void xr_dispatch_record(bool records);

/* Whether that kind goes to the ring. */
bool xr_dispatch_is_direct(enum xr_handler_kind kind);

/* LLVM's form of an id. The executable is object 0, and libraries count from 1 as they are loaded.
 * From object 256 on it does not fit LLVM's 32 bits. */
uint64_t xr_dispatch_packed_id(uint32_t id);

/* The module of that object, which may have been unloaded; or NULL. It takes no lock. */
const struct xr_module_entry *xr_dispatch_module(uint32_t object);

#endif
