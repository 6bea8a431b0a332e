/* startup.h: sets tracing up when the first module with sleds appears. A process that never loads
 * one never gets here, so it has no segment, no collector, no handler and no message.
 * One thread at a time. */
#ifndef XR_PRELOAD_LOADER_STARTUP_H
#define XR_PRELOAD_LOADER_STARTUP_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads the options, and finds or starts a collector. Sets xr_config.started, or prints why not.
 * `is_needed` means that some object lists this library as DT_NEEDED. Unless it is preloaded too,
 * that is linked mode: there is no collector and no segment until xr_startup_record(). */
void xr_startup_begin(bool is_needed);

/* Creates the segment if there is none. If the first attempt fails, it prints why, and clears
 * xr_config.started unless the cause is temporary. */
void xr_startup_attach(void);

/* For linked mode: starts a private collector and creates the segment, unless they exist. */
bool xr_startup_record(uint64_t buffer_bytes);

/* For attached.c, which has set the folder and the collector: makes the segment, or says why not.
 */
bool xr_startup_for_xrayctl(void);

/* Makes a path absolute, since the program may change directory. False if it does not fit. */
bool xr_startup_absolute(char absolute[PATH_MAX], const char *path);

#endif
