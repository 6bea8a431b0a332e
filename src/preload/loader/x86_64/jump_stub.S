/* The stub of the imports in jump_imports.c. None of them has more than three arguments. It leaves
 * no frame behind, so the import sees its real caller. */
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
	mov %rsp, %rcx
	.irp register, rdi, rsi, rdx, r11, rax /* five, which aligns the stack */
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov XR_REDIRECT_DATA(%r11), %rdx
	call xr_on_jump
	.irp register, rax, r11, rdx, rsi, rdi
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp *XR_REDIRECT_TARGET(%r11)
	.cfi_endproc
	.size xr_jump_stub, . - xr_jump_stub

	.section .note.GNU-stack, "", @progbits
