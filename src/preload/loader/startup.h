/* startup.h: sets tracing up when the first module with sleds appears. A process that never loads
 * one never gets here, so it has no segment, no collector, no handler and no message.
 * One thread at a time. */
#ifndef XR_PRELOAD_LOADER_STARTUP_H
#define XR_PRELOAD_LOADER_STARTUP_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads the options, and finds or starts a collector. Sets xr_config.started, or says why not.
 * If the library `is_needed` by some object, as it is when linked, and is not preloaded too, then
 * the program is in charge: there is no collector and no segment until xr_startup_record(). */
void xr_startup_begin(bool is_needed);

/* Makes the segment if there is none. If the process's first one cannot be made, it says why, and
 * unless the cause may pass, clears xr_config.started. */
void xr_startup_attach(void);

/* For a program that is in charge: starts a private collector and makes the segment, if need be. */
bool xr_startup_record(uint64_t buffer_bytes);

/* The program may change directory later. False if the result does not fit. */
bool xr_startup_absolute(char absolute[PATH_MAX], const char *path);

#endif
