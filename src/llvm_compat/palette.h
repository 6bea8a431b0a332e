/* palette.h: the colours that llvm-xray gives to the edges and vertices of a graph, as "#RRGGBB".
 * They are two of Cynthia Brewer's ColorBrewer schemes, OrRd and PiYG, interpolated in HSV. */
#ifndef XR_LLVM_COMPAT_PALETTE_H
#define XR_LLVM_COMPAT_PALETTE_H

#include "util/text.h"

struct xr_formatted xr_palette_heat(double heat);     /* 0 is pale, 1 is dark red */
struct xr_formatted xr_palette_change(double change); /* -1 is pink, 0 grey, 1 green */

#endif
