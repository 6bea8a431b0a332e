#include "util/stream.h"

#include "util/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
	READ_BYTES = 128 << 10,	    /* stays in the second-level cache */
	HELD_FRAME_BYTES = 4 << 20, /* xrayd's frames are smaller */
};

enum frame_state {
	FRAME_GOES_ON,
	FRAME_DONE,
	FRAME_CUT, /* by the end of the file */
	FRAME_BAD,
};

struct xr_unzstd {
	ZSTD_DStream *decoder;
	ZSTD_inBuffer in;
	bool in_frame; /* in a large one, which has been checked */
	uint64_t frame_start;
	GArray *holes; /* uint64_t: offsets in the decompressed data */
	unsigned passed_holes;
	uint8_t bytes[READ_BYTES];
};

void xr_stream_init(struct xr_stream *stream, int fd, uint64_t size_bytes, bool compressed)
{
	*stream = (struct xr_stream){ .fd = fd,
				      .limit = size_bytes,
				      .read_bytes = READ_BYTES,
				      .window_bytes = 1,
				      .next_hole = UINT64_MAX };
	stream->at = stream->end = stream->window = g_malloc(stream->window_bytes);
	if (compressed) {
		struct xr_unzstd *unzstd = g_new0(struct xr_unzstd, 1);

		unzstd->decoder = ZSTD_createDStream();
		unzstd->in = (ZSTD_inBuffer){ unzstd->bytes, 0, 0 };
		unzstd->holes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		stream->unzstd = unzstd;
	}
}

void xr_stream_fini(struct xr_stream *stream)
{
	if (stream->unzstd) {
		ZSTD_freeDStream(stream->unzstd->decoder);
		g_array_unref(stream->unzstd->holes);
	}
	g_free(stream->unzstd);
	g_free(stream->window);
}

static size_t read_file(struct xr_stream *stream, uint8_t *out, size_t size_bytes)
{
	size_bytes = MIN(size_bytes, stream->limit - stream->position);
	if (!size_bytes || stream->error)
		return 0;

	ssize_t got = TEMP_FAILURE_RETRY(
		pread(stream->fd, out, size_bytes, (off_t)(stream->base + stream->position)));

	if (got < 0) {
		stream->error = errno;
		return 0;
	}
	stream->position += (uint64_t)got;
	return (size_t)got;
}

static bool read_compressed(struct xr_stream *stream)
{
	struct xr_unzstd *unzstd = stream->unzstd;
	size_t kept = unzstd->in.size - unzstd->in.pos;

	memmove(unzstd->bytes, unzstd->bytes + unzstd->in.pos, kept);
	unzstd->in.pos = 0;
	unzstd->in.size = kept + read_file(stream, unzstd->bytes + kept, READ_BYTES - kept);
	return unzstd->in.size > kept;
}

/* Moves to the next frame's magic number. Returns false, at the end of the file, if there is none.
 */
static bool find_frame(struct xr_stream *stream)
{
	static const uint32_t magic = ZSTD_MAGICNUMBER;
	ZSTD_inBuffer *in = &stream->unzstd->in;

	do {
		const uint8_t *from = stream->unzstd->bytes + in->pos;
		size_t have = in->size - in->pos;
		const uint8_t *found = memmem(from, have, &magic, sizeof(magic));

		in->pos += found ? (size_t)(found - from) : have - MIN(have, sizeof(magic) - 1);
		if (found)
			return true;
	} while (read_compressed(stream));
	in->pos = in->size;
	return false;
}

/* The offset in the file of the next compressed byte. */
static uint64_t input_offset(const struct xr_stream *stream)
{
	return stream->position - (stream->unzstd->in.size - stream->unzstd->in.pos);
}

static void restart_at(struct xr_stream *stream, uint64_t offset)
{
	ZSTD_DCtx_reset(stream->unzstd->decoder, ZSTD_reset_session_only);
	stream->unzstd->in.pos = stream->unzstd->in.size = 0;
	stream->position = offset;
}

/* Returns room for read_bytes in the window, after its first `used_bytes`. */
static uint8_t *reserve(struct xr_stream *stream, size_t used_bytes)
{
	if (stream->window_bytes < used_bytes + stream->read_bytes) {
		stream->window_bytes = 2 * used_bytes + stream->read_bytes;
		stream->window = g_realloc(stream->window, stream->window_bytes);
	}
	return stream->window + used_bytes;
}

/* Decodes more of the current frame into the window at *used_bytes, and advances that. */
static enum frame_state decode_some(struct xr_stream *stream, size_t *used_bytes)
{
	struct xr_unzstd *unzstd = stream->unzstd;
	ZSTD_outBuffer out = { reserve(stream, *used_bytes), stream->read_bytes, 0 };
	bool more = unzstd->in.pos < unzstd->in.size || read_compressed(stream);
	size_t status = ZSTD_decompressStream(unzstd->decoder, &out, &unzstd->in);

	*used_bytes += out.pos;
	if (ZSTD_isError(status))
		return FRAME_BAD;
	if (status == 0)
		return FRAME_DONE;
	return more || out.pos ? FRAME_GOES_ON : FRAME_CUT;
}

/* Checks a frame that is too large to hold, by decoding the rest of it and dropping that. */
static enum frame_state check_large_frame(struct xr_stream *stream, size_t used_bytes)
{
	enum frame_state state;

	do
		state = decode_some(stream, &(size_t){ used_bytes });
	while (state == FRAME_GOES_ON);
	if (state == FRAME_BAD)
		return FRAME_BAD;
	stream->checked_bytes = input_offset(stream);
	return FRAME_GOES_ON;
}

/* Decodes the next frame into the window at *used_bytes, and advances that. Of a large frame, it
 * decodes only the start. */
static enum frame_state begin_frame(struct xr_stream *stream, size_t *used_bytes)
{
	const uint64_t start = stream->unzstd->frame_start = input_offset(stream);
	const size_t before_bytes = *used_bytes;
	enum frame_state state;

	do
		state = decode_some(stream, used_bytes);
	while (state == FRAME_GOES_ON && *used_bytes - before_bytes < HELD_FRAME_BYTES);
	if (state == FRAME_GOES_ON && start >= stream->checked_bytes) {
		state = check_large_frame(stream, *used_bytes);
		*used_bytes = before_bytes;
		restart_at(stream, start);
	} else if (state == FRAME_CUT) {
		/* A damaged size can make a frame swallow those after it. */
		restart_at(stream, start + 1);
		state = find_frame(stream) ? FRAME_BAD : FRAME_CUT;
	}
	return state;
}

static void skip_bad_frame(struct xr_stream *stream)
{
	struct xr_unzstd *unzstd = stream->unzstd;

	if (!stream->bad_bytes)
		stream->first_hole = stream->end_offset;
	g_array_append_val(unzstd->holes, stream->end_offset);
	stream->next_hole = MIN(stream->next_hole, stream->end_offset);
	restart_at(stream, unzstd->frame_start + 1);
	find_frame(stream);
	stream->bad_bytes += input_offset(stream) - unzstd->frame_start;
}

/* Appends to the first `have` bytes of the window. Returns how many it added: 0 at the end. */
static size_t decompress(struct xr_stream *stream, size_t have)
{
	struct xr_unzstd *unzstd = stream->unzstd;
	size_t used_bytes = have;

	while (used_bytes == have && !stream->error &&
	       (unzstd->in_frame || unzstd->in.pos < unzstd->in.size || read_compressed(stream))) {
		enum frame_state state = unzstd->in_frame ? decode_some(stream, &used_bytes)
							  : begin_frame(stream, &used_bytes);

		unzstd->in_frame = state == FRAME_GOES_ON;
		stream->cut |= state == FRAME_CUT;
		if (state == FRAME_BAD) {
			used_bytes = have;
			skip_bad_frame(stream);
		}
	}
	return used_bytes - have;
}

size_t xr_stream_fill(struct xr_stream *stream, size_t want_bytes)
{
	size_t have = (size_t)(stream->end - stream->at);

	memmove(stream->window, stream->at, have);
	while (have < want_bytes) {
		size_t got = stream->unzstd
				     ? decompress(stream, have)
				     : read_file(stream, reserve(stream, have), stream->read_bytes);

		if (!got)
			break;
		have += got;
		stream->end_offset += got;
	}
	stream->at = stream->window;
	stream->end = stream->window + have;
	return have;
}

bool xr_stream_pass_holes(struct xr_stream *stream)
{
	bool passed = false;

	for (; stream->next_hole <= xr_stream_offset(stream); passed = true) {
		struct xr_unzstd *unzstd = stream->unzstd;

		stream->next_hole =
			++unzstd->passed_holes < unzstd->holes->len
				? g_array_index(unzstd->holes, uint64_t, unzstd->passed_holes)
				: UINT64_MAX;
	}
	return passed;
}

uint64_t xr_stream_skip(struct xr_stream *stream, uint64_t size_bytes)
{
	uint64_t left = size_bytes;

	for (size_t have; left && (have = xr_stream_peek(stream, 1));) {
		have = MIN(have, left);
		stream->at += have;
		left -= have;
	}
	return size_bytes - left;
}

void xr_stream_restrict(struct xr_stream *stream, const struct xr_extent *extent)
{
	stream->end_offset = extent->offset;
	stream->position = extent->position;
	stream->limit = extent->end_position;
	/* That the frames before some offset have been checked is known only to a whole reading. */
	stream->checked_bytes = 0;
}

void xr_stream_seek(struct xr_stream *stream, uint64_t start, uint64_t end)
{
	stream->at = stream->end = stream->window;
	stream->end_offset = stream->position = MIN(start, end);
	stream->limit = end;
}

static const char *spool_folder(void)
{
	const char *folder = g_getenv("TMPDIR");

	if (folder && *folder)
		return folder;
	return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool spool_failed(GError **error)
{
	return XR_FAIL(error,
		       "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
		       spool_folder(), g_strerror(errno));
}

int xr_spool_open(GError **error)
{
	g_autofree char *path = g_build_filename(spool_folder(), "xrayctl.XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		spool_failed(error);
	else
		unlink(path);
	return fd;
}

bool xr_spool_write(int fd, const void *bytes, size_t size_bytes, GError **error)
{
	for (size_t done = 0; done < size_bytes;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(
			write(fd, (const char *)bytes + done, size_bytes - done));

		if (wrote < 0)
			return spool_failed(error);
		done += (size_t)wrote;
	}
	return true;
}
