/* shared.c: the symbols that a library built with -fxray-shared, or with event sleds, imports from
 * LLVM's runtime. They exist only so that it loads. Its sleds are found like any others. */
#include "preload/event/sys.h"

XR_EXPORT void *xr_patched_function __asm__("_ZN6__xray19XRayPatchedFunctionE");
XR_EXPORT void *xr_arg_logger __asm__("_ZN6__xray13XRayArgLoggerE");
XR_EXPORT void *xr_patched_custom_event __asm__("_ZN6__xray22XRayPatchedCustomEventE");
XR_EXPORT void *xr_patched_typed_event __asm__("_ZN6__xray21XRayPatchedTypedEventE");

XR_EXPORT int32_t __xray_register_dso(void);
XR_EXPORT _Bool __xray_deregister_dso(void);
XR_EXPORT void __xray_CustomEvent(void);
XR_EXPORT void __xray_TypedEvent(void);

/* Nothing reads the object id but __xray_deregister_dso(). */
int32_t __xray_register_dso(void)
{
	return 1;
}

_Bool __xray_deregister_dso(void)
{
	return 1;
}

/* A dormant event sled jumps over its call to these, and patching replaces that call. */
void __xray_CustomEvent(void)
{
}

void __xray_TypedEvent(void)
{
}
