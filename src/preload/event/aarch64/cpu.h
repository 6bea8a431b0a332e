/* cpu.h: inline assembly for the AArch64 instructions that the library needs and C lacks. None
 * touches a vector register or errno. The assembly files include this header too. */
#ifndef XR_PRELOAD_EVENT_AARCH64_CPU_H
#define XR_PRELOAD_EVENT_AARCH64_CPU_H

#define XR_CPU_HAS_SVE 0
#define XR_CPU_HAS_SME 1

#define XR_SEQUENCES 3
#define XR_SEQUENCE_BYTES 64
#define XR_SEQUENCE_OFFSETS 32

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* xr_probe_cpu() fills this in at startup. */
struct xr_cpu_facts {
	bool has_sve;
	bool has_sme;
	uintptr_t pointer_guard; /* with which glibc scrambles a jmp_buf */
	size_t static_tls_bytes; /* of the objects that were loaded then */
};
extern __attribute__((visibility("hidden"))) struct xr_cpu_facts xr_cpu;
_Static_assert(offsetof(struct xr_cpu_facts, has_sve) == XR_CPU_HAS_SVE, "");
_Static_assert(offsetof(struct xr_cpu_facts, has_sme) == XR_CPU_HAS_SME, "");

/* The restartable sequence of a call trampoline. xr_probe_cpu() fills in the two offsets from the
 * thread pointer. They are kept here so that the trampoline needs only one address for all three.
 */
struct xr_sequence {
	_Alignas(32) uint64_t descriptor[4]; /* the kernel's struct rseq_cs */
	ptrdiff_t rseq_cs_offset;
	ptrdiff_t thread_offset; /* of xr_thread */
};
extern __attribute__((visibility("hidden"))) struct xr_sequence xr_sequences[XR_SEQUENCES];
_Static_assert(sizeof(struct xr_sequence) == XR_SEQUENCE_BYTES, "");
_Static_assert(offsetof(struct xr_sequence, rseq_cs_offset) == XR_SEQUENCE_OFFSETS, "");

/* Returns the result, or -errno. */
static inline long xr_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/* These system calls exist only in their newer forms. dup3 fails if the descriptors are equal. */
#define xr_sys_dup2(from, to) xr_sys(dup3, from, to, 0)
#define xr_sys_readlink(path, text, size) xr_sys(readlinkat, AT_FDCWD, path, text, size)
#define xr_sys_rename(from, to) xr_sys(renameat, AT_FDCWD, from, AT_FDCWD, to)
#define xr_sys_unlink(path) xr_sys(unlinkat, AT_FDCWD, path, 0)

/* The empty statements keep the compiler from turning the loops into a call of memcpy(). */
static inline void xr_copy(void *to, const void *from, size_t size)
{
	size_t at = 0;

	for (; size - at >= sizeof(uint64_t); at += sizeof(uint64_t)) {
		__builtin_memcpy((char *)to + at, (const char *)from + at, sizeof(uint64_t));
		__asm__ volatile("" ::: "memory");
	}
	for (; at < size; at++) {
		((char *)to)[at] = ((const char *)from)[at];
		__asm__ volatile("" ::: "memory");
	}
}

/* C has nothing to save here. Any system call destroys SVE registers, so a trampoline has already
 * saved all the vector registers before it calls C (preserve.S). */
struct xr_vector_state {
	char unused;
};

static inline void xr_vectors_save(struct xr_vector_state *state)
{
	state->unused = 0;
}

static inline void xr_vectors_restore(const struct xr_vector_state *state)
{
	(void)state;
}

/* Calls the function on another stack, whose top is aligned. Debuggers cannot unwind past it. */
static inline void xr_call_on_stack(void (*function)(void), void *top)
{
	register void (*x0)(void) __asm__("x0") = function;
	register void *x1 __asm__("x1") = top;

	__asm__ volatile("mov x19, sp; mov sp, x1; blr x0; mov sp, x19"
			 : "+r"(x0), "+r"(x1)
			 :
			 : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
			   "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x30", "cc", "memory");
}

/* Reads the stack this far below the caller. */
#define xr_probe_stack(bytes)                                                                      \
	__asm__ volatile("sub x16, sp, %0; ldr wzr, [x16]" : : "I"(bytes) : "x16")

#endif
#endif
