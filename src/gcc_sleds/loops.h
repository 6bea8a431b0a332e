/* loops.h: tells whether a function's assembly has a loop. Like clang, xrayd-as gives sleds to a
 * function with a loop however few instructions it has, because its calls can take long. */
#ifndef XR_GCC_SLEDS_LOOPS_H
#define XR_GCC_SLEDS_LOOPS_H

#include "gcc_sleds/assembly.h"

/* It follows only direct jumps, so it misses a loop that passes through a jump table. */
bool xr_has_loop(const struct xr_asm_line *lines, size_t count);

#endif
