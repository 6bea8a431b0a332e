/* The stub: see tracee/attach/cpu.h. xrayctl never runs it, but copies it into the process, so it
 * is data here and refers to nothing outside itself.
 *
 * It starts with %rsp at its frame (struct frame in cpu.c), and keeps:
 *	%rbx  the frame		%r12  its own stack	%r13  the address of errno
 *	%r14  the old errno	%r15  the old dlerror() state */
#include "tracee/attach/cpu.h"

#include <asm/unistd.h>

#define XSAVE_MASK XR_CALL_BYTES
#define REGISTERS (XR_CALL_BYTES + 8)

#define STACK_BYTES (512 << 10)
#define XSAVE_BYTES (16 << 10)
#define SIG_UNBLOCK 1
#define SIG_SETMASK 2
#define PROT_READ_WRITE 3
#define MAP_PRIVATE_ANONYMOUS_STACK 0x20022
#define RTLD_NOW_GLOBAL 0x102

.macro system_call number
	mov	$\number, %eax
	syscall
.endm

.macro change_mask how, field
	mov	$\how, %edi
	lea	\field(%rbx), %rsi
	xor	%edx, %edx
	mov	$8, %r10d
	system_call __NR_rt_sigprocmask
.endm

/* Saves or restores the vector registers at %rsp. */
.macro vectors with_xsave, without
	mov	XSAVE_MASK(%rbx), %eax
	xor	%edx, %edx
	test	%eax, %eax
	jz	1f
	\with_xsave (%rsp)
	jmp	2f
1:	\without (%rsp)
2:
.endm

	.section .rodata
	.balign	8
	.globl	xr_stub_code, xr_stub_bytes
	.hidden	xr_stub_code, xr_stub_bytes
xr_stub_code:
	mov	%rsp, %rbx
	cld
	change_mask SIG_SETMASK, XR_CALL_ALL_SIGNALS

	xor	%edi, %edi
	mov	$STACK_BYTES, %esi
	mov	$PROT_READ_WRITE, %edx
	mov	$MAP_PRIVATE_ANONYMOUS_STACK, %r10d
	or	$-1, %r8
	xor	%r9d, %r9d
	system_call __NR_mmap
	mov	%rax, %r12
	neg	%rax
	mov	%rax, XR_CALL_ERROR(%rbx)
	jns	.Ldone
	lea	STACK_BYTES - XSAVE_BYTES(%r12), %rsp
	vectors	xsave64, fxsave64

	call	*XR_CALL_ERRNO_LOCATION(%rbx)
	mov	%rax, %r13
	mov	(%rax), %r14d
	add	XR_CALL_DLERROR_OFFSET(%rbx), %rax
	mov	(%rax), %r15
	andq	$0, (%rax)

	mov	XR_CALL_LOADER_LOCK(%rbx), %rdi
	lea	XR_CALL_DEADLINE(%rbx), %rsi
	call	*XR_CALL_TIMEDLOCK(%rbx)
	cltq
	mov	%rax, XR_CALL_ERROR(%rbx)
	test	%eax, %eax
	jnz	.Lrestore

	mov	XR_CALL_LIBRARY(%rbx), %rdi
	mov	$RTLD_NOW_GLOBAL, %esi
	call	*XR_CALL_DLOPEN(%rbx)
	test	%rax, %rax
	jz	.Lexplain
	mov	%rax, %rdi
	mov	XR_CALL_FUNCTION(%rbx), %rsi
	call	*XR_CALL_DLSYM(%rbx)
	test	%rax, %rax
	jnz	.Lcall
.Lexplain:
	mov	XR_CALL_DLERROR(%rbx), %rax
.Lcall:
	mov	XR_CALL_ARGUMENTS(%rbx), %rdi
	mov	XR_CALL_ARGUMENTS + 8(%rbx), %rsi
	mov	XR_CALL_ARGUMENTS + 16(%rbx), %rdx
	mov	XR_CALL_ARGUMENTS + 24(%rbx), %rcx
	mov	XR_CALL_ARGUMENTS + 32(%rbx), %r8
	call	*%rax
	mov	%rax, XR_CALL_MESSAGE(%rbx)
	mov	XR_CALL_LOADER_LOCK(%rbx), %rdi
	call	*XR_CALL_UNLOCK(%rbx)

.Lrestore:
	mov	%r14d, (%r13)
	add	XR_CALL_DLERROR_OFFSET(%rbx), %r13
	mov	%r15, (%r13)
	vectors	xrstor64, fxrstor64
	mov	%rbx, %rsp
	mov	%r12, %rdi
	mov	$STACK_BYTES, %esi
	system_call __NR_munmap

.Ldone:
	system_call __NR_getpid
	mov	%eax, %edi
	system_call __NR_gettid
	mov	%eax, %esi
	mov	XR_CALL_DONE_SIGNAL(%rbx), %edx
	system_call __NR_tgkill
	change_mask SIG_UNBLOCK, XR_CALL_DONE_MASK

	/* The thread gets here only if the tracer has gone. */
	change_mask SIG_SETMASK, XR_CALL_OLD_MASK
	lea	REGISTERS(%rbx), %rsp
	.irp	register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.endr
	/* This sets %rip, the flags and %rsp at once, and uses nothing in the red zone. */
	iretq

	.balign	8
xr_stub_bytes:
	.long	xr_stub_bytes - xr_stub_code

	.section .note.GNU-stack, "", @progbits
