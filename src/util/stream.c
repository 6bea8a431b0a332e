#include "util/stream.h"

#include "util/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
	READ_BYTES = 128 << 10, /* stays in the second-level cache */
};

struct xr_unzstd {
	ZSTD_DStream *decoder;
	ZSTD_inBuffer in;
	bool in_frame;
	bool lost; /* looking for the next frame */
	uint8_t bytes[READ_BYTES];
};

void xr_stream_init(struct xr_stream *stream, int fd, uint64_t size_bytes, bool compressed)
{
	*stream = (struct xr_stream){
		.fd = fd, .limit = size_bytes, .read_bytes = READ_BYTES, .window_bytes = 1
	};
	stream->at = stream->end = stream->window = g_malloc(stream->window_bytes);
	if (compressed) {
		struct xr_unzstd *unzstd = g_new(struct xr_unzstd, 1);

		unzstd->decoder = ZSTD_createDStream();
		unzstd->in = (ZSTD_inBuffer){ unzstd->bytes, 0, 0 };
		unzstd->in_frame = unzstd->lost = false;
		stream->unzstd = unzstd;
	}
}

void xr_stream_fini(struct xr_stream *stream)
{
	if (stream->unzstd)
		ZSTD_freeDStream(stream->unzstd->decoder);
	g_free(stream->unzstd);
	g_free(stream->window);
}

static size_t read_file(struct xr_stream *stream, uint8_t *out, size_t size_bytes)
{
	size_bytes = MIN(size_bytes, stream->limit - stream->position);
	if (!size_bytes || stream->error)
		return 0;

	ssize_t got =
		TEMP_FAILURE_RETRY(pread(stream->fd, out, size_bytes, (off_t)stream->position));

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

static bool find_frame(struct xr_stream *stream)
{
	static const uint32_t magic = ZSTD_MAGICNUMBER;
	ZSTD_inBuffer *in = &stream->unzstd->in;

	do {
		const uint8_t *from = stream->unzstd->bytes + in->pos;
		size_t have = in->size - in->pos;
		const uint8_t *found = memmem(from, have, &magic, sizeof(magic));
		size_t passed =
			found ? (size_t)(found - from) : have - MIN(have, sizeof(magic) - 1);

		in->pos += passed;
		stream->bad_bytes += passed;
		if (found)
			return true;
	} while (read_compressed(stream));
	return false;
}

static size_t decompress(struct xr_stream *stream, void *bytes, size_t size_bytes)
{
	struct xr_unzstd *unzstd = stream->unzstd;
	ZSTD_outBuffer out = { bytes, size_bytes, 0 };

	while (out.pos == 0 && (!unzstd->lost || find_frame(stream))) {
		bool more = unzstd->in.pos < unzstd->in.size || read_compressed(stream);

		if (!more && !unzstd->in_frame)
			break;

		size_t status = ZSTD_decompressStream(unzstd->decoder, &out, &unzstd->in);

		unzstd->lost = ZSTD_isError(status);
		unzstd->in_frame = status != 0 && !unzstd->lost;
		if (unzstd->lost) {
			ZSTD_DCtx_reset(unzstd->decoder, ZSTD_reset_session_only);
			unzstd->in.pos += unzstd->in.pos < unzstd->in.size;
			stream->bad_bytes++;
		} else if (!more && out.pos == 0) {
			stream->cut = unzstd->in_frame;
			unzstd->in_frame = false;
		}
	}
	return out.pos;
}

size_t xr_stream_fill(struct xr_stream *stream, size_t want_bytes)
{
	size_t have = (size_t)(stream->end - stream->at);

	memmove(stream->window, stream->at, have);
	while (have < want_bytes) {
		if (stream->window_bytes < have + stream->read_bytes) {
			stream->window_bytes = 2 * have + stream->read_bytes;
			stream->window = g_realloc(stream->window, stream->window_bytes);
		}

		uint8_t *out = stream->window + have;
		size_t got = stream->unzstd ? decompress(stream, out, stream->read_bytes)
					    : read_file(stream, out, stream->read_bytes);

		if (!got)
			break;
		have += got;
		stream->end_offset += got;
	}
	stream->at = stream->window;
	stream->end = stream->window + have;
	return have;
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
