/* dispatch.h: sends an event that missed the trampolines' fast path to its destination: the
 * segment, or a handler that the program has set through LLVM's interface. */
#ifndef XR_PRELOAD_EVENT_DISPATCH_H
#define XR_PRELOAD_EVENT_DISPATCH_H

#include "preload/event/state.h"

/* Sets the handler for one kind of event, or none with NULL. Any thread may call it. A handler runs
 * with the program's registers and errno saved, and may still be called for a moment after it has
 * been replaced. */
void xr_dispatch_set(enum xr_handler_kind kind, xr_handler handler);

/* Starts or stops the writing of events to the segment. A preloaded library writes from the start,
 * and a linked one only once the program asks. Any thread may call it. */
void xr_dispatch_record(bool records);

/* Converts our function id to LLVM's form, which has an object number in its top bits. The
 * executable is object 0, and libraries count from 1 as they are loaded. From object 256 on, the
 * result does not fit LLVM's 32 bits. */
uint64_t xr_dispatch_packed_id(uint32_t id);

/* The module with that object number, which may have been unloaded; or NULL. It takes no lock. */
const struct xr_module_entry *xr_dispatch_module(uint32_t object);

#endif
