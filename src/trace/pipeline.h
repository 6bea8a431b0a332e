/* pipeline.h: reads, decompresses and decodes a large log on a second thread.
 * That thread owns the log until the call returns. The two share nothing but chunks of copied
 * events, which pass through queues, and a flag to stop. */
#ifndef XR_TRACE_PIPELINE_H
#define XR_TRACE_PIPELINE_H

#include "format/log.h"

/* As xr_log_decode(), and `emit` runs on the calling thread. Of the decoder, it may use only the
 * log's fixed facts and stream.position. */
bool xr_pipeline_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error);

#endif
