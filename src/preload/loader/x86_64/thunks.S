/* The thunks that redirected GOT slots point to: see imports.h. No call through the PLT has an
 * argument in %r10. They are part of our text, so no page is made executable at run time. */
#include "preload/loader/imports.h"

#include <cet.h>

	.hidden xr_redirects, xr_thunks
	.globl xr_thunks
	.type xr_thunks, @function
	.text
	.balign XR_THUNK_BYTES
xr_thunks:
	.cfi_startproc
	.set offset, 0
	.rept XR_MAX_REDIRECTS
	_CET_ENDBR
	lea xr_redirects + offset(%rip), %r10
	jmp *XR_REDIRECT_STUB(%r10)
	.balign XR_THUNK_BYTES
	.set offset, offset + XR_REDIRECT_BYTES
	.endr
	.cfi_endproc
	.size xr_thunks, . - xr_thunks

/* A lock takes only some nanoseconds, so a second indirect jump would show. */
	.hidden xr_testing_thunks
	.globl xr_testing_thunks
	.type xr_testing_thunks, @function
	.balign XR_TESTING_THUNK_BYTES
xr_testing_thunks:
	.cfi_startproc
	.set offset, 0
	.rept XR_MAX_REDIRECTS
	_CET_ENDBR
	lea xr_redirects + offset(%rip), %r10
	mov (%rdi), %eax
	test %eax, XR_REDIRECT_MASK(%r10)
	jnz 1f
	jmp *XR_REDIRECT_TARGET(%r10)
1:	jmp *XR_REDIRECT_STUB(%r10)
	.balign XR_TESTING_THUNK_BYTES
	.set offset, offset + XR_REDIRECT_BYTES
	.endr
	.cfi_endproc
	.size xr_testing_thunks, . - xr_testing_thunks

	.section .note.GNU-stack, "", @progbits
