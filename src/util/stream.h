/* stream.h: buffered sequential reading of a file, which may be compressed with zstd; and temporary
 * files. It uses read, not mmap, so memory stays bounded and a file that shrinks causes no SIGBUS.
 *
 * No byte of a zstd frame is given out until the whole frame has been decoded, and has passed its
 * checksum if it has one. A frame that fails is skipped, which leaves a hole in the data. The
 * exception is a frame that the end of the file cuts short: what there is of it is given out.
 */
#ifndef XR_UTIL_STREAM_H
#define XR_UTIL_STREAM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A stretch of a file. In a compressed one, it is whole zstd frames. */
struct xr_extent {
	uint64_t offset;   /* of its start, in the decompressed data */
	uint64_t position; /* of its start, in the file */
	uint64_t end_position;
};

struct xr_stream {
	const uint8_t *at; /* the next byte; move it forward up to `end` to consume */
	const uint8_t *end;
	uint64_t end_offset; /* offset of `end` in the decompressed data */
	uint64_t position;   /* how far the file itself has been read */
	uint64_t bad_bytes;  /* compressed bytes that could not be decoded */
	bool cut;	     /* the compressed data ends inside a frame */
	int error;	     /* the errno of a failed read, which ends the stream */
	uint64_t first_hole; /* its offset in the decompressed data, if there are bad_bytes */
	uint64_t
		next_hole; /* the first that xr_stream_pass_holes() has not passed, or UINT64_MAX */

	/* Large frames are decoded twice, to check them and to read them. Those that start before
	 * this offset in the file have been checked. The caller may carry it over from an earlier
	 * stream. */
	uint64_t checked_bytes;

	size_t read_bytes; /* how much to read at a time; the caller may lower it */

	int fd;
	uint64_t base; /* the caller may set it: where in the file the stream's offset 0 is */
	uint64_t limit;
	uint8_t *window;
	size_t window_bytes;
	struct xr_unzstd *unzstd;
};

/* Sets up to read the first `size_bytes` of `fd`. The caller still owns `fd`. */
void xr_stream_init(struct xr_stream *stream, int fd, uint64_t size_bytes, bool compressed);
void xr_stream_fini(struct xr_stream *stream);

/* The slow path of xr_stream_peek(). */
size_t xr_stream_fill(struct xr_stream *stream, size_t want_bytes);

/* Returns how many bytes are available at stream->at, which is fewer than wanted only at the end of
 * the file. It may move the buffer. */
static inline size_t xr_stream_peek(struct xr_stream *stream, size_t want_bytes)
{
	size_t have = (size_t)(stream->end - stream->at);

	return have >= want_bytes ? have : xr_stream_fill(stream, want_bytes);
}

static inline uint64_t xr_stream_offset(const struct xr_stream *stream)
{
	return stream->end_offset - (uint64_t)(stream->end - stream->at);
}

/* Whether data is missing just before stream->at, or anywhere since the last call. */
bool xr_stream_pass_holes(struct xr_stream *stream);

/* Skips forward. Returns how many bytes were skipped: fewer than asked at the end of the file. */
uint64_t xr_stream_skip(struct xr_stream *stream, uint64_t size_bytes);

/* Restricts a stream, from which nothing has been read yet, to that stretch. */
void xr_stream_restrict(struct xr_stream *stream, const struct xr_extent *extent);

/* Restricts the stream to the bytes from `start` to `end`. The file must not be compressed. */
void xr_stream_seek(struct xr_stream *stream, uint64_t start, uint64_t end);

/* Creates an unlinked temporary file in $TMPDIR, or else in /var/tmp, since /tmp may be in memory.
 * Returns its descriptor, or -1. */
int xr_spool_open(GError **error);
bool xr_spool_write(int fd, const void *bytes, size_t size_bytes, GError **error);

#endif
