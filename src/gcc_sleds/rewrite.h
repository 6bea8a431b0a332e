/* rewrite.h: puts XRay sleds, and their entries in the section xray_instr_map, into GCC's assembly.
 *
 * xrayd-gcc.specs makes GCC mark each function's entry with `call __fentry__`, and each return or
 * tail call with `call __return__`. This code replaces those marks with sleds, which have the same
 * bytes as clang's, and removes the marks of a function that gets none. */
#ifndef XR_GCC_SLEDS_REWRITE_H
#define XR_GCC_SLEDS_REWRITE_H

#include <glib.h>
#include <stdint.h>

/* Which functions get sleds. */
struct xr_sled_rules {
	GArray *attr_list;  /* see attr_list.h */
	uint64_t threshold; /* an unlisted function needs a loop, or this many instructions */
};

/* Sets the replacements in `lines`, a result of xr_asm_parse(). */
void xr_rewrite_marks(GArray *lines, const struct xr_sled_rules *rules);

#endif
