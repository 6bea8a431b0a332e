/* cpu.h: facts about the processor that both the program and the collector need. Each processor's
 * own cpu.h defines these:
 *
 *	xr_tsc()		reads its time stamp counter
 *	XR_LEAST_TICKS_PER_US	the slowest rate of that counter
 *	XR_MAX_PAGE_BYTES	the largest page size that its kernels are built with
 *	XR_GCC_FLAGS		what lets a program from GCC be traced, for messages
 *	XR_R_JUMP_SLOT, XR_R_GLOB_DAT, XR_R_IRELATIVE	its ELF relocation types */
#ifndef XR_COMMON_CPU_H
#define XR_COMMON_CPU_H

#ifdef __aarch64__
#include "common/aarch64/cpu.h"
#else
#include "common/x86_64/cpu.h"
#endif

#include <stddef.h>
#include <sys/shm.h>

/* The running kernel's page size. Safe inside an event: glibc's function only reads a variable,
 * and a program does not replace it under this name. */
static inline size_t xr_page_bytes(void)
{
	return XR_MAX_PAGE_BYTES == 4096 ? 4096 : (size_t)__getpagesize();
}

#endif
