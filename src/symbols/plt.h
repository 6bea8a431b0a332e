/* plt.h: decodes the entries of a procedure linkage table. Each processor has its own plt.c. */
#ifndef XR_SYMBOLS_PLT_H
#define XR_SYMBOLS_PLT_H

#include <stddef.h>
#include <stdint.h>

enum {
	XR_PLT_ALIGNMENT = 8, /* every entry starts at a multiple of this */
};

/* If an entry starts at `code`, which lies at `address`, returns the address of the pointer that it
 * jumps through. Otherwise returns 0. */
uint64_t xr_plt_slot(const uint8_t *code, size_t size_bytes, uint64_t address);

#endif
