/* machine.h: finds out at startup which clock the event path can use, and whether it has rseq. */
#ifndef XR_PRELOAD_LOADER_MACHINE_H
#define XR_PRELOAD_LOADER_MACHINE_H

#include "common/options.h"

#include <stdbool.h>
#include <stdint.h>

/* Sets the clock and the rseq area in xr_config. Returns them as xr_segment_flag bits. */
uint32_t xr_machine_probe(const struct xr_options *options);

/* Reads the start of a small file as a string, which is empty on failure. Returns its length. */
size_t xr_read_text(const char *path, char *text, size_t size);

/* Has every fork wipe xr_process. If the kernel cannot do that, or cannot allocate a segment's
 * pages on request, it prints why and returns false. */
bool xr_machine_prepare_memory(void);

#endif
