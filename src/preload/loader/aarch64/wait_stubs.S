/* The stubs of the blocking library calls: see event/waits.h. Each gets a struct xr_redirect with the
 * call's index in the low 16 bits of its data. No such call has more than eight arguments, so all are
 * in registers. The unwind information lets a cancelled thread leave through the stubs. */
#include "preload/event/waits.h"
#include "preload/loader/aarch64/redirect.inc"

	.hidden xr_on_wait, xr_on_wait_return

BEGIN xr_rwlock_unlock_stub, align=5
	ldr w10, [x0]
	cmp w10, XR_RWLOCK_WRITE_PHASE | XR_RWLOCK_WRITE_LOCKED
	b.ne xr_wait_stub
	ldr w10, [x0, XR_RWLOCK_WRITERS_FUTEX]
	tst w10, XR_RWLOCK_FUTEX_USED
	b.ne xr_wait_stub
	JUMP XR_REDIRECT_TARGET
FINISH xr_rwlock_unlock_stub

BEGIN xr_wait_stub, align=5
	SAVE_ARGUMENTS
	ldrh w0, [x9, XR_REDIRECT_DATA]
	add x1, sp, ARGUMENTS_AT
	add x2, sp, FRAME - 8
	bl xr_on_wait
	tbnz w0, 0, 1f
	/* With no frame of ours: syscall() may be about to clone the thread. */
	.cfi_remember_state
	RESTORE_AND_JUMP
	.cfi_restore_state
1:	PAIRS ldp, ARGUMENTS_AT, ARGUMENTS
	ldr x17, [x9, XR_REDIRECT_TARGET]
	blr x17
	str x0, [sp, ARGUMENTS_AT]
	ldr x9, [sp, REDIRECT_AT]
	ldrh w0, [x9, XR_REDIRECT_DATA]
	add x1, sp, FRAME - 8
	bl xr_on_wait_return
	ldr x0, [sp, ARGUMENTS_AT]
	CLOSE_FRAME FRAME
	ret
FINISH xr_wait_stub
