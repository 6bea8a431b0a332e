/* linked.h: the log of a program in linked mode. In that mode the program is linked with this
 * library in place of LLVM's XRay runtime, and opens and closes logs itself through LLVM's
 * interface. If the library is preloaded instead, the trace is already being recorded, and these
 * functions only flush it. Only one thread may call them at a time.
 *
 * Each returns false on failure, after printing the reason. */
#ifndef XR_PRELOAD_API_LLVM_LINKED_H
#define XR_PRELOAD_API_LLVM_LINKED_H

#include "common/segment.h"

/* Starts recording to a file whose name is request->prefix, which may be relative, plus six
 * characters. The first log sets the buffer's size, to at least the default. */
bool xr_linked_log_open(const struct xr_log_request *request, uint64_t buffer_bytes);

/* Returns when every event so far is in the file. */
bool xr_linked_log_flush(void);

/* Stops recording, and returns when the file is complete. *path is the file's path, and is valid
 * until the next log is closed. It is NULL if there were no events, and so no file. */
bool xr_linked_log_close(const char **path);

#endif
