/* collector.h: finds the collector that will take this process's segment, or starts one, and waits
 * for it. Not for the event path. */
#ifndef XR_PRELOAD_LOADER_COLLECTOR_H
#define XR_PRELOAD_LOADER_COLLECTOR_H

#include "common/segment.h"

/* Uses the first of these that exists: the `xrayctl record` that started us, an xrayd, or a new
 * private collector that writes to `out`. `only_private` skips the first two, and a NULL `out` the
 * last. Returns false after printing the reason. */
bool xr_collector_find_or_start(const char *out, bool only_private);

/* Lets a private collector exit. Call it when there will be no segment. */
void xr_collector_release(void);

/* Asks for a flush, and waits for it. Returns false if the collector stops making progress. */
bool xr_collector_flush(struct xr_header *header);

#endif
