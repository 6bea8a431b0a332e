/* redirect.inc: for the thunks and stubs of imports.h. The struct xr_redirect is in x9, in which no
 * imported function takes an argument. They must keep x16, in which the PLT tells the dynamic linker
 * which slot to bind. */
#include "preload/event/aarch64/function.inc"
#include "preload/loader/imports.h"

/* The argument registers and those two, in the order that a stub saves them. */
#define ARGUMENTS x0, x1, x2, x3, x4, x5, x6, x7, x9, x16
#define ARGUMENTS_AT 16
#define REDIRECT_AT 80
#define FRAME 96

/* Jumps to the address in a field of the struct. A function's landing pad admits a jump only through
 * x16 or x17. */
.macro JUMP field
	ldr x17, [x9, \field]
	br x17
.endm

.macro SAVE_ARGUMENTS
	OPEN_FRAME FRAME
	PAIRS stp, ARGUMENTS_AT, ARGUMENTS
.endm

/* Goes on to the import, and leaves no frame behind, so that it sees its real caller. */
.macro RESTORE_AND_JUMP
	PAIRS ldp, ARGUMENTS_AT, ARGUMENTS
	CLOSE_FRAME FRAME
	JUMP XR_REDIRECT_TARGET
.endm
