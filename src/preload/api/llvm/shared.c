/* What a library built with -fxray-shared, or one with event sleds, expects LLVM's runtime in the
 * executable to export. Without these it would not load. We find its sleds as we do any others. */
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

/* Only the compiler's form of an event sled calls these, and a live one never has that form. */
void __xray_CustomEvent(void)
{
}

void __xray_TypedEvent(void)
{
}
