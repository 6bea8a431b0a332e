/* filter.h: spells out which part of a trace was selected, for output that outlives its command. */
#ifndef XR_WORDING_FILTER_H
#define XR_WORDING_FILTER_H

#include "trace/selection.h"

/* The flags that make this selection, as they would be typed in a shell, for g_free(). It is empty
 * if everything is selected. */
char *xr_selection_flags(const struct xr_selection *selection);

#endif
