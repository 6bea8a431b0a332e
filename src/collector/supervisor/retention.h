/* retention.h: keeps the traces in a folder, and in its users' folders, within --max-total.
 * It deletes the oldest first, and only files that are named as ours, start as ours and are closed.
 */
#ifndef XR_COLLECTOR_SUPERVISOR_RETENTION_H
#define XR_COLLECTOR_SUPERVISOR_RETENTION_H

#include <stdint.h>

/* Returns the size of the traces that are left. */
uint64_t xr_retention_enforce(const char *folder, uint64_t max_total_bytes, unsigned *deleted);

#endif
