#include "common/note.h"

#include "common/fdr.h"

#include <errno.h>
#include <string.h>

struct head {
	char signature[XR_NOTE_SIGNATURE_BYTES];
	uint8_t version;
	uint8_t type;
	uint32_t count;
};
_Static_assert(sizeof(struct head) == XR_NOTE_HEAD_BYTES, "fixed by the format");

bool xr_note_has_signature(const void *payload, size_t size_bytes)
{
	return size_bytes >= XR_NOTE_SIGNATURE_BYTES &&
	       memcmp(payload, XR_NOTE_SIGNATURE, XR_NOTE_SIGNATURE_BYTES) == 0;
}

int xr_note_parse(const void *payload, size_t size_bytes, struct xr_note *note)
{
	const uint8_t *bytes = payload;
	struct head head;

	if (!xr_note_has_signature(payload, size_bytes))
		return -ENOMSG;
	if (size_bytes < sizeof(head))
		return -EBADMSG;
	memcpy(&head, bytes, sizeof(head));
	if (head.version != XR_NOTE_VERSION)
		return -EPROTO;

	size_t tail_at = sizeof(head) + (size_t)head.count * sizeof(uint64_t);

	if (tail_at > size_bytes)
		return -EBADMSG;
	*note = (struct xr_note){ head.type, head.count, bytes + sizeof(head), bytes + tail_at,
				  size_bytes - tail_at };
	return 0;
}

uint64_t xr_note_number(const struct xr_note *note, uint32_t index)
{
	uint64_t number = 0;

	if (index < note->count)
		memcpy(&number, (const uint8_t *)note->numbers + index * sizeof(number),
		       sizeof(number));
	return number;
}

const char *xr_note_string(const struct xr_note *note, unsigned index)
{
	const char *text = note->tail;

	for (size_t left = note->tail_bytes; left; index--) {
		size_t length = strnlen(text, left);

		if (length == left)
			break;
		if (index == 0)
			return text;
		text += length + 1;
		left -= length + 1;
	}
	return "";
}

size_t xr_note_record_bytes(const struct xr_note *note)
{
	return XR_FDR_METADATA_BYTES + sizeof(struct head) + note->count * sizeof(uint64_t) +
	       note->tail_bytes;
}

static uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t size_bytes)
{
	return size_bytes ? mempcpy(out, bytes, size_bytes) : out;
}

uint8_t *xr_note_put(uint8_t *out, const struct xr_note *note, int32_t delta)
{
	const struct head head = { XR_NOTE_SIGNATURE, XR_NOTE_VERSION, note->type, note->count };
	uint32_t payload_bytes = (uint32_t)(xr_note_record_bytes(note) - XR_FDR_METADATA_BYTES);

	out = xr_fdr_put_event(out, XR_FDR_CUSTOM_EVENT, payload_bytes, delta, 0);
	out = put_bytes(out, &head, sizeof(head));
	out = put_bytes(out, note->numbers, note->count * sizeof(uint64_t));
	return put_bytes(out, note->tail, note->tail_bytes);
}
