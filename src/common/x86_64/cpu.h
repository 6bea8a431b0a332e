/* cpu.h: the x86-64 part of common/cpu.h. */
#ifndef XR_COMMON_X86_64_CPU_H
#define XR_COMMON_X86_64_CPU_H

#include <elf.h>
#include <stdint.h>

#define XR_GCC_FLAGS "$(pkg-config --cflags xrayd-gcc)"

enum {
	XR_LEAST_TICKS_PER_US = 1000,
	XR_MAX_PAGE_BYTES = 4096,
	XR_R_JUMP_SLOT = R_X86_64_JUMP_SLOT,
	XR_R_GLOB_DAT = R_X86_64_GLOB_DAT,
	XR_R_IRELATIVE = R_X86_64_IRELATIVE,
};

static inline uint64_t xr_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

#endif
