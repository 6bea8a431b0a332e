/* The stubs of the blocking library calls: see event/waits.h. Each gets a struct xr_redirect in
 * %r10, with the call's index in the low 16 bits of its data. The unwind information lets a
 * cancelled thread leave through them. */
#include "preload/event/waits.h"
#include "preload/event/x86_64/function.inc"
#include "preload/loader/imports.h"

/* The frame of xr_wait_stub. Its size keeps the stack aligned. */
#define STACK_ARGUMENTS 0 /* the seventh and eighth, where the target expects them */
#define ARGUMENTS 16 /* the other six, and %rax, which a variadic function reads; later the result */
#define REDIRECT 72 /* and after it %r11, which imports.h says to keep */
#define FRAME 88

	.hidden xr_on_wait, xr_on_wait_return
	.text

BEGIN xr_rwlock_unlock_stub, align=5
	cmpl $XR_RWLOCK_WRITE_PHASE | XR_RWLOCK_WRITE_LOCKED, (%rdi)
	jne xr_wait_stub
	testb $XR_RWLOCK_FUTEX_USED, XR_RWLOCK_WRITERS_FUTEX(%rdi)
	jnz xr_wait_stub
	jmp *XR_REDIRECT_TARGET(%r10)
FINISH xr_rwlock_unlock_stub

BEGIN xr_wait_stub, align=5
	sub $FRAME, %rsp
	.cfi_adjust_cfa_offset FRAME
	.set offset, ARGUMENTS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	mov %\register, offset(%rsp)
	.set offset, offset + 8
	.endr
	/* Otherwise the stack may end at the return address. The two words share a page. */
	testl $XR_WAIT_HAS_STACK_ARGUMENTS, XR_REDIRECT_DATA(%r10)
	jz 2f
	.irp word, 0, 8
	mov FRAME + 8 + \word(%rsp), %rax
	mov %rax, STACK_ARGUMENTS + \word(%rsp)
	.endr
2:	movzwl XR_REDIRECT_DATA(%r10), %edi
	lea ARGUMENTS(%rsp), %rsi
	lea FRAME(%rsp), %rdx
	call xr_on_wait
	test %al, %al
	.set offset, ARGUMENTS
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	mov offset(%rsp), %\register
	.set offset, offset + 8
	.endr
	jnz 1f
	/* With no frame of ours: syscall() may be about to clone the thread. */
	add $FRAME, %rsp
	.cfi_adjust_cfa_offset -FRAME
	jmp *XR_REDIRECT_TARGET(%r10)
	.cfi_adjust_cfa_offset FRAME
1:	call *XR_REDIRECT_TARGET(%r10)
	mov %rax, ARGUMENTS(%rsp)
	mov REDIRECT(%rsp), %r10
	movzwl XR_REDIRECT_DATA(%r10), %edi
	lea FRAME(%rsp), %rsi
	call xr_on_wait_return
	mov ARGUMENTS(%rsp), %rax
	add $FRAME, %rsp
	.cfi_adjust_cfa_offset -FRAME
	ret
FINISH xr_wait_stub

	.section .note.GNU-stack, "", @progbits
