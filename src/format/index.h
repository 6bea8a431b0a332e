/* index.h: the index at the end of one of our FDR logs. It divides the log into chunks, each of
 * which can be decoded alone. For as many as it has room for, it holds a summary (summary.h) and a
 * list of functions (id_list.h). xray-trace(5) has the layout. Readers need no index, and ignore
 * one that fails any check. */
#ifndef XR_FORMAT_INDEX_H
#define XR_FORMAT_INDEX_H

#include "format/id_list.h"
#include "format/log.h"
#include "format/summary.h"

#define XR_INDEX_MAGIC "XIDX"

enum {
	XR_INDEX_MOST_BYTES = 12 << 20,
	XR_INDEX_FRAME_MAGIC = 0x184d2a58, /* one of those that zstd leaves to applications */
};

/* The tail of an XR_NOTE_INDEX is one of these for each chunk, then each chunk's summary and list,
 * and then the trailer. */
struct xr_index_entry {
	uint64_t end_offset;   /* in the plain log */
	uint64_t end_position; /* in the file as it was written, which may be compressed */
	uint32_t summary_bytes;
	uint32_t list_bytes;
};

struct xr_index_trailer {
	uint64_t block_offset; /* of the note's block, in the plain log */
	uint32_t crc;	       /* CRC-32 of the tail before the trailer */
	char magic[4];
};

/* A skippable zstd frame, which ends a compressed log. */
struct xr_index_pointer {
	uint32_t magic;
	uint32_t size_bytes; /* of the rest */
	uint64_t position;   /* of the frame that holds the note's block */
};

static inline struct xr_index_pointer xr_index_pointer_to(uint64_t position)
{
	return (struct xr_index_pointer){ XR_INDEX_FRAME_MAGIC, sizeof(position), position };
}

struct xr_chunk {
	struct xr_extent extent;
	uint64_t size_bytes; /* in the plain log */
	struct xr_summary summary;
	struct xr_id_list ids;
};

struct xr_index {
	struct xr_log *log;
	struct xr_chunk *chunks;
	size_t count;
	uint8_t *bytes; /* the note's tail */
};

/* Returns NULL if the log has no index, or one that is damaged. */
struct xr_index *xr_index_read(struct xr_log *log);
void xr_index_free(struct xr_index *index);

/* The bytes of the chunks from `first` up to, but not including, `end`. */
static inline struct xr_extent xr_index_extent(const struct xr_index *index, size_t first,
					       size_t end)
{
	struct xr_extent extent = index->chunks[first].extent;

	extent.end_position = index->chunks[end - 1].extent.end_position;
	return extent;
}

#endif
