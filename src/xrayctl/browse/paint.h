/* paint.h: draws a pane on the terminal. From the top, the screen has a title bar, the pane's rows,
 * a line about the selected function, and a status line. */
#ifndef XR_XRAYCTL_BROWSE_PAINT_H
#define XR_XRAYCTL_BROWSE_PAINT_H

#include "xrayctl/browse/pane.h"

/* Tells the pane how much room the terminal has for its rows now. */
void xr_paint_fit(struct xr_pane *pane);

/* Draws all but the status line. `corner` goes at the right of the title bar. */
void xr_paint_view(struct xr_pane *pane, const char *corner);

/* Draws the status line, and shows the screen. `text` need not be safe for a terminal. */
void xr_paint_status(enum xr_style style, const char *text);

#endif
