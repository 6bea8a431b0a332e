/* attached.h: knows whether xrayctl has loaded the library into a running process, as opposed to
 * LD_PRELOAD. Such a process has not asked for us, so the library starts dormant, ignores the
 * environment, starts no collector, prints nothing and leaves SIGUSR2 alone. */
#ifndef XR_PRELOAD_LOADER_ATTACHED_H
#define XR_PRELOAD_LOADER_ATTACHED_H

#include <stdbool.h>

bool xr_attached_by_xrayctl(void);

/* Whether xrayctl is loading the library, and has yet to call XR_ATTACH_FUNCTION. */
bool xr_attached_is_pending(void);

/* The options that xrayctl has given, or NULL if it did not load the library. They last only while
 * the library starts. */
const char *xr_attached_options(void);
void xr_attached_set_options(const char *options);

#endif
