/* instructions.h: decodes the pair of instructions with which AArch64 code loads a slot of the
 * global offset table: an adrp for the slot's 4K page, and an ldr for the rest. */
#ifndef XR_COMMON_AARCH64_INSTRUCTIONS_H
#define XR_COMMON_AARCH64_INSTRUCTIONS_H

#include <stdint.h>

/* The page that an adrp at `address` computes. */
static inline uint64_t xr_adrp_page(uint32_t adrp, uint64_t address)
{
	const uint64_t sign = 1 << 20;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	return ((address >> 12) + (pages ^ sign) - sign) << 12;
}

/* The offset of a 64-bit ldr with an unsigned immediate. */
static inline uint64_t xr_ldr_offset(uint32_t ldr)
{
	return (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

#endif
