/* The stubs for the redirected calls of linker_calls.c. Each gets a struct xr_redirect in %r10,
 * whose `data` is a C function. */
#include "preload/event/x86_64/function.inc"
#include "preload/loader/imports.h"

	.text

/* Replaces target(argument) with data(argument, struct xr_wrapped). */
BEGIN xr_stub_wrap, align=0
	mov XR_REDIRECT_TARGET(%r10), %rsi
	mov %r11, %rdx
	jmp *XR_REDIRECT_DATA(%r10)
FINISH xr_stub_wrap

BEGIN xr_wrapped_call, align=0
	mov %rdx, %r11
	jmp *%rsi
FINISH xr_wrapped_call

/* Calls data(first argument), and then jumps to the target with its three arguments. The target
 * sees the caller's return address, by which dlsym() finds the caller's scope. */
BEGIN xr_stub_precede, align=0
	sub $40, %rsp
	.cfi_adjust_cfa_offset 40
	mov %rdi, 0(%rsp)
	mov %rsi, 8(%rsp)
	mov %rdx, 16(%rsp)
	mov %r10, 24(%rsp)
	mov %r11, 32(%rsp)
	call *XR_REDIRECT_DATA(%r10)
	mov 0(%rsp), %rdi
	mov 8(%rsp), %rsi
	mov 16(%rsp), %rdx
	mov 24(%rsp), %r10
	mov 32(%rsp), %r11
	add $40, %rsp
	.cfi_adjust_cfa_offset -40
	jmp *XR_REDIRECT_TARGET(%r10)
FINISH xr_stub_precede

	.section .note.GNU-stack, "", @progbits
