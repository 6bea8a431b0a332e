/* pipeline.h: speeds up reading a large log, by decompressing and decoding it on a second thread.
 * That thread owns the log until the call returns. The two threads share only a stop flag and
 * chunks of copied events, which pass through queues. */
#ifndef XR_TRACE_PIPELINE_H
#define XR_TRACE_PIPELINE_H

#include "format/log.h"

/* Works like xr_log_decode(). The decoder's `emit` runs on the calling thread, and may read only
 * stream.position and those fields of the log that decoding does not change. */
bool xr_pipeline_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error);

#endif
