/* The stub of the imports in jump_imports.c. */
#include "preload/loader/aarch64/redirect.inc"

	.hidden xr_on_jump

BEGIN xr_jump_stub, align=4
	SAVE_ARGUMENTS
	ldr x2, [x9, XR_REDIRECT_DATA]
	add x3, sp, FRAME - 8
	bl xr_on_jump
	RESTORE_AND_JUMP
FINISH xr_jump_stub
