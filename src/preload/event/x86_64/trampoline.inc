/* trampoline.inc: the assembler macros that trampolines.S and capture.S share. */
#include "common/ring.h"
#include "preload/event/state.h"
#include "preload/event/x86_64/function.inc"

#define RSEQ_CS 8		/* the offset of rseq_cs in struct rseq */
#define RSEQ_SIGNATURE 0x53053053 /* glibc's */

.macro SAVE registers:vararg
	.irp register, \registers
	push %\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro RESTORE registers:vararg
	.irp register, \registers
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

/* Intel's processors from Skylake to Comet Lake decode a jump afresh each time if it crosses or
 * ends on a multiple of 32 bytes. A compare counts as part of the jump that follows it. This pads
 * with nops if the next \bytes would. */
.macro KEEP_TOGETHER bytes
	.p2align 5, , \bytes
.endm

/* Opens the sequence from here to .L\name\()_end. Uses %rax and \scratch. */
.macro RSEQ_BEGIN name, scratch
	.pushsection .data.rel.ro, "aw"
	.balign 32
.L\name\()_descriptor:
	.long 0, 0
	.quad .L\name\()_start, .L\name\()_end - .L\name\()_start, .L\name\()_abort
	.popsection
	mov xr_config + XR_CONFIG_RSEQ_OFFSET(%rip), \scratch
	lea .L\name\()_descriptor(%rip), %rax
	mov %rax, %fs:RSEQ_CS(\scratch)
.L\name\()_start:
.endm

/* The kernel wants the signature just before the label. The first bytes make it one instruction. */
.macro RSEQ_ABORT name
	.byte 0x0f, 0xb9, 0x3d
	.long RSEQ_SIGNATURE
.L\name\()_abort:
.endm

/* Calls a C function with the stack aligned. The caller has saved the scratch registers. */
.macro CALL_ALIGNED function
	SAVE rbp
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	and $-16, %rsp
	call \function
	mov %rbp, %rsp
	.cfi_def_cfa_register %rsp
	RESTORE rbp
	.cfi_restore %rbp
.endm

/* Each WORD_ macro turns the return address in %rax into the record's word, and may use no other
 * register. patcher/x86_64/sled.c has the forms. */
.macro WORD_entry
	mov -10(%rax), %eax	/* the switch byte, which is under 16, and the id */
	shr $4, %eax
.endm

.macro WORD_exit
	mov 1(%rax), %eax
.endm

.macro WORD_tail
	WORD_entry
	or $4, %eax
.endm

.macro WORD_entry_arg
	WORD_entry
	or $6, %eax
.endm

.macro WORD_conditional_tail
	SAVE rdx
	movslq -4(%rax), %rdx	/* to the sled's slot in the island */
	mov 8(%rax, %rdx), %eax
	RESTORE rdx
.endm

/* Loads xr_sp() of the traced function's return address, which is just past the sled's own. That
 * one is \above bytes up the stack. */
.macro LOAD_SP above, register
	lea \above + 8(%rsp), \register
	shr $XR_SP_SHIFT, \register
.endm
