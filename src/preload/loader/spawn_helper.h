/* spawn_helper.h: starts a private collector that the program cannot notice. Not for the event
 * path. */
#ifndef XR_PRELOAD_LOADER_SPAWN_HELPER_H
#define XR_PRELOAD_LOADER_SPAWN_HELPER_H

#include <stdint.h>

/* Starts `xrayd` for the run whose file `run_fd` is, writing to `out`. Returns the pid of a process
 * that the collector descends from, or -errno. */
long xr_spawn_helper_start(int run_fd, uint64_t collector, const char *out);

#endif
