/* functions.h: finds a function by LLVM's numbers for it, without a walk over its module's map.
 * The first question about a module indexes it, for good. */
#ifndef XR_PRELOAD_API_LLVM_FUNCTIONS_H
#define XR_PRELOAD_API_LLVM_FUNCTIONS_H

#include "patcher/patch.h"

/* For a visitor of xr_modules_visit(). Sets `function` to the part of `module` that is function
 * `id`, from 1. Returns 0, -ENOENT or -ENOMEM. */
int xr_functions_narrow(const struct xr_target *module, uint32_t object, uint32_t id,
			struct xr_target *function);

#endif
