/* machine.h: what the event path may rely on here. Called once, at startup. */
#ifndef XR_PRELOAD_LOADER_MACHINE_H
#define XR_PRELOAD_LOADER_MACHINE_H

#include "common/options.h"

#include <stdint.h>

/* Sets the clock and the rseq area in xr_config. Returns the xr_segment_flags that say which. */
uint32_t xr_machine_probe(enum xr_clock_source wanted);

/* Reads the start of a small file as a string, which is empty on failure. Returns its length. */
size_t xr_read_text(const char *path, char *text, size_t size);

#endif
