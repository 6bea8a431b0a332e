/* filter.h: spells out which part of a trace was selected, for output that outlives its command. */
#ifndef XR_WORDING_FILTER_H
#define XR_WORDING_FILTER_H

#include "trace/selection.h"

/* The flags that make this selection, as they would be typed in a shell, for g_free(). It is empty
 * if everything is selected. */
char *xr_selection_flags(const struct xr_selection *selection);

/* Appends a space, `flag` and another space unless it is NULL, and `word` quoted for a shell. */
void xr_add_shell_word(GString *text, const char *flag, const char *word);

#endif
