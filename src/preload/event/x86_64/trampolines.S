/* The routines that a patched sled calls. Every register is live here, and so are the flags at a conditional tail
 * call and at an event.
 *
 * A record is written inside a restartable sequence, whose one commit is the add to the cursor.
 * If a signal or a preemption comes first, the kernel sends the thread to the abort label, and the
 * event is written afresh in C. So a handler's calls nest properly, and a debugger that steps
 * through here does not loop. */
#include "preload/event/x86_64/trampoline.inc"

#define RED_ZONE 128

	.hidden xr_config, xr_process, xr_thread, xr_on_call, xr_on_event

/* Calls xr_on_call(word, first argument, sp). %rax, %rdx and %rcx are saved, \above bytes below the
 * return address. */
.macro SLOW_PATH kind, above
	mov \above(%rsp), %rax
	WORD_\kind
	LOAD_SP \above, %rdx
	SAVE rsi, rdi, r8, r9, r10, r11
	mov %rdi, %rsi
	mov %eax, %edi
	CALL_ALIGNED xr_on_call
	RESTORE r11, r10, r9, r8, rdi, rsi
.endm

.macro RETURN keeps_flags
	RESTORE rcx, rdx, rax
	.if \keeps_flags
	popfq
	.cfi_adjust_cfa_offset -8
	.endif
	KEEP_TOGETHER 1
	ret
.endm

.macro CALL_TRAMPOLINE kind, keeps_flags=0
BEGIN xr_trampoline_\kind
	.if \keeps_flags
	pushfq
	.cfi_adjust_cfa_offset 8
	.endif
	SAVE rax, rdx, rcx
	RSEQ_BEGIN \kind, %rcx
	/* First, because AMD's processors run the instructions after it while they read the counter. */
	rdtsc
	shl $32, %rdx
	or %rdx, %rax
	mov xr_thread@gottpoff(%rip), %rcx
	mov xr_process + XR_PROCESS_GENERATION(%rip), %rdx
	KEEP_TOGETHER 6
	cmp %rdx, %fs:XR_THREAD_FAST_GENERATION(%rcx)
	jne .L\kind\()_abort
	mov %fs:XR_THREAD_BLOCK(%rcx), %rdx
	movzwl (%rdx), %edx
	KEEP_TOGETHER 6
	cmp %fs:XR_THREAD_LIMIT(%rcx), %edx /* so even a damaged cursor stays in the block */
	jae .L\kind\()_abort
	add %fs:XR_THREAD_DATA(%rcx), %rdx
	mov %rax, XR_RECORD_BYTES + XR_LAST_TIME(%rdx)
	sub XR_LAST_TIME(%rdx), %rax
	KEEP_TOGETHER 8
	cmp $0x7fffffff, %rax
	ja .L\kind\()_abort
	mov %eax, 4(%rdx)
	mov 24 + 8 * \keeps_flags(%rsp), %rax
	WORD_\kind
	mov %eax, (%rdx)
	LOAD_SP (24+8*\keeps_flags), %rax
	mov %eax, XR_RECORD_SP(%rdx)
	mov %fs:XR_THREAD_BLOCK(%rcx), %rdx
	/* x86 keeps stores in order, so this is a release. Pairs with xr_blocks_read(). */
	addq $XR_CURSOR_EVENT + XR_RECORD_BYTES, (%rdx)
.L\kind\()_end:
	.cfi_remember_state
	RETURN \keeps_flags
	.cfi_restore_state
	RSEQ_ABORT \kind
	SLOW_PATH \kind, (24+8*\keeps_flags)
	RETURN \keeps_flags
FINISH xr_trampoline_\kind
.endm

CALL_TRAMPOLINE entry
CALL_TRAMPOLINE exit
CALL_TRAMPOLINE tail
CALL_TRAMPOLINE conditional_tail, 1

BEGIN xr_trampoline_entry_arg
	SAVE rax, rdx, rcx
	SLOW_PATH entry_arg, 24
	RETURN 0
FINISH xr_trampoline_entry_arg

/* Loads an event's data into %rcx, its size into %esi and its type into %r8. The registers are on
 * the stack by number, and the sled's nop holds the arguments' numbers, 4 bits each. Clang 14 and
 * 16 leave the upper half of the size undefined. */
.macro EVENT_ARGUMENTS typed
	mov 17 * 8(%rsp), %rax
	.if \typed
	mov -15(%rax), %esi
	mov %esi, %eax
	and $15, %eax
	mov (%rsp, %rax, 8), %r8
	shr $4, %esi
	.else
	movzbl -12(%rax), %esi
	.endif
	mov %esi, %eax
	and $15, %eax
	mov (%rsp, %rax, 8), %rcx
	shr $4, %esi
	mov (%rsp, %rsi, 8), %esi
.endm

.macro EVENT_RETURN
	mov 16 * 8(%rsp), %rax
	add $127, %al
	sahf
	RESTORE rax, rcx, rdx
	mov 3 * 8(%rsp), %rsi
	lea 4 * 8(%rsp), %rsp
	.cfi_adjust_cfa_offset -4 * 8
	RESTORE rdi, r8, r9, r10, r11
	lea 5 * 8(%rsp), %rsp
	.cfi_adjust_cfa_offset -5 * 8
	ret $RED_ZONE
.endm

.macro EVENT_TRAMPOLINE kind, typed
BEGIN xr_trampoline_\kind
	.cfi_def_cfa_offset 8 + RED_ZONE
	.cfi_offset %rip, -8 - RED_ZONE
	lea -8(%rsp), %rsp	/* for the flags */
	.cfi_adjust_cfa_offset 8
	SAVE r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
	lea 13 * 8 + RED_ZONE(%rsp), %rsi
	SAVE rsi, rbx, rdx, rcx, rax
	lahf			/* with seto, a quicker pushf */
	seto %al
	mov %rax, 16 * 8(%rsp)
	mov xr_thread@gottpoff(%rip), %r9
	cmpb $0, %fs:XR_THREAD_FAST_EVENTS(%r9)
	je 1f
	EVENT_ARGUMENTS \typed
	jrcxz 1f
	cmp $XR_MAX_PAYLOAD_BYTES, %esi
	ja 1f
	rdtsc
	/* A signal handler may have run the slow path and changed this flag. One that does so
	 * from here on leaves a record with a later time, after which xr_append() refuses ours. */
	cmpb $0, %fs:XR_THREAD_FAST_EVENTS(%r9)
	je 1f
	shl $32, %rdx
	lea (%rax, %rdx), %rdi
	mov %esi, %edx
	.if \typed
	shl $XR_TYPE_SHIFT, %r8
	or %r8, %rdx
	.endif
	shl $8, %esi
	or $(XR_LONG_FIRST_SLED_EVENT + \typed) << 1 | 1, %esi
	xor %r8d, %r8d
	call xr_append
	test %al, %al
	jz 1f
	.cfi_remember_state
	EVENT_RETURN
	.cfi_restore_state
1:	EVENT_ARGUMENTS \typed
	mov %rcx, %rdi
	mov %r8, %rdx
	mov $\typed, %ecx
	CALL_ALIGNED xr_on_event
	EVENT_RETURN
FINISH xr_trampoline_\kind
.endm

EVENT_TRAMPOLINE custom_event, 0
EVENT_TRAMPOLINE typed_event, 1

/* bool xr_append(now, word, value, payload, sp): see trampolines.h. */
.macro APPEND name, restartable
BEGIN \name
	shl $32, %r8		/* the stack pointer, above the word */
	mov %esi, %esi
	or %rsi, %r8
	mov %rcx, %rsi
	.if \restartable
	RSEQ_BEGIN \name, %rcx
	.endif
	mov xr_thread@gottpoff(%rip), %rcx
	.if \restartable
	mov xr_process + XR_PROCESS_GENERATION(%rip), %rax
	cmp %rax, %fs:XR_THREAD_GENERATION(%rcx)
	jne .L\name\()_abort
	.endif
	mov $XR_RECORD_BYTES, %r9d /* the record's size */
	test $1, %r8b
	jz 1f
	mov %r8d, %r9d
	shr $8, %r9d
	add $XR_LONG_HEAD_BYTES + 3, %r9d
	and $-4, %r9d
1:	mov %fs:XR_THREAD_BLOCK(%rcx), %r10
	movzwl (%r10), %r11d
	lea -XR_RECORD_BYTES(%r11, %r9), %eax
	cmp %fs:XR_THREAD_LIMIT(%rcx), %eax
	jae .L\name\()_abort
	add %fs:XR_THREAD_DATA(%rcx), %r11
	prefetchw 512(%r11)	/* long records soon reach lines that the collector has read */
	mov %rdi, XR_LAST_TIME(%r11, %r9)
	sub XR_LAST_TIME(%r11), %rdi
	cmp $0x7fffffff, %rdi
	ja .L\name\()_abort
	mov %r8d, (%r11)
	mov %edi, 4(%r11)
	mov %r8, %rax
	shr $32, %rax
	mov %eax, XR_RECORD_SP(%r11)
	test $1, %r8b
	jz 5f
	mov %rdx, XR_LONG_VALUE(%r11)
	mov %r8d, %ecx
	shr $8, %ecx
	jmp 3f
2:	mov -8(%rsi, %rcx), %rax
	mov %rax, XR_LONG_HEAD_BYTES - 8(%r11, %rcx)
	sub $8, %ecx
3:	cmp $8, %ecx
	jae 2b
	jrcxz 4f
6:	movzbl -1(%rsi, %rcx), %eax
	mov %al, XR_LONG_HEAD_BYTES - 1(%r11, %rcx)
	dec %ecx
	jnz 6b
4:	cmp $XR_LONG_FIRST_EVENT << 1, %r8b
	jb 7f
5:	add $XR_CURSOR_EVENT, %r9d
7:	mov $1, %eax
	add %r9, (%r10)
.L\name\()_end:
	ret
	RSEQ_ABORT \name
	xor %eax, %eax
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

	.section .note.GNU-stack, "", @progbits
