/* The stubs for the redirected calls of linker_calls.c. Each gets a struct xr_redirect in %r11,
 * whose `data` is a C function. */
#include "preload/loader/imports.h"

#include <cet.h>

.macro function name
	.hidden \name
	.globl \name
	.type \name, @function
\name:
	.cfi_startproc
	_CET_ENDBR
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

	.text

/* Replaces target(argument) with data(argument, target). */
function xr_stub_wrap
	mov XR_REDIRECT_TARGET(%r11), %rsi
	jmp *XR_REDIRECT_DATA(%r11)
end_function xr_stub_wrap

/* Calls data(first argument), and then jumps to the target with its three arguments. The target
 * sees the caller's return address, by which dlsym() finds the caller's scope. */
function xr_stub_precede
	sub $40, %rsp
	.cfi_adjust_cfa_offset 40
	mov %rdi, 0(%rsp)
	mov %rsi, 8(%rsp)
	mov %rdx, 16(%rsp)
	mov %r11, 24(%rsp)
	call *XR_REDIRECT_DATA(%r11)
	mov 0(%rsp), %rdi
	mov 8(%rsp), %rsi
	mov 16(%rsp), %rdx
	mov 24(%rsp), %r11
	add $40, %rsp
	.cfi_adjust_cfa_offset -40
	jmp *XR_REDIRECT_TARGET(%r11)
end_function xr_stub_precede

	.section .note.GNU-stack, "", @progbits
