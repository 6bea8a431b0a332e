/* stream.h: a window that slides over a file's bytes, through zstd if need be. It reads rather than
 * maps, so memory stays bounded and a file that shrinks is only a short file. */
#ifndef XR_UTIL_STREAM_H
#define XR_UTIL_STREAM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_stream {
	const uint8_t *at; /* the next byte; move it forward up to `end` to consume */
	const uint8_t *end;
	uint64_t end_offset; /* of `end`, in the plain bytes */
	uint64_t position;   /* how far the file itself has been read */
	uint64_t bad_bytes;  /* compressed bytes that could not be decoded */
	bool cut;	     /* the compressed data ends inside a frame */
	int error;	     /* the errno of a failed read, which ends the stream */

	size_t read_bytes; /* at a time; may be lowered */

	int fd;
	uint64_t limit;
	uint8_t *window;
	size_t window_bytes;
	struct xr_unzstd *unzstd;
};

/* Reads the first `size_bytes` of `fd`, which stays the caller's. */
void xr_stream_init(struct xr_stream *stream, int fd, uint64_t size_bytes, bool compressed);
void xr_stream_fini(struct xr_stream *stream);

size_t xr_stream_fill(struct xr_stream *stream, size_t want_bytes);

/* Returns how many bytes are at stream->at: fewer than wanted only at the end. It may move them. */
static inline size_t xr_stream_peek(struct xr_stream *stream, size_t want_bytes)
{
	size_t have = (size_t)(stream->end - stream->at);

	return have >= want_bytes ? have : xr_stream_fill(stream, want_bytes);
}

static inline uint64_t xr_stream_offset(const struct xr_stream *stream)
{
	return stream->end_offset - (uint64_t)(stream->end - stream->at);
}

/* Returns how many bytes there were to skip. */
uint64_t xr_stream_skip(struct xr_stream *stream, uint64_t size_bytes);

/* Goes on from `start`, and ends at `end`. Not for a compressed file. */
void xr_stream_seek(struct xr_stream *stream, uint64_t start, uint64_t end);

/* A file with no name in $TMPDIR, or else in /var/tmp, which is a disk. -1 on failure. */
int xr_spool_open(GError **error);
bool xr_spool_write(int fd, const void *bytes, size_t size_bytes, GError **error);

#endif
