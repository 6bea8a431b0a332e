/* function.inc: assembler macros that begin and end a hidden function with unwind information.
 * The function is aligned to 2 to the power of `align` bytes. Including this file also declares that
 * the code has landing pads for branch target identification, and needs no executable stack. */

#define LANDING_PAD hint 34 /* bti c */

.macro BEGIN name, align=6
	.text
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align \align
\name:
	.cfi_startproc
	LANDING_PAD
.endm

.macro FINISH name
	.cfi_endproc
	.size \name, . - \name
.endm

/* Pushes the frame record at the bottom of a frame of \bytes, and points x29 to it. */
.macro OPEN_FRAME bytes
	stp x29, x30, [sp, -(\bytes)]!
	.cfi_adjust_cfa_offset \bytes
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	mov x29, sp
.endm

.macro CLOSE_FRAME bytes
	ldp x29, x30, [sp], \bytes
	.cfi_adjust_cfa_offset -(\bytes)
	.cfi_restore x29
	.cfi_restore x30
.endm

/* With stp or ldp, stores or loads the registers in order from \offset in the frame. */
.macro PAIRS instruction, offset, first, second, others:vararg
	\instruction \first, \second, [sp, \offset]
	.ifnb \others
	PAIRS \instruction, (\offset+16), \others
	.endif
.endm

	.pushsection .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5 /* the sizes of the name and the data, and NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, with the bit for BTI */
	.popsection

	.pushsection .note.GNU-stack, "", %progbits
	.popsection
