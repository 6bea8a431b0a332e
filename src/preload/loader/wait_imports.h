/* wait_imports.h: redirects an object's imports of blocking library calls to the stubs of
 * event/waits.h, and puts them back. The caller holds the loader lock. It may be in the middle of
 * an event, so nothing here allocates, takes a lock or is a cancellation point. */
#ifndef XR_PRELOAD_LOADER_WAIT_IMPORTS_H
#define XR_PRELOAD_LOADER_WAIT_IMPORTS_H

#include "preload/loader/image.h"

/* Returns false if the object is not ready yet. Any other failure is a warning in the trace. If
 * `is_traced`, so are the functions that the object may call through pointers. */
bool xr_wait_imports_redirect(const struct xr_image *image, bool is_traced);

/* A slot that cannot be restored goes on working. */
void xr_wait_imports_restore(const struct xr_image *image);

#endif
