/* log.h: a log that the program opens and closes itself, through LLVM's interface. Where the
 * library is preloaded, the trace is already being recorded, and these only flush it.
 * One thread at a time. */
#ifndef XR_PRELOAD_API_LLVM_LINKED_H
#define XR_PRELOAD_API_LLVM_LINKED_H

#include "common/segment.h"

/* Starts recording to a file named request->prefix, which may be relative, and six characters.
 * The first log sets the buffer's size, to at least the default. False after saying why not. */
bool xr_log_open(const struct xr_log_request *request, uint64_t buffer_bytes);

/* Returns when what has been recorded is in the file. False after saying why it is not. */
bool xr_log_flush(void);

/* Stops recording, and returns when the file is complete; false after saying why it is not.
 * Its path lasts until the next log. That is NULL if there were no events, and so no file. */
bool xr_log_close(const char **path);

#endif
