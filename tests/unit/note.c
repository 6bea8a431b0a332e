#include "suite.h"

#include "common/fdr.h"
#include "common/note.h"

#include <errno.h>

static const uint64_t numbers[] = { 42, UINT64_MAX };
static const char strings[] = "name\0symbol";
static uint8_t record[128];
static uint8_t *const payload = record + XR_FDR_METADATA_BYTES;

/* Returns the size of the payload. */
static size_t put_sample(void)
{
	const struct xr_note note = { XR_NOTE_FUNCTION, 2, numbers, strings, sizeof(strings) };
	uint8_t *end = xr_note_put(record, &note, 0);

	ck_assert_uint_eq(end - record, xr_note_record_bytes(&note));
	return (size_t)(end - payload);
}

START_TEST(a_note_reads_back_as_written)
{
	struct xr_note note;

	ck_assert_int_eq(xr_note_parse(payload, put_sample(), &note), 0);
	ck_assert_uint_eq(note.type, XR_NOTE_FUNCTION);
	ck_assert_uint_eq(xr_note_number(&note, 0), 42);
	ck_assert_uint_eq(xr_note_number(&note, 1), UINT64_MAX);
	ck_assert_str_eq(xr_note_string(&note, 0), "name");
	ck_assert_str_eq(xr_note_string(&note, 1), "symbol");
}
END_TEST

START_TEST(missing_and_unterminated_fields_read_as_empty)
{
	struct xr_note note;

	ck_assert_int_eq(xr_note_parse(payload, put_sample() - 1, &note), 0);
	ck_assert_uint_eq(xr_note_number(&note, 2), 0);
	ck_assert_str_eq(xr_note_string(&note, 0), "name");
	ck_assert_str_eq(xr_note_string(&note, 1), "");
	ck_assert_str_eq(xr_note_string(&note, 9), "");
}
END_TEST

START_TEST(a_note_cut_before_its_tail_is_refused)
{
	size_t tail_at = put_sample() - sizeof(strings);
	struct xr_note note;

	for (size_t size = 0; size < tail_at; size++)
		ck_assert_int_eq(xr_note_parse(payload, size, &note),
				 size < XR_NOTE_SIGNATURE_BYTES ? -ENOMSG : -EBADMSG);
}
END_TEST

START_TEST(another_version_is_told_from_another_payload)
{
	size_t size = put_sample();
	struct xr_note note;

	payload[XR_NOTE_SIGNATURE_BYTES]++;
	ck_assert_int_eq(xr_note_parse(payload, size, &note), -EPROTO);
	payload[0]++;
	ck_assert_int_eq(xr_note_parse(payload, size, &note), -ENOMSG);
}
END_TEST

XR_SUITE(note, a_note_reads_back_as_written, missing_and_unterminated_fields_read_as_empty,
	 a_note_cut_before_its_tail_is_refused, another_version_is_told_from_another_payload)
