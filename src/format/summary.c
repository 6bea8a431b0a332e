#include "format/summary.h"

_Static_assert((int)XR_SUMMARY_CUSTOM == XR_EV_CUSTOM && (int)XR_SUMMARY_TYPED == XR_EV_TYPED,
	       "the kinds of records are those of events");

struct xr_summary xr_summary_open(const void *bytes, size_t size_bytes)
{
	struct xr_summary summary = { 0 };
	struct xr_summary_record record;

	if (size_bytes < sizeof(summary.head))
		return summary;
	for (size_t at = sizeof(summary.head); at < size_bytes; at += record.payload_bytes) {
		if (size_bytes - at < sizeof(record))
			return summary;
		memcpy(&record, (const uint8_t *)bytes + at, sizeof(record));
		at += sizeof(record);
		if (record.payload_bytes > size_bytes - at || record.word % 16 > XR_SUMMARY_SKIP)
			return summary;
	}
	memcpy(&summary.head, bytes, sizeof(summary.head));
	summary.at = (const uint8_t *)bytes + sizeof(summary.head);
	summary.end = (const uint8_t *)bytes + size_bytes;
	return summary;
}

static void decode_skip(struct xr_event *event)
{
	uint64_t numbers[XR_SKIP_NUMBERS] = { 0 };
	const size_t number_bytes = MIN(event->size_bytes, sizeof(numbers));

	memcpy(numbers, event->data, number_bytes);
	event->kind = XR_EV_SKIP;
	event->data += number_bytes;
	event->size_bytes -= number_bytes;
	event->count = numbers[XR_SKIP_EVENTS];
	event->end_tsc = event->tsc - numbers[XR_SKIP_TICKS_SINCE_EVENT];
	event->unwound_calls = numbers[XR_SKIP_UNWOUND_CALLS];
}

bool xr_summary_next(struct xr_summary *summary, struct xr_event *event)
{
	struct xr_summary_record record;

	if (summary->at == summary->end)
		return false;
	memcpy(&record, summary->at, sizeof(record));

	const unsigned kind = record.word % 16;

	*event = (struct xr_event){ (enum xr_event_kind)kind,
				    .tid = record.tid,
				    .id = record.word / 16,
				    .tsc = record.tsc,
				    .data = summary->at + sizeof(record),
				    .size_bytes = record.payload_bytes };
	summary->at = event->data + event->size_bytes;
	if (kind == XR_SUMMARY_SKIP) {
		decode_skip(event);
	} else if (kind >= XR_SUMMARY_CUSTOM) {
		event->type = (uint16_t)event->id;
		event->id = 0;
		event->count = event->size_bytes;
	}
	return true;
}
