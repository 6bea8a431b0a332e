/* Whatever parses as a note stays inside its payload, and encodes back to the same bytes. */
#include "fuzz.h"

#include "common/fdr.h"
#include "common/note.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct xr_note note;

	if (xr_note_parse(data, size, &note) != 0)
		return 0;
	assert(xr_note_number(&note, note.count) == 0);
	for (unsigned i = 0; i < 4; i++)
		assert(strlen(xr_note_string(&note, i)) <= note.tail_bytes);

	uint8_t *record = malloc(xr_note_record_bytes(&note));

	assert(xr_note_put(record, &note, 0) == record + XR_FDR_METADATA_BYTES + size);
	assert(memcmp(record + XR_FDR_METADATA_BYTES, data, size) == 0);
	free(record);
	return 0;
}
