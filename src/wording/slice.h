/* slice.h: names the parts of a thread's time in a window (analysis/window.h). */
#ifndef XR_WORDING_SLICE_H
#define XR_WORDING_SLICE_H

#include "analysis/window.h"

/* "parse", "parse  x 20", "(312 shorter calls)" or "gap: events lost", for g_free(). It is not yet
 * escaped for a terminal. */
char *xr_slice_name(const struct xr_slice *slice);

#endif
