/* The routines that a sled calls if its function's values are captured: see values.h. Each saves the
 * registers that can hold an argument or a result, in the order of symbols/x86_64/abi.c:
 *
 *	rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11, the low halves of xmm0 to xmm7, rbp
 *
 * The C code uses no vector register, so those need not be restored. */
#include "preload/event/values.h"
#include "preload/event/x86_64/trampoline.inc"

#define FRAME_BYTES (18 * 8)
#define INTEGERS 7 /* the saved registers up to rax */
#define SAVED_RBP (17 * 8)

	.hidden xr_config, xr_process, xr_thread, xr_on_values, xr_plans

/* Writes the record as trampolines.S does, and returns, if every value is in an integer register. In
 * any other case it goes on below, with nothing changed. */
.macro CAPTURE_INTEGERS kind
	SAVE rax, r9, r8, rcx, rdx, rsi, rdi
	RSEQ_BEGIN \kind, %rcx
	rdtsc
	shl $32, %rdx
	lea (%rax, %rdx), %rsi	/* the time */
	mov xr_thread@gottpoff(%rip), %rcx
	mov xr_process + XR_PROCESS_GENERATION(%rip), %rdx
	cmp %rdx, %fs:XR_THREAD_FAST_GENERATION(%rcx)
	jne .L\kind\()_abort

	/* Only the first try of find_plan(). x86 keeps loads in order, so reading the state acquires. */
	mov INTEGERS * 8(%rsp), %rax
	WORD_\kind
	mov %eax, %edi
	shr $4, %eax
	imul $XR_PLANS_STRIDE, %eax, %r8d
	and $XR_PLANS_MASK, %r8d
	imul $XR_PLAN_BYTES, %r8d
	add xr_plans(%rip), %r8
	cmpb $XR_PLAN_IS_ACTIVE, (%r8)
	jne .L\kind\()_abort
	cmp %eax, XR_PLAN_ID(%r8)
	jne .L\kind\()_abort
	mov XR_PLAN_HASH(%r8), %eax
	shl $32, %rax
	or %rax, %rdi		/* the struct xr_fetched_head */
	movzbl XR_PLAN_ARGUMENT_FETCHES(%r8), %r9d /* how many values there are */
	.ifc \kind, exit
	imul $XR_FETCH_BYTES, %r9d, %eax
	movzbl XR_PLAN_RESULT_FETCHES(%r8), %r9d
	add %rax, %r8
	.endif

	mov %fs:XR_THREAD_BLOCK(%rcx), %rdx
	movzwl (%rdx), %edx
	lea XR_LONG_HEAD_BYTES - XR_RECORD_BYTES(%rdx, %r9, 8), %eax
	cmp %fs:XR_THREAD_LIMIT(%rcx), %eax
	jae .L\kind\()_abort
	add %fs:XR_THREAD_DATA(%rcx), %rdx
	prefetchw 512(%rdx)
	mov %rsi, XR_LONG_HEAD_BYTES + XR_LAST_TIME(%rdx, %r9, 8)
	sub XR_LAST_TIME(%rdx), %rsi
	cmp $0x7fffffff, %rsi
	ja .L\kind\()_abort
	mov %r9d, %eax
	shl $3 + 8, %eax
	or $XR_VALUES_KIND << 1 | 1, %eax
	mov %eax, (%rdx)
	mov %esi, 4(%rdx)
	LOAD_SP (INTEGERS*8), %rax
	mov %eax, XR_RECORD_SP(%rdx)
	mov %rdi, XR_LONG_VALUE(%rdx)

	lea XR_CURSOR_EVENT + XR_LONG_HEAD_BYTES(, %r9, 8), %esi
	test %r9d, %r9d
	jz 2f
1:	mov XR_PLAN_FETCHES(%r8), %eax /* just `base`, if the fetch has no load and is of a number */
	cmp $INTEGERS, %eax
	jae .L\kind\()_abort
	mov (%rsp, %rax, 8), %rax
	mov %rax, XR_LONG_HEAD_BYTES(%rdx)
	add $8, %rdx
	add $XR_FETCH_BYTES, %r8
	dec %r9d
	jnz 1b
2:	mov %fs:XR_THREAD_BLOCK(%rcx), %rdx
	/* A release, as in trampolines.S. Pairs with xr_blocks_read(). */
	add %rsi, (%rdx)
.L\kind\()_end:
	.cfi_remember_state
	RESTORE rdi, rsi, rdx, rcx, r8, r9, rax
	ret
	.cfi_restore_state
	RSEQ_ABORT \kind
	RESTORE rdi, rsi, rdx, rcx, r8, r9, rax
.endm

.macro CAPTURE kind, is_common=0
BEGIN xr_trampoline_capture_\kind
	.if \is_common
	CAPTURE_INTEGERS \kind
	.endif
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
	WORD_\kind
	mov %eax, %edi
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
FINISH xr_trampoline_capture_\kind
.endm

CAPTURE entry, 1
CAPTURE exit, 1
CAPTURE tail
CAPTURE entry_arg

	.section .note.GNU-stack, "", @progbits
