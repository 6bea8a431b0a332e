/* The routines that a sled calls if its function's values are captured: see values.h. Each saves the
 * registers that can hold an argument or a result, in the order of symbols/x86_64/abi.c:
 *
 *	rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11, the low halves of xmm0 to xmm7, rbp
 *
 * The C code uses no vector register, so those need not be restored. */
#include "common/ring.h"
#include "preload/event/x86_64/function.inc"

#define FRAME_BYTES (18 * 8)
#define SAVED_RBP (17 * 8)

	.hidden xr_on_values

/* `kind` is that of the FDR record. patcher/x86_64/sled.c says where a sled has its function's id. */
.macro CAPTURE name, kind
BEGIN xr_trampoline_capture_\name, 4
	sub $FRAME_BYTES, %rsp
	.cfi_adjust_cfa_offset FRAME_BYTES
	.set at, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	mov %\register, at(%rsp)
	.set at, at + 8
	.endr
	.irp number, 0, 1, 2, 3, 4, 5, 6, 7
	movq %xmm\number, at + 8 * \number(%rsp)
	.endr
	mov %rbp, SAVED_RBP(%rsp)
	.cfi_rel_offset %rbp, SAVED_RBP
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov FRAME_BYTES(%rsp), %rax
	.if \kind == 1
	mov 1(%rax), %edi
	.else
	mov -10(%rax), %edi
	shr $4, %edi
	or $\kind << 1, %edi
	.endif
	mov %rsp, %rsi
	lea FRAME_BYTES + 8(%rsp), %rdx /* the traced function's return address is there */
	lea 8(%rdx), %rcx
	shr $XR_SP_SHIFT, %rdx
	and $-16, %rsp
	call xr_on_values
	mov %rbp, %rsp
	.cfi_def_cfa_register %rsp
	mov SAVED_RBP(%rsp), %rbp
	.cfi_restore %rbp
	.set at, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	mov at(%rsp), %\register
	.set at, at + 8
	.endr
	add $FRAME_BYTES, %rsp
	.cfi_adjust_cfa_offset -FRAME_BYTES
	ret
FINISH xr_trampoline_capture_\name
.endm

CAPTURE entry, 0
CAPTURE exit, 1
CAPTURE tail, 2
CAPTURE entry_arg, 3

	.section .note.GNU-stack, "", @progbits
