/* modules.h: follows the objects that the dynamic linker loads and unloads, and patches each before
 * its constructors run. Any thread may call these, but not the event path.
 *
 * It does not wrap dlopen, because glibc would then search our RUNPATH and not the caller's.
 * Instead it defines two functions that the C runtime of every object calls: __gmon_start__ from
 * _init, and __cxa_finalize when the object is unloaded. For the objects that do not call these,
 * see linker_calls.h. */
#ifndef XR_PRELOAD_LOADER_MODULES_H
#define XR_PRELOAD_LOADER_MODULES_H

#include "common/segment.h"
#include "patcher/patch.h"

/* Patches the objects that are new, and forgets those that have gone. `initialising` is an address
 * in an object whose _init is running, or 0. */
void xr_modules_scan(uintptr_t initialising);

/* For the exit. Warns of a module that we never learned of, and if something else has rewritten the
 * executable's sleds since we patched them. */
void xr_modules_check(void);

/* Calls `visit` for each loaded module with sleds, and LLVM's number for it, until it returns other
 * than 0; returns that. Meanwhile signals are blocked, no module is unloaded and no other thread
 * visits. Returns -EDEADLK if this thread is already loading or visiting modules. */
int xr_modules_visit(int (*visit)(struct xr_module_entry *module, const struct xr_target *target,
				  uint32_t object, void *user),
		     void *user);

#endif
