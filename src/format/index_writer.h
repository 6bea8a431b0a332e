/* index_writer.h: builds the index (index.h) of a log from the bytes that are written to it. */
#ifndef XR_FORMAT_INDEX_WRITER_H
#define XR_FORMAT_INDEX_WRITER_H

#include "format/index.h"

enum {
	XR_INDEX_CHUNK_BYTES = 1 << 20,
	XR_INDEX_ONE_IN = 100, /* of a file's bytes are its index, at most */
};

struct xr_index_writer;

/* A chunk has at least `chunk_bytes`, and more while its summary is large for it. With 0, each
 * write is a chunk, and no summary counts as too large. */
struct xr_index_writer *xr_index_writer_new(uint64_t chunk_bytes);
void xr_index_writer_free(struct xr_index_writer *self);

/* Takes the next bytes of the plain log: whole blocks, after the header if they are the first. */
void xr_index_writer_add(struct xr_index_writer *self, const uint8_t *bytes, size_t size_bytes);

/* Call it after each write, which must end with a totals note, and with a zstd frame if the file is
 * compressed. `position` is the file's length. */
void xr_index_writer_end_write(struct xr_index_writer *self, uint64_t position);

/* Returns the index as a block of XR_NOTE_TID, of at most `limit_bytes`. To fit, it leaves out the
 * largest lists, and then the largest summaries. Returns NULL if that is not enough, or if the log
 * is only one chunk. After the first call, the writer takes no more bytes. */
GBytes *xr_index_writer_block(struct xr_index_writer *self, uint64_t limit_bytes);

#endif
