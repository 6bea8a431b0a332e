/* log.h: a log that the program opens and closes itself, through LLVM's interface. Where the
 * library is preloaded, the trace is already being recorded, and these only flush it.
 * One thread at a time. */
#ifndef XR_PRELOAD_LOG_H
#define XR_PRELOAD_LOG_H

#include "common/segment.h"

/* Starts recording to a file named request->prefix, which may be relative, and six characters.
 * The first log sets the buffer's size, to at least the default. False after saying why not. */
bool xr_log_open(const struct xr_log_request *request, uint64_t buffer_bytes);

/* Stops recording, and returns when the file is complete. Returns its path, which lasts until the
 * next log; or NULL if there were no events, or after saying why it could not be written. */
const char *xr_log_close(void);

#endif
