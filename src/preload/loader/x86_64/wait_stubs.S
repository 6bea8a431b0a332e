/* The stubs of the blocking library calls: see event/waits.h. Each gets a struct xr_redirect in
 * %r11. The unwind information lets a cancelled thread leave through them. */
#include "preload/event/waits.h"
#include "preload/loader/imports.h"

#include <cet.h>

/* The frame of xr_wait_stub. Its size keeps the stack aligned. */
#define STACK_ARGUMENT 0 /* the seventh, where the target expects it */
#define ARGUMENTS 8	 /* the other six, and %rax, which a variadic function reads; later the result */
#define REDIRECT 64
#define FRAME 72

.macro BEGIN name
	.hidden \name
	.globl \name
	.type \name, @function
	.p2align 5
\name:
	.cfi_startproc
	_CET_ENDBR
.endm

.macro FINISH name
	.cfi_endproc
	.size \name, . - \name
.endm

	.hidden xr_on_wait, xr_on_wait_return
	.text

/* No lock function is variadic, so %rax is free. */
BEGIN xr_lock_stub
	movzwl XR_REDIRECT_DATA + XR_WAIT_DATA_OFFSET(%r11), %eax
	mov (%rdi, %rax), %eax
	test %eax, XR_REDIRECT_DATA + XR_WAIT_DATA_MASK(%r11)
	jnz xr_wait_stub
	jmp *XR_REDIRECT_TARGET(%r11)
FINISH xr_lock_stub

BEGIN xr_wait_stub
	sub $FRAME, %rsp
	.cfi_adjust_cfa_offset FRAME
	.set offset, ARGUMENTS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11
	mov %\register, offset(%rsp)
	.set offset, offset + 8
	.endr
	movzwl XR_REDIRECT_DATA + XR_WAIT_DATA_INDEX(%r11), %edi
	lea ARGUMENTS(%rsp), %rsi
	lea FRAME(%rsp), %rdx
	call xr_on_wait
	test %al, %al
	.set offset, ARGUMENTS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11
	mov offset(%rsp), %\register
	.set offset, offset + 8
	.endr
	jnz 1f
	/* With no frame of ours: syscall() may be about to clone the thread. */
	add $FRAME, %rsp
	.cfi_adjust_cfa_offset -FRAME
	jmp *XR_REDIRECT_TARGET(%r11)
	.cfi_adjust_cfa_offset FRAME
1:	mov FRAME + 8(%rsp), %r10
	mov %r10, STACK_ARGUMENT(%rsp)
	call *XR_REDIRECT_TARGET(%r11)
	mov %rax, ARGUMENTS(%rsp)
	mov REDIRECT(%rsp), %r11
	movzwl XR_REDIRECT_DATA + XR_WAIT_DATA_INDEX(%r11), %edi
	lea FRAME(%rsp), %rsi
	call xr_on_wait_return
	mov ARGUMENTS(%rsp), %rax
	add $FRAME, %rsp
	.cfi_adjust_cfa_offset -FRAME
	ret
FINISH xr_wait_stub

	.section .note.GNU-stack, "", @progbits
