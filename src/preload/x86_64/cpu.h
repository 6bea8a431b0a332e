/* cpu.h: the instructions that the library needs and C lacks. None touches errno or a vector. */
#ifndef XR_PRELOAD_X86_64_CPU_H
#define XR_PRELOAD_X86_64_CPU_H

#include <stddef.h>
#include <stdint.h>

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

static inline void xr_copy(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* Reads the stack this far below the caller. */
#define xr_probe_stack(bytes) __asm__ volatile("testb $0, -%c0(%%rsp)" : : "i"(bytes) : "cc")

#endif
