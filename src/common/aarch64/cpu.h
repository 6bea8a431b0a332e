/* cpu.h: the AArch64 part of common/cpu.h. */
#ifndef XR_COMMON_AARCH64_CPU_H
#define XR_COMMON_AARCH64_CPU_H

#include <elf.h>
#include <stdint.h>

#define XR_GCC_FLAGS "-finstrument-functions"

enum {
	XR_LEAST_TICKS_PER_US = 1,
	XR_MAX_PAGE_BYTES = 65536,
	XR_R_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
	XR_R_GLOB_DAT = R_AARCH64_GLOB_DAT,
	XR_R_IRELATIVE = R_AARCH64_IRELATIVE,
};

/* The generic timer's virtual counter. With no barrier before it, the processor may read it a
 * little early or late, as x86-64 does with rdtsc. */
static inline uint64_t xr_tsc(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#endif
