/* The routines that a patched sled calls. patcher/aarch64/sled.c has the sleds' forms.
 *
 * A record is written inside a restartable sequence, whose one commit is the store of the cursor.
 * If a signal or a preemption comes first, the kernel sends the thread to the abort label, and the
 * event is written afresh in C. So a handler's calls nest properly, and a debugger that steps
 * through here does not loop. */
#include "common/ring.h"
#include "patcher/aarch64/forms.h"
#include "preload/event/aarch64/cpu.h"
#include "preload/event/aarch64/event_frame.h"
#include "preload/event/aarch64/function.inc"
#include "preload/event/state.h"

#define RSEQ_CS 8		  /* the offset of rseq_cs in struct rseq */
#define RSEQ_SIGNATURE 0xd428bc00 /* glibc's, which is a brk instruction */

/* A call trampoline's frame: the traced function's x30, the address to return to, x0 and x1. */
#define FRAME 32

	.hidden xr_config, xr_process, xr_thread, xr_on_call, xr_call_preserving, xr_capture
	.hidden xr_event_sled_append, xr_event_sled_dispatch

/* The struct rseq_cs of the sequence from .L\name\()_start to .L\name\()_end. */
.macro RSEQ_DESCRIPTOR name
	.balign 32
.L\name\()_descriptor:
	.long 0, 0
	.quad .L\name\()_start, .L\name\()_end - .L\name\()_start, .L\name\()_abort
.endm

/* The kernel wants the signature just before the label. */
.macro RSEQ_ABORT name
	.inst RSEQ_SIGNATURE
.L\name\()_abort:
.endm

/* The sled has moved the traced function's x30 to x17, and has pushed \pushed bytes. The trampoline
 * puts x30 back and returns through x16. It changes no other register but x17, and no flag.
 *
 * With \shows_function, an unwinder finds the traced function as the trampoline's caller. Otherwise it
 * finds that function's caller. That is right at an exit, where the function has dropped its frame,
 * and where clang 14's unwind tables still say that it has one. */
.macro ENTER pushed, shows_function
	.cfi_def_cfa_offset \pushed
	.if \shows_function
	.cfi_return_column x16
	.cfi_register x16, x30
	.endif
	.cfi_register x30, x17
	stp x17, x30, [sp, -FRAME]!
	.cfi_adjust_cfa_offset FRAME
	.cfi_rel_offset x30, 0
	.if \shows_function
	.cfi_rel_offset x16, 8
	.endif
	stp x0, x1, [sp, 16]
.endm

.macro RETURN
	ldp x0, x1, [sp, 16]
	ldp x30, x16, [sp], FRAME
	.cfi_adjust_cfa_offset -FRAME
	.cfi_same_value x16
	.cfi_same_value x30
	ret x16
.endm

/* Loads the xr_sp() that common/ring.h asks for. */
.macro LOAD_SP register, pushed
	add \register, sp, FRAME + \pushed - 8
	lsr \register, \register, XR_SP_SHIFT
.endm

/* Calls xr_on_call(word, first argument, sp) or xr_capture, and returns. */
.macro SLOW_PATH word_at, pushed
	ldp x0, x1, [sp, 8]
	ldur w0, [x0, \word_at]
	tbnz w0, XR_CAPTURE_BIT, 1f
	LOAD_SP x17, \pushed
	adr x16, xr_on_call
	bl xr_call_preserving
	b 2f
1:	add x1, sp, 16
	add x17, sp, FRAME + \pushed
	bl xr_capture
2:	RETURN
.endm

.macro CALL_TRAMPOLINE kind, word_at, pushed, shows_function
	.pushsection .data
	RSEQ_DESCRIPTOR \kind
	.skip XR_SEQUENCE_BYTES - XR_SEQUENCE_OFFSETS
	.popsection
BEGIN xr_trampoline_\kind
	ENTER \pushed, \shows_function
	mrs x0, tpidr_el0
	adr x1, .L\kind\()_descriptor
	ldp x16, x17, [x1, XR_SEQUENCE_OFFSETS]
	str x1, [x0, x16]
.L\kind\()_start:
	add x0, x0, x17
	adrp x1, xr_process
	ldr x1, [x1, :lo12:xr_process + XR_PROCESS_GENERATION]
	ldr x16, [x0, XR_THREAD_FAST_GENERATION]
	eor x1, x1, x16
	cbnz x1, .L\kind\()_abort
	ldr w17, [x0, XR_THREAD_LIMIT]
	ldp x0, x1, [x0, XR_THREAD_BLOCK] /* and XR_THREAD_DATA */
	ldrh w16, [x0]
	sub w17, w16, w17
	tbz w17, 31, .L\kind\()_abort /* so even a damaged cursor stays in the block */
	add x1, x1, x16
	ldur w30, [x30, \word_at]
	tbnz w30, XR_CAPTURE_BIT, .L\kind\()_abort
	mrs x16, cntvct_el0
	ldur x17, [x1, XR_LAST_TIME]
	stur x16, [x1, XR_RECORD_BYTES + XR_LAST_TIME]
	sub x16, x16, x17
	lsr x17, x16, 31
	cbnz x17, .L\kind\()_abort
	stp w30, w16, [x1]
	LOAD_SP x16, \pushed
	str w16, [x1, XR_RECORD_SP]
	ldr x16, [x0]
	add x16, x16, XR_CURSOR_EVENT
	add x16, x16, XR_RECORD_BYTES
	/* Release: whoever sees this cursor sees the record. Pairs with xr_blocks_read(). */
	stlr x16, [x0]
.L\kind\()_end:
	.cfi_remember_state
	RETURN
	.cfi_restore_state
	RSEQ_ABORT \kind
	SLOW_PATH \word_at, \pushed
FINISH xr_trampoline_\kind
.endm

	.if XR_THREAD_DATA != XR_THREAD_BLOCK + 8
	.error "one instruction loads the block and its data"
	.endif

	.data
	.balign XR_SEQUENCE_BYTES
	.globl xr_sequences
	.hidden xr_sequences
xr_sequences:
CALL_TRAMPOLINE entry, XR_PLAIN_WORD_AT, 0, 1
CALL_TRAMPOLINE exit, XR_PLAIN_WORD_AT, 0, 0
CALL_TRAMPOLINE tail, XR_PUSHING_WORD_AT, 16, 0

/* The island has slots for these, but no sled calls them here. */
	.irp name, conditional_tail, capture_entry, capture_exit, capture_tail, capture_entry_arg
BEGIN xr_trampoline_\name, align=2
	udf 0
FINISH xr_trampoline_\name
	.endr

BEGIN xr_trampoline_entry_arg
	ENTER 0, 1
	SLOW_PATH XR_PLAIN_WORD_AT, 0
FINISH xr_trampoline_entry_arg

#define CALLER_SAVED x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19

/* Builds a struct xr_event_sled on the stack. Every register can be live here. */
.macro EVENT_TRAMPOLINE kind, typed
BEGIN xr_trampoline_\kind
	.cfi_def_cfa_offset 16
	OPEN_FRAME XR_EVENT_SLED_FRAME
	PAIRS stp, XR_EVENT_SLED_REGISTERS, CALLER_SAVED, x20, x21, x22, x23, x24, x25, x26, x27
	mrs x0, nzcv
	stp x28, x0, [sp, XR_EVENT_SLED_FLAGS - 8]
	mov x0, sp
	mov w1, \typed
	bl xr_event_sled_append
	tbnz w0, 0, 1f
	mov x0, sp
	mov w1, \typed
	adr x16, xr_event_sled_dispatch
	bl xr_call_preserving
1:	ldr x0, [sp, XR_EVENT_SLED_FLAGS]
	msr nzcv, x0
	PAIRS ldp, XR_EVENT_SLED_REGISTERS, CALLER_SAVED
	CLOSE_FRAME XR_EVENT_SLED_FRAME
	ret
FINISH xr_trampoline_\kind
.endm

EVENT_TRAMPOLINE custom_event, 0
EVENT_TRAMPOLINE typed_event, 1

/* bool xr_append(now, word, value, payload, sp): see trampolines.h. */
.macro APPEND name, restartable
BEGIN \name
	mrs x5, tpidr_el0
	.if \restartable
	.pushsection .data.rel.ro, "aw"
	RSEQ_DESCRIPTOR \name
	.popsection
	adrp x6, xr_config + XR_CONFIG_RSEQ_OFFSET
	ldr x6, [x6, :lo12:xr_config + XR_CONFIG_RSEQ_OFFSET]
	add x6, x6, x5
	adr x7, .L\name\()_descriptor
	str x7, [x6, RSEQ_CS]
	.endif
.L\name\()_start:
	adrp x6, :gottprel:xr_thread
	ldr x6, [x6, :gottprel_lo12:xr_thread]
	add x5, x5, x6
	.if \restartable
	adrp x6, xr_process
	ldr x6, [x6, :lo12:xr_process + XR_PROCESS_GENERATION]
	ldr x7, [x5, XR_THREAD_GENERATION]
	cmp x6, x7
	b.ne .L\name\()_abort
	.endif
	mov w9, XR_RECORD_BYTES /* the record's size */
	lsr w10, w1, 8		/* its payload's, if it is long */
	tbz w1, 0, 1f
	add w9, w10, XR_LONG_HEAD_BYTES + 3
	and w9, w9, -4
1:	ldp x11, x12, [x5, XR_THREAD_BLOCK]
	ldr x13, [x11]
	add w6, w9, w13, uxth
	sub w6, w6, XR_RECORD_BYTES
	ldr w7, [x5, XR_THREAD_LIMIT]
	cmp w6, w7
	b.hs .L\name\()_abort
	add x12, x12, w13, uxth
	ldur x6, [x12, XR_LAST_TIME]
	add x7, x12, x9
	stur x0, [x7, XR_LAST_TIME]
	sub x0, x0, x6
	lsr x6, x0, 31
	cbnz x6, .L\name\()_abort
	stp w1, w0, [x12]
	str w4, [x12, XR_RECORD_SP]
	tbz w1, 0, 6f
	stur x2, [x12, XR_LONG_VALUE]
	add x12, x12, XR_LONG_HEAD_BYTES
	b 3f
2:	sub x10, x10, 8
	ldr x6, [x3, x10]
	str x6, [x12, x10]
3:	cmp x10, 8
	b.hs 2b
	cbz x10, 5f
4:	sub x10, x10, 1
	ldrb w6, [x3, x10]
	strb w6, [x12, x10]
	cbnz x10, 4b
5:	and w6, w1, 0xff
	cmp w6, XR_LONG_FIRST_EVENT << 1
	b.lo 7f
6:	add x13, x13, XR_CURSOR_EVENT
7:	add x13, x13, x9
	mov w0, 1
	stlr x13, [x11] /* release, as above */
.L\name\()_end:
	ret
	RSEQ_ABORT \name
	mov w0, 0
	ret
FINISH \name
.endm

APPEND xr_append, 1
APPEND xr_append_masked, 0

	.section .rodata
	.balign 4
	.globl xr_rseq_signature
	.hidden xr_rseq_signature
xr_rseq_signature:
	.long RSEQ_SIGNATURE
