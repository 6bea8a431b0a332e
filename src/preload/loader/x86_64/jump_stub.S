/* The stub of the imports in jump_imports.c. None of them has more than four arguments, which is
 * what jump_fcontext() had until Boost 1.60. It leaves no frame behind, so the import sees its real
 * caller. */
#include "preload/loader/imports.h"

#include <cet.h>

	.hidden xr_jump_stub, xr_on_jump
	.globl xr_jump_stub
	.type xr_jump_stub, @function
	.text
	.p2align 4
xr_jump_stub:
	.cfi_startproc
	_CET_ENDBR
	.irp register, rdi, rsi, rdx, rcx, r10, r11, rax /* seven, which aligns the stack */
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov XR_REDIRECT_DATA(%r10), %rdx
	lea 7 * 8(%rsp), %rcx
	call xr_on_jump
	.irp register, rax, r11, r10, rcx, rdx, rsi, rdi
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *XR_REDIRECT_TARGET(%r10)
	.cfi_endproc
	.size xr_jump_stub, . - xr_jump_stub

	.section .note.GNU-stack, "", @progbits
