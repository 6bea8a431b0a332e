/* collector.h: finds the collector that will take this process's segment, or starts one, and waits
 * for it. Not for the event path. */
#ifndef XR_PRELOAD_LOADER_COLLECTOR_H
#define XR_PRELOAD_LOADER_COLLECTOR_H

#include "common/segment.h"

/* In order: the `record` that runs us, an xrayd, or a private collector that writes to `out`.
 * With `only_private` it is always the last; with a NULL `out`, never. False after saying why. */
bool xr_collector_find_or_start(const char *out, bool only_private);

/* Lets a private collector go, when there will be no segment. */
void xr_collector_release(void);

/* Asks for a flush, and waits for as long as the collector makes progress. False if it does not. */
bool xr_collector_flush(struct xr_header *header);

#endif
