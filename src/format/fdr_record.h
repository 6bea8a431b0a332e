/* fdr_record.h: parses one record of an FDR log, of any version. FDR, the flight data recorder
 * format, is the XRay log format that xrayd writes. */
#ifndef XR_FORMAT_FDR_RECORD_H
#define XR_FORMAT_FDR_RECORD_H

#include "util/stream.h"

struct xr_fdr_record {
	bool is_function;
	bool absolute;	/* an event before version 5: `value` is its time, and there is no delta */
	uint8_t kind;	/* enum xr_fdr_function_kind, or else enum xr_fdr_metadata_kind */
	uint32_t small; /* the function id, CPU, microseconds or event type */
	uint64_t value; /* the tid, pid, tsc, seconds, argument or extents */
	int64_t delta;
	const uint8_t *payload; /* points into the stream's buffer */
	uint32_t payload_bytes;
};

/* Consumes the next record, which must fit in `room_bytes`, and returns NULL. If the record is
 * invalid, it consumes nothing and returns a sentence that says why. */
const char *xr_fdr_record_read(struct xr_stream *stream, unsigned version, uint64_t room_bytes,
			       struct xr_fdr_record *record);

#endif
