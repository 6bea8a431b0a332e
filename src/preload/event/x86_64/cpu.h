/* cpu.h: inline assembly for the x86-64 instructions that the library needs and C lacks. Only the
 * xr_vectors functions touch vector registers, and none touches errno. */
#ifndef XR_PRELOAD_EVENT_X86_64_CPU_H
#define XR_PRELOAD_EVENT_X86_64_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* xr_probe_cpu() fills this in at startup. */
struct xr_cpu_facts {
	bool has_xsave;
};
extern __attribute__((visibility("hidden"))) struct xr_cpu_facts xr_cpu;

/* Returns the result, or -errno. */
static inline long xr_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/* The system calls that glibc makes for these, and so that a seccomp filter is likely to allow. */
#define xr_sys_dup2(from, to) xr_sys(dup2, from, to)
#define xr_sys_readlink(path, text, size) xr_sys(readlink, path, text, size)
#define xr_sys_rename(from, to) xr_sys(rename, from, to)
#define xr_sys_unlink(path) xr_sys(unlink, path)

static inline void xr_copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* x87, SSE, AVX and AVX-512. No calling convention has AMX tiles live across a call. */
enum {
	XR_XSAVE_MASK = 0xe7
};

struct xr_vector_state {
	uint8_t legacy[512];
	uint64_t header[8];
	uint8_t extended[2176];
} __attribute__((aligned(64)));

/* Leaves the x87 stack empty, as a C function expects it. */
static inline void xr_vectors_save(struct xr_vector_state *state)
{
	for (int i = 0; i < 8; i++)
		((volatile uint64_t *)state->header)[i] = 0;
	if (xr_cpu.has_xsave)
		__asm__ volatile("xsave64 %0; emms"
				 : "+m"(*state)
				 : "a"(XR_XSAVE_MASK), "d"(0)
				 : "memory");
	else
		__asm__ volatile("fxsave64 %0; emms" : "+m"(*state) : : "memory");
}

static inline void xr_vectors_restore(const struct xr_vector_state *state)
{
	if (xr_cpu.has_xsave)
		__asm__ volatile("xrstor64 %0"
				 :
				 : "m"(*state), "a"(XR_XSAVE_MASK), "d"(0)
				 : "memory");
	else
		__asm__ volatile("fxrstor64 %0" : : "m"(*state) : "memory");
}

/* Calls the function on another stack, whose top is aligned. Debuggers cannot unwind past it. */
static inline void xr_call_on_stack(void (*function)(void), void *top)
{
	__asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call *%0; mov %%rbx, %%rsp"
			 : "+a"(function), "+d"(top)
			 :
			 : "rbx", "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");
}

/* Reads the stack this far below the caller. */
#define xr_probe_stack(bytes) __asm__ volatile("testb $0, -%c0(%%rsp)" : : "i"(bytes) : "cc")

#endif
