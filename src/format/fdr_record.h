/* fdr_record.h: parses one FDR record, of any version. */
#ifndef XR_FORMAT_FDR_RECORD_H
#define XR_FORMAT_FDR_RECORD_H

#include "format/log.h"

#include <stdint.h>

struct xr_fdr_record {
	bool is_function;
	bool absolute;	/* an event before version 5: `value` is its time, and there is no delta */
	uint8_t kind;	/* enum xr_fdr_function_kind, or else enum xr_fdr_metadata_kind */
	uint32_t small; /* the function id, CPU, microseconds or event type */
	uint64_t value; /* the tid, pid, tsc, seconds, argument or extents */
	int64_t delta;
	const uint8_t *payload; /* in the stream's window */
	uint32_t payload_bytes;
};

/* Consumes the next record, which must fit in `room_bytes`. Returns NULL, or else the rule that the
 * record breaks, and then consumes nothing. */
const char *xr_fdr_record_read(struct xr_stream *stream, unsigned version, uint64_t room_bytes,
			       struct xr_fdr_record *record);

/* Moves on to the next bytes that have the shape of a block's preamble, or to the end. */
void xr_fdr_skip_to_block(const struct xr_log *log, struct xr_stream *stream);

#endif
