/* retention.h: deletes the oldest trace files to keep the output folder, with its per-user
 * subfolders, within --max-total. It deletes a file only if the file has the name and the header of
 * an xrayd trace, and no worker has it open. */
#ifndef XR_COLLECTOR_SUPERVISOR_RETENTION_H
#define XR_COLLECTOR_SUPERVISOR_RETENTION_H

#include <stdint.h>

/* Returns the size of the traces that are left. *deleted is the number of files deleted. */
uint64_t xr_retention_enforce(const char *folder, uint64_t max_total_bytes, unsigned *deleted);

#endif
