/* startup.h: sets tracing up when the first module with sleds appears. A process that never loads
 * one never gets here, so it has no segment, no collector, no handler and no message.
 * The caller holds the loader lock. */
#ifndef XR_PRELOAD_STARTUP_H
#define XR_PRELOAD_STARTUP_H

/* Reads the options, and finds or starts a collector. Sets xr_config.started, or says why not. */
void xr_startup_begin(void);

/* Makes the segment if there is none. If the process's first one cannot be made, it says why, and
 * unless the cause may pass, clears xr_config.started. */
void xr_startup_attach(void);

#endif
