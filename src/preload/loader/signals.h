/* signals.h: the library's two handlers. It sets each only where the program has left the signal
 * at its default, and the program may replace either.
 *
 * SIGUSR2 asks the collector for a flush. SIGBUS in the segment means that someone has truncated
 * its file: tracing stops and the program goes on. Any other SIGBUS kills as it would have. */
#ifndef XR_PRELOAD_LOADER_SIGNALS_H
#define XR_PRELOAD_LOADER_SIGNALS_H

void xr_signals_install_flush(void);
void xr_signals_install_bus_error(void);

#endif
