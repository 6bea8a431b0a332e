#include "format/index.h"

#include "common/note.h"
#include "format/fdr_record.h"

#include <unistd.h>
#include <zlib.h>

enum {
	LEAST_LOG_BYTES = 512,
};

/* Finds where in the file the index would start, from the file's last bytes. */
static bool find_position(const struct xr_log *log, int fd, uint64_t *position)
{
	union {
		struct xr_index_trailer trailer;
		struct xr_index_pointer pointer;
	} last;

	if (pread(fd, &last, sizeof(last), (off_t)(log->size_bytes - sizeof(last))) != sizeof(last))
		return false;
	*position = log->compressed ? last.pointer.position : last.trailer.block_offset;
	return *position < log->size_bytes && log->size_bytes - *position <= XR_MAX_EVENT_BYTES &&
	       (log->compressed
			? last.pointer.magic == XR_INDEX_FRAME_MAGIC
			: !memcmp(last.trailer.magic, XR_INDEX_MAGIC, sizeof(last.trailer.magic)));
}

/* The first `size_bytes` of index->bytes must be exactly the entries, summaries and lists. */
static bool list_chunks(struct xr_index *index, size_t size_bytes, uint64_t position)
{
	struct xr_extent extent = { 0 };
	struct xr_index_entry entry;
	size_t at = index->count * sizeof(entry);

	for (size_t i = 0; i < index->count; i++, at += entry.summary_bytes + entry.list_bytes) {
		memcpy(&entry, index->bytes + i * sizeof(entry), sizeof(entry));
		extent.end_position =
			index->log->compressed ? entry.end_position : entry.end_offset;
		if ((uint64_t)entry.summary_bytes + entry.list_bytes > size_bytes - at ||
		    extent.end_position <= extent.position)
			return false;
		index->chunks[i] =
			(struct xr_chunk){ extent,
					   entry.end_offset - extent.offset,
					   xr_summary_open(index->bytes + at, entry.summary_bytes),
					   { index->bytes + at + entry.summary_bytes,
					     entry.list_bytes } };
		extent = (struct xr_extent){ entry.end_offset, extent.end_position, 0 };
	}
	return at == size_bytes && extent.position == position;
}

static struct xr_index *parse(struct xr_log *log, const struct xr_note *note, uint64_t position)
{
	const uint64_t count = xr_note_number(note, XR_INDEX_CHUNKS);
	struct xr_index_trailer trailer;

	if (note->type != XR_NOTE_INDEX || note->tail_bytes < sizeof(trailer))
		return NULL;

	const size_t size_bytes = note->tail_bytes - sizeof(trailer);

	memcpy(&trailer, (const uint8_t *)note->tail + size_bytes, sizeof(trailer));
	if (count == 0 || count > size_bytes / sizeof(struct xr_index_entry) ||
	    trailer.crc != crc32_z(0, note->tail, size_bytes))
		return NULL;

	struct xr_index *index = g_new(struct xr_index, 1);

	*index = (struct xr_index){ log, g_new(struct xr_chunk, count), count,
				    g_memdup2(note->tail, size_bytes) };
	if (!list_chunks(index, size_bytes, position))
		g_clear_pointer(&index, xr_index_free);
	return index;
}

static struct xr_index *read_block(struct xr_log *log, struct xr_stream *stream, uint64_t position)
{
	struct xr_fdr_record record;
	struct xr_note note;

	xr_stream_restrict(stream, &(struct xr_extent){ 0, position, log->size_bytes });
	xr_stream_skip(stream, XR_FDR_PREAMBLE_BYTES);
	if (xr_fdr_record_read(stream, XR_FDR_VERSION, UINT64_MAX, &record) ||
	    xr_note_parse(record.payload, record.payload_bytes, &note) != 0)
		return NULL;

	struct xr_index *index = parse(log, &note, position);

	/* A pass with an index would not read what follows it. */
	if (xr_stream_peek(stream, 1) || stream->bad_bytes || stream->cut)
		g_clear_pointer(&index, xr_index_free);
	return index;
}

struct xr_index *xr_index_read(struct xr_log *log)
{
	struct xr_log twin = xr_log_twin(log);
	struct xr_index *index = NULL;
	struct xr_stream stream;
	uint64_t position;

	/* The pass reports any error when it reads the log without an index. */
	if (!log->ours || log->format != XR_FORMAT_FDR || log->base_bytes ||
	    log->spool_damage.places || log->size_bytes < LEAST_LOG_BYTES ||
	    !xr_log_open_stream(&twin, &stream, NULL))
		return NULL;
	if (find_position(log, stream.fd, &position))
		index = read_block(log, &stream, position);
	xr_log_close_stream(&twin, &stream, NULL);
	return index;
}

void xr_index_free(struct xr_index *index)
{
	if (!index)
		return;
	g_free(index->chunks);
	g_free(index->bytes);
	g_free(index);
}
