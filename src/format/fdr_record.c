#include "format/fdr_record.h"

#include "format/event.h"

static const char *need(struct xr_stream *stream, size_t size_bytes, uint64_t room_bytes)
{
	if (size_bytes > room_bytes)
		return "the block ends inside a record";
	return xr_stream_peek(stream, size_bytes) < size_bytes ? "the data ends inside a record"
							       : NULL;
}

static const char *parse_event(const uint8_t *fields, unsigned version,
			       struct xr_fdr_record *record)
{
	record->payload_bytes = xr_load_u32(fields);
	record->absolute = record->kind == XR_FDR_CUSTOM_EVENT && version < 5;
	if (record->absolute) {
		record->value = xr_load_u64(fields + 4);
		record->small = version == 4 ? xr_load_u16(fields + 12) : 0;
	} else {
		record->delta = (int32_t)xr_load_u32(fields + 4);
		record->small = record->kind == XR_FDR_TYPED_EVENT ? xr_load_u16(fields + 8) : 0;
	}
	return record->payload_bytes > XR_MAX_EVENT_BYTES
		       ? "an event is larger than the limit of 16 MiB"
		       : NULL;
}

static const char *parse_metadata(const uint8_t *bytes, unsigned version,
				  struct xr_fdr_record *record)
{
	const uint8_t *fields = bytes + 1;

	record->kind = bytes[0] >> 1;
	switch (record->kind) {
	case XR_FDR_NEW_BUFFER:
	case XR_FDR_PID:
		record->value = xr_load_u32(fields);
		return NULL;
	case XR_FDR_END_OF_BUFFER:
		return version == 1 ? NULL : "an EndOfBuffer record belongs to version 1 only";
	case XR_FDR_NEW_CPU:
		record->small = xr_load_u16(fields);
		record->value = xr_load_u64(fields + 2);
		return NULL;
	case XR_FDR_WALL_TIME:
		record->small = xr_load_u32(fields + 8);
		/* fallthrough */
	case XR_FDR_TSC_WRAP:
	case XR_FDR_CALL_ARGUMENT:
	case XR_FDR_BUFFER_EXTENTS:
		record->value = xr_load_u64(fields);
		return NULL;
	case XR_FDR_CUSTOM_EVENT:
	case XR_FDR_TYPED_EVENT:
		return parse_event(fields, version, record);
	default:
		return "a metadata record is of no known kind";
	}
}

static const char *parse_function(const uint8_t *bytes, struct xr_fdr_record *record)
{
	uint32_t word = xr_load_u32(bytes);

	record->is_function = true;
	record->kind = (uint8_t)xr_fdr_word_kind(word);
	record->small = xr_fdr_word_id(word);
	record->delta = xr_load_u32(bytes + 4);
	if (word == 0 && record->delta == 0)
		return "zeroes stand where a record should";
	return record->kind > XR_FDR_ENTER_ARG ? "a function record is of no known kind" : NULL;
}

const char *xr_fdr_record_read(struct xr_stream *stream, unsigned version, uint64_t room_bytes,
			       struct xr_fdr_record *record)
{
	bool is_metadata = xr_stream_peek(stream, 1) && (stream->at[0] & 1);
	size_t head_bytes = is_metadata ? XR_FDR_METADATA_BYTES : XR_FDR_FUNCTION_BYTES;
	const char *broken = need(stream, head_bytes, room_bytes);

	*record = (struct xr_fdr_record){ 0 };
	if (!broken)
		broken = is_metadata ? parse_metadata(stream->at, version, record)
				     : parse_function(stream->at, record);
	if (!broken)
		broken = need(stream, head_bytes + record->payload_bytes, room_bytes);
	if (broken)
		return broken;
	record->payload = stream->at + head_bytes;
	stream->at = record->payload + record->payload_bytes;
	return NULL;
}
