/* xr_capture: the part of a call trampoline for a function whose values are captured (values.h). It
 * gets the record's word in w0, the address of the saved x0 and x1 in x1, and the function's stack
 * pointer in x17. It keeps what xr_call_preserving keeps, and passes these registers to C:
 *
 *	x0 to x8, the low 64 bits of v0 to v7, and a zero */
#include "common/ring.h"
#include "patcher/aarch64/forms.h"
#include "preload/event/aarch64/function.inc"

#define REGISTERS 16
#define FRAME (REGISTERS + 18 * 8)

	.hidden xr_call_preserving, xr_on_values

BEGIN xr_capture, align=4
	OPEN_FRAME FRAME
	ldp x16, x1, [x1]
	PAIRS stp, REGISTERS, x16, x1, x2, x3, x4, x5, x6, x7, x8, xzr
	PAIRS stp, (REGISTERS+9*8), d0, d1, d2, d3, d4, d5, d6, d7
	str xzr, [sp, FRAME - 8]
	and w0, w0, ~(1 << XR_CAPTURE_BIT)
	add x1, sp, REGISTERS
	adr x16, xr_capture_in_c
	bl xr_call_preserving
	CLOSE_FRAME FRAME
	ret
FINISH xr_capture

/* Makes the last two arguments of xr_on_values() of the stack pointer. */
BEGIN xr_capture_in_c, align=2
	mov x3, x2
	sub x2, x2, 8
	lsr x2, x2, XR_SP_SHIFT
	b xr_on_values
FINISH xr_capture_in_c
