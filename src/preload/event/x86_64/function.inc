/* function.inc: assembler macros that begin and end a hidden function with unwind information.
 * The function is aligned to 2 to the power of `align` bytes. */
#include <cet.h>

.macro BEGIN name, align=6
	.text
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align \align
\name:
	.cfi_startproc
	_CET_ENDBR
.endm

.macro FINISH name
	.cfi_endproc
	.size \name, . - \name
.endm
