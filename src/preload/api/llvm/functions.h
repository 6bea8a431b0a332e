/* functions.h: finds a function's sleds by the two numbers that LLVM's interface uses for it: the
 * object (0 for the executable, then each library) and the function's id within that object.
 * The first lookup in an object builds an index of its sleds, which is never freed. */
#ifndef XR_PRELOAD_API_LLVM_FUNCTIONS_H
#define XR_PRELOAD_API_LLVM_FUNCTIONS_H

#include "patcher/patch.h"

/* Sets `function` to a patch target that covers only function `id` of `module`. Ids start at 1.
 * Call it from a callback of xr_modules_visit(). Returns 0, -ENOENT or -ENOMEM. */
int xr_functions_narrow(const struct xr_target *module, uint32_t object, uint32_t id,
			struct xr_target *function);

#endif
