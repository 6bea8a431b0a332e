/* xr_call_preserving: how a trampoline calls C. It calls the function in x16 with the arguments in
 * x0, x1 and x17, and keeps every other register but x30. That includes the flags, the floating-point
 * status and the vector registers at their full width.
 *
 * Our C code uses no vector register, but it makes system calls. At each one the kernel clears the
 * SVE predicates and all but 128 bits of each vector, and leaves SME's streaming mode. SVE's
 * first-fault register is not kept: no calling convention has it live across a call. */
#include "preload/event/aarch64/cpu.h"
#include "preload/event/aarch64/function.inc"

#define SVCR S3_3_C4_C2_2 /* its bit 0 is set in streaming mode */
#define LEAVE_STREAMING_MODE .inst 0xd503427f /* smstop sm */
#define ENTER_STREAMING_MODE .inst 0xd503437f /* smstart sm */

#define GENERAL x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15
#define FRAME 160
#define STATUS 128 /* the flags, and the floating-point status */
#define MODE 144   /* x18, and the bits below */
#define IS_STREAMING 0
#define HAS_SVE 1

	.arch armv8-a+sve
	.hidden xr_cpu

/* Stores or loads the predicates, which take the room of two vectors. */
.macro PREDICATES instruction
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\instruction p\n, [sp, \n, mul vl]
	.endr
.endm

/* Stores or loads eight vectors. That is at most 2K, so the stack's guard page is never skipped. */
.macro VECTORS instruction, numbers:vararg
	.irp n, \numbers
	\instruction z\n, [sp, \n % 8, mul vl]
	.endr
.endm

.macro PUSH_VECTORS numbers:vararg
	addvl sp, sp, -8
	VECTORS str, \numbers
.endm

.macro POP_VECTORS numbers:vararg
	VECTORS ldr, \numbers
	addvl sp, sp, 8
.endm

.macro SHORT_VECTORS instruction
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	\instruction q\n, [sp, 16 * \n]
	.endr
.endm

BEGIN xr_call_preserving, align=4
	OPEN_FRAME FRAME
	.cfi_def_cfa_register x29
	PAIRS stp, 16, GENERAL
	mrs x2, nzcv
	mrs x3, fpsr
	stp x2, x3, [sp, STATUS]
	adrp x2, xr_cpu
	add x2, x2, :lo12:xr_cpu
	ldrb w3, [x2, XR_CPU_HAS_SME]
	cbz w3, 1f
	mrs x3, SVCR
	and x3, x3, 1 << IS_STREAMING
1:	ldrb w2, [x2, XR_CPU_HAS_SVE]
	orr x3, x3, x2, lsl HAS_SVE
	stp x18, x3, [sp, MODE]
	mov x2, x17
	cbnz x3, .Lscalable

	sub sp, sp, 32 * 16
	SHORT_VECTORS str
	blr x16
	SHORT_VECTORS ldr
	add sp, sp, 32 * 16
	b .Lreturn

.Lscalable:
	addvl sp, sp, -2
	PREDICATES str
	PUSH_VECTORS 0, 1, 2, 3, 4, 5, 6, 7
	PUSH_VECTORS 8, 9, 10, 11, 12, 13, 14, 15
	PUSH_VECTORS 16, 17, 18, 19, 20, 21, 22, 23
	PUSH_VECTORS 24, 25, 26, 27, 28, 29, 30, 31
	tbz x3, IS_STREAMING, 2f
	LEAVE_STREAMING_MODE
2:	blr x16
	ldr x3, [x29, MODE + 8]
	tbz x3, IS_STREAMING, 3f
	ENTER_STREAMING_MODE
3:	POP_VECTORS 24, 25, 26, 27, 28, 29, 30, 31
	POP_VECTORS 16, 17, 18, 19, 20, 21, 22, 23
	POP_VECTORS 8, 9, 10, 11, 12, 13, 14, 15
	POP_VECTORS 0, 1, 2, 3, 4, 5, 6, 7
	PREDICATES ldr
	addvl sp, sp, 2

.Lreturn:
	.cfi_def_cfa_register sp
	ldr x18, [sp, MODE]
	ldp x2, x3, [sp, STATUS]
	msr nzcv, x2
	msr fpsr, x3
	PAIRS ldp, 16, GENERAL
	CLOSE_FRAME FRAME
	ret
FINISH xr_call_preserving
