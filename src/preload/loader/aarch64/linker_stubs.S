/* The stubs for the redirected calls of linker_calls.c. Each gets a struct xr_redirect whose `data` is
 * a C function. */
#include "preload/loader/aarch64/redirect.inc"

/* Replaces target(argument) with data(argument, struct xr_wrapped). */
BEGIN xr_stub_wrap, align=2
	ldr x1, [x9, XR_REDIRECT_TARGET]
	mov x2, x16
	JUMP XR_REDIRECT_DATA
FINISH xr_stub_wrap

BEGIN xr_wrapped_call, align=2
	mov x16, x2
	mov x17, x1
	br x17
FINISH xr_wrapped_call

/* Calls data(first argument), and then jumps to the target. The target sees the caller's return
 * address, by which dlsym() finds the caller's scope. */
BEGIN xr_stub_precede, align=2
	SAVE_ARGUMENTS
	ldr x17, [x9, XR_REDIRECT_DATA]
	blr x17
	RESTORE_AND_JUMP
FINISH xr_stub_precede
