/* The thunks that redirected GOT slots point to: see imports.h. They are part of our text, so no page
 * is made executable at run time. */
#include "preload/loader/aarch64/redirect.inc"

	.hidden xr_redirects

/* Each thunk loads the address of its own entry, and goes on at \next. */
.macro THUNKS name, bytes, next
	.text
	.globl \name
	.hidden \name
	.type \name, %function
	.balign \bytes
\name:
	.cfi_startproc
	.set offset, 0
	.rept XR_MAX_REDIRECTS
	LANDING_PAD
	adrp x9, xr_redirects + offset
	add x9, x9, :lo12:xr_redirects + offset
	b \next
	.balign \bytes
	.set offset, offset + XR_REDIRECT_BYTES
	.endr
FINISH \name
.endm

THUNKS xr_thunks, XR_THUNK_BYTES, .Lto_stub
THUNKS xr_testing_thunks, XR_TESTING_THUNK_BYTES, xr_thunk_test

/* The caller has loaded the thunk's address from a GOT slot, and a branch does not order that load
 * before ours of the entry. So each barrier makes it an acquire. Pairs with store() in imports.c. */
BEGIN xr_thunk_test
	dmb ishld
	ldr w10, [x0]
	ldr w11, [x9, XR_REDIRECT_MASK]
	tst w10, w11
	b.ne 1f
	JUMP XR_REDIRECT_TARGET
.Lto_stub:
	dmb ishld
1:	JUMP XR_REDIRECT_STUB
FINISH xr_thunk_test
