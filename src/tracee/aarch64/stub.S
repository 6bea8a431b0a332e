/* The stub: see tracee/attach/cpu.h. xrayctl never runs it, but copies it into the process, so it
 * is data here and refers to nothing outside itself. No indirect branch leads into it, so it needs
 * no landing pads. The tracer has saved all registers, the vectors too, in the frame.
 *
 * It starts with sp at its frame (struct frame in cpu.c), and keeps:
 *	x19  the frame		x20  its own stack	x21  the address of errno
 *	w22  the old errno	x23  the old dlerror() state, and x24 its address */
#include "tracee/aarch64/frame.h"
#include "tracee/attach/cpu.h"

#include <asm/unistd.h>

#define STACK_BYTES (512 << 10)
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2
#define SIGNALS 64
#define SA_RESTART_BIT 28
#define PROT_READ_WRITE 3
#define MAP_PRIVATE_ANONYMOUS 0x22
#define MAP_STACK 0x20000
#define RTLD_NOW_GLOBAL 0x102
#define SAVED(n) (XR_FRAME_REGISTERS + 8 * (n))

.macro system_call number
	mov	x8, \number
	svc	0
.endm

.macro change_mask how, field
	mov	x0, \how
	add	x1, x19, \field
	mov	x2, 0
	mov	x3, 8
	system_call __NR_rt_sigprocmask
.endm

.macro call field
	ldr	x16, [x19, \field]
	blr	x16
.endm

	.section .rodata
	.balign	8
	.globl	xr_stub_code, xr_stub_bytes
	.hidden	xr_stub_code, xr_stub_bytes
xr_stub_code:
	mov	x19, sp
	mov	x29, 0
	change_mask SIG_SETMASK, XR_CALL_ALL_SIGNALS

	mov	x0, 0
	mov	x1, STACK_BYTES
	mov	x2, PROT_READ_WRITE
	mov	x3, MAP_PRIVATE_ANONYMOUS
	orr	x3, x3, MAP_STACK
	mov	x4, -1
	mov	x5, 0
	system_call __NR_mmap
	mov	x20, x0
	neg	x0, x0
	str	x0, [x19, XR_CALL_ERROR]
	tbnz	x20, 63, .Ldone
	add	sp, x20, STACK_BYTES

	call	XR_CALL_ERRNO_LOCATION
	mov	x21, x0
	ldr	w22, [x21]
	ldr	x24, [x19, XR_CALL_DLERROR_OFFSET]
	add	x24, x21, x24
	ldr	x23, [x24]
	str	xzr, [x24]

	ldr	x0, [x19, XR_CALL_LOADER_LOCK]
	add	x1, x19, XR_CALL_DEADLINE
	call	XR_CALL_TIMEDLOCK
	sxtw	x0, w0
	str	x0, [x19, XR_CALL_ERROR]
	cbnz	x0, .Lrestore

	ldr	x0, [x19, XR_CALL_LIBRARY]
	mov	w1, RTLD_NOW_GLOBAL
	call	XR_CALL_DLOPEN
	cbz	x0, .Lexplain
	ldr	x1, [x19, XR_CALL_FUNCTION]
	call	XR_CALL_DLSYM
	mov	x16, x0
	cbnz	x0, .Lcall
.Lexplain:
	ldr	x16, [x19, XR_CALL_DLERROR]
.Lcall:
	ldp	x0, x1, [x19, XR_CALL_ARGUMENTS]
	ldp	x2, x3, [x19, XR_CALL_ARGUMENTS + 16]
	ldr	x4, [x19, XR_CALL_ARGUMENTS + 32]
	blr	x16
	str	x0, [x19, XR_CALL_MESSAGE]
	ldr	x0, [x19, XR_CALL_LOADER_LOCK]
	call	XR_CALL_UNLOCK

.Lrestore:
	str	w22, [x21]
	str	x23, [x24]
	mov	sp, x19
	mov	x0, x20
	mov	x1, STACK_BYTES
	system_call __NR_munmap

	/* Tells the tracer which signals have SA_RESTART. Each action is read into the part of the
	 * signal frame that rt_sigreturn ignores. */
.Ldone:
	mov	x20, SIGNALS
	mov	x21, 0
1:	mov	x0, x20
	mov	x1, 0
	add	x2, x19, XR_FRAME_SIGNAL_FRAME
	mov	x3, 8
	system_call __NR_rt_sigaction
	ldr	x0, [x2, 8]
	ubfx	x0, x0, SA_RESTART_BIT, 1
	orr	x21, x0, x21, lsl 1
	subs	x20, x20, 1
	b.ne	1b
	str	x21, [x19, XR_FRAME_RESTARTING_SIGNALS]

	system_call __NR_getpid
	mov	x20, x0
	system_call __NR_gettid
	mov	x1, x0
	mov	x0, x20
	ldr	x2, [x19, XR_CALL_DONE_SIGNAL]
	system_call __NR_tgkill
	change_mask SIG_UNBLOCK, XR_CALL_DONE_MASK

	/* The thread gets here only if the tracer has gone. */
	ldr	x0, [x19, XR_FRAME_RESUMES_TIMED_WAIT]
	cbnz	x0, .Lresume_timed_wait
	add	sp, x19, XR_FRAME_SIGNAL_FRAME
	system_call __NR_rt_sigreturn

	/* rt_sigreturn would make the kernel forget the wait's deadline. But restart_syscall takes no
	 * argument, which leaves x0 free for the jump. A `ret` needs no landing pad. */
.Lresume_timed_wait:
	change_mask SIG_SETMASK, XR_CALL_OLD_MASK
	add	x0, x19, XR_FRAME_FP_STATUS
	ldp	w1, w2, [x0], 8
	msr	fpsr, x1
	msr	fpcr, x2
	ld1	{v0.16b - v3.16b}, [x0], 64
	ld1	{v4.16b - v7.16b}, [x0], 64
	ld1	{v8.16b - v11.16b}, [x0], 64
	ld1	{v12.16b - v15.16b}, [x0], 64
	ld1	{v16.16b - v19.16b}, [x0], 64
	ld1	{v20.16b - v23.16b}, [x0], 64
	ld1	{v24.16b - v27.16b}, [x0], 64
	ld1	{v28.16b - v31.16b}, [x0]
	ldr	x0, [x19, SAVED(33)]
	msr	nzcv, x0
	add	x0, x19, SAVED(1)
	ldp	x1, x2, [x0], 16
	ldp	x3, x4, [x0], 16
	ldp	x5, x6, [x0], 16
	ldp	x7, x8, [x0], 16
	ldp	x9, x10, [x0], 16
	ldp	x11, x12, [x0], 16
	ldp	x13, x14, [x0], 16
	ldp	x15, x16, [x0], 16
	ldp	x17, x18, [x0], 16
	ldp	x19, x20, [x0], 16
	ldp	x21, x22, [x0], 16
	ldp	x23, x24, [x0], 16
	ldp	x25, x26, [x0], 16
	ldp	x27, x28, [x0], 16
	ldp	x29, x30, [x0], 16
	ldp	x8, x0, [x0] /* sp and pc */
	mov	sp, x8
	mov	x8, __NR_restart_syscall
	ret	x0

	.balign	8
xr_stub_bytes:
	.long	xr_stub_bytes - xr_stub_code

	.section .note.GNU-stack, "", %progbits
