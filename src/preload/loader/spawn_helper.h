/* spawn_helper.h: starts a private collector that the program cannot notice. Not for the event
 * path. */
#ifndef XR_PRELOAD_LOADER_SPAWN_HELPER_H
#define XR_PRELOAD_LOADER_SPAWN_HELPER_H

#include <stdint.h>

/* Starts `xrayd` as the collector of the run file `run_fd` (common/rendezvous.h), writing to `out`.
 * Returns the pid of the collector or of its parent, or -errno. */
long xr_spawn_helper_start(int run_fd, uint64_t collector, const char *out);

#endif
