/* growth.h: maps more of the segment for a process with very many threads.
 *
 * The default buffer's file is sparse, and far longer than the part that the program maps at first.
 * Mapping all of it would count against RLIMIT_AS, and mlockall() would fill it. So each further
 * mapping is made when its first block is needed. It starts at the header again, and reaches twice
 * as far as the one before. None is ever moved or removed, because other threads are writing.
 *
 * Any thread may call these at any time. They use only raw system calls: see sys.h. */
#ifndef XR_PRELOAD_EVENT_GROWTH_H
#define XR_PRELOAD_EVENT_GROWTH_H

#include <stdbool.h>
#include <stdint.h>

/* The bytes of a block, or NULL if they cannot be mapped. Once it has succeeded for a block, it
 * does so for that block and all earlier ones in every thread that learns of them. */
uint8_t *xr_growth_block_data(uint32_t index);

/* For the handler of SIGBUS. If the address is in one of the segment's mappings, it replaces that
 * mapping with private zeroes and returns true. */
bool xr_growth_replace_mapping(uintptr_t address);

#endif
