/* keys.h: the browser's main loop, which draws the screen and acts on a key. A key goes to the view
 * on the screen first. If that has no use for it, it does the same in every view. */
#ifndef XR_XRAYCTL_BROWSE_KEYS_H
#define XR_XRAYCTL_BROWSE_KEYS_H

#include "xrayctl/browse/browser.h"

/* Call it after xr_browser_load(). It starts at the table, and returns when the user quits. */
void xr_keys_run(struct xr_browser *browser);

#endif
