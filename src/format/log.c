#include "format/log.h"

#include "common/units.h"
#include "util/errors.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
	PIPE_BYTES = 64 << 10,
};

static const char *const format_names[] = { "", "basic", "FDR", "YAML" };

static bool io_failed(const struct xr_log *log, int cause, GError **error)
{
	return XR_FAIL(error, "%s: %s", log->path, g_strerror(cause));
}

void xr_damage_add(struct xr_damage *damage, uint64_t offset, uint64_t skipped_bytes,
		   const char *cause)
{
	if (damage->places++ == 0 || offset < damage->first_offset) {
		damage->first_offset = offset;
		g_strlcpy(damage->first_cause, cause, sizeof(damage->first_cause));
	}
	damage->skipped_bytes += skipped_bytes;
}

char *xr_log_describe_damage(const struct xr_log *log)
{
	const struct xr_damage *damage = &log->damage;

	if (!damage->places)
		return NULL;
	return g_strdup_printf("%s is cut or damaged: skipped %" PRIu64 " bytes in %" PRIu64
			       " %s at offset %" PRIu64 " (%s); the rest was read",
			       log->path, damage->skipped_bytes, damage->places,
			       damage->places == 1 ? "place," : "places, the first",
			       log->base_bytes + damage->first_offset, damage->first_cause);
}

bool xr_log_open_stream(struct xr_log *log, struct xr_stream *stream, GError **error)
{
	int fd = log->spool_fd >= 0 ? log->spool_fd : open(log->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return io_failed(log, errno, error);
	xr_stream_init(stream, fd, log->size_bytes, log->compressed);
	stream->base = log->base_bytes;
	stream->checked_bytes = log->checked_bytes;
	log->damage = log->spool_damage;
	return true;
}

bool xr_log_close_stream(struct xr_log *log, struct xr_stream *stream, GError **error)
{
	log->checked_bytes = stream->checked_bytes;
	if (stream->bad_bytes)
		xr_damage_add(&log->damage, stream->first_hole, stream->bad_bytes,
			      "a zstd frame is corrupt, or fails its checksum");
	if (stream->cut)
		xr_damage_add(&log->damage, stream->end_offset, 0,
			      "the file ends inside a zstd frame");
	if (stream->fd != log->spool_fd)
		close(stream->fd);
	xr_stream_fini(stream);
	return !stream->error || io_failed(log, stream->error, error);
}

static bool spool_pipe(struct xr_log *log, int fd, GError **error)
{
	char chunk[PIPE_BYTES];

	if (isatty(fd))
		return XR_FAIL(error, "%s is a terminal, not a trace", log->path);
	log->spool_fd = xr_spool_open(error);
	while (log->spool_fd >= 0) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, PIPE_BYTES));

		if (got <= 0)
			return got == 0 || io_failed(log, errno, error);
		if (!xr_spool_write(log->spool_fd, chunk, (size_t)got, error))
			break;
		/* No log starts with two zero bytes. Stop now: /dev/zero would never end. */
		if (log->size_bytes == 0 && got > 1 && !chunk[0] && !chunk[1])
			return XR_FAIL(error, "%s is not an XRay log", log->path);
		log->size_bytes += (uint64_t)got;
	}
	return false;
}

static bool inspect_file(struct xr_log *log, int fd, GError **error)
{
	struct stat status;
	uint32_t magic = 0;

	if (fd < 0 || fstat(fd, &status) != 0)
		return io_failed(log, errno, error);
	log->modified_ns =
		(uint64_t)status.st_mtim.tv_sec * XR_NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
	if (!S_ISREG(status.st_mode)) {
		if (!spool_pipe(log, fd, error))
			return false;
		fd = log->spool_fd;
	} else {
		log->size_bytes = (uint64_t)status.st_size;
		if (fd == STDIN_FILENO)
			log->spool_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	}
	log->compressed = pread(fd, &magic, sizeof(magic), 0) == sizeof(magic) &&
			  (magic == ZSTD_MAGICNUMBER ||
			   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
	return true;
}

static bool check_version(const struct xr_log *log, GError **error)
{
	unsigned newest = log->format == XR_FORMAT_BASIC ? XR_BASIC_VERSION : XR_FDR_VERSION;

	return (log->header.version >= 1 && log->header.version <= newest) ||
	       XR_FAIL(error, "%s: unknown version %u of the %s log format; 1 to %u are read",
		       log->path, log->header.version, format_names[log->format], newest);
}

static bool read_header(struct xr_log *log, struct xr_stream *stream, GError **error)
{
	struct xr_log_header *header = &log->header;
	size_t have = xr_stream_peek(stream, sizeof(*header));

	memcpy(header, stream->at, MIN(have, sizeof(*header)));
	if (stream->error)
		return io_failed(log, stream->error, error);
	if (stream->bad_bytes && stream->first_hole == 0)
		return XR_FAIL(error,
			       "%s: its first zstd frame, which holds the log's header, is damaged",
			       log->path);
	if (have == 0)
		return XR_FAIL(error,
			       stream->cut ? "%s: its zstd data is cut or damaged" : "%s is empty",
			       log->path);
	if (memcmp(header, ELFMAG, SELFMAG) == 0)
		return XR_FAIL(error, "%s is a program, not an XRay log", log->path);
	if (header->type > XR_LOG_FDR || header->version > UINT8_MAX ||
	    have < sizeof(header->version)) {
		log->format = XR_FORMAT_YAML;
		return xr_yaml_read_header(log, stream, error);
	}
	if (header->version == 0)
		return XR_FAIL(error, "%s is not an XRay log", log->path);
	if (have < sizeof(*header))
		return XR_FAIL(error, "%s is cut inside the header of an XRay log", log->path);
	log->format = header->type == XR_LOG_FDR ? XR_FORMAT_FDR : XR_FORMAT_BASIC;
	log->ours = memcmp(header->writer, XR_LOG_WRITER, sizeof(header->writer)) == 0;
	return true;
}

static bool identify(struct xr_log *log, GError **error)
{
	struct xr_stream stream;

	if (!xr_log_open_stream(log, &stream, error))
		return false;

	bool known = read_header(log, &stream, error) && check_version(log, error);

	xr_log_close_stream(log, &stream, NULL);
	return known;
}

/* Decompresses the log into a temporary file, for the decoders that need to seek. */
static bool spool_uncompressed(struct xr_log *log, GError **error)
{
	struct xr_stream stream;

	if (!xr_log_open_stream(log, &stream, error))
		return false;

	int fd = xr_spool_open(error);
	bool good = fd >= 0;

	for (size_t have; good && (have = xr_stream_peek(&stream, 1)); stream.at += have)
		good = xr_spool_write(fd, stream.at, have, error);
	good = xr_log_close_stream(log, &stream, good ? error : NULL) && good;
	if (log->spool_fd >= 0)
		close(log->spool_fd);
	log->spool_fd = fd;
	log->spool_damage = log->damage;
	log->size_bytes = stream.end_offset;
	log->compressed = false;
	return good;
}

static bool is_shared(const struct xr_log *log)
{
	return log->ours && log->format == XR_FORMAT_FDR && log->header.flags & XR_LOG_SHARED;
}

static bool prepare(struct xr_log *log, enum xr_log_format format, GError **error)
{
	if (!identify(log, error))
		return false;
	if (format != XR_FORMAT_ANY && format != log->format)
		return XR_FAIL(error, "%s is in the %s format, not %s", log->path,
			       format_names[log->format], format_names[format]);
	if (log->compressed && (!log->ours || is_shared(log)) && log->format != XR_FORMAT_BASIC)
		return spool_uncompressed(log, error);
	return true;
}

struct xr_log *xr_log_open(const char *path, enum xr_log_format format, GError **error)
{
	struct xr_log *log = g_new0(struct xr_log, 1);
	bool is_stdin = strcmp(path, "-") == 0;

	log->path = g_strdup(is_stdin ? "standard input" : path);
	log->spool_fd = -1;

	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	bool taken = inspect_file(log, fd, error);

	if (fd >= 0 && !is_stdin)
		close(fd);
	if (taken && prepare(log, format, error))
		return log;
	xr_log_close(log);
	return NULL;
}

static void close_spool(void *fd)
{
	close(*(int *)fd);
}

void xr_log_close(struct xr_log *log)
{
	if (!log)
		return;
	if (log->shared_spool)
		g_rc_box_release_full(log->shared_spool, close_spool);
	else if (log->spool_fd >= 0)
		close(log->spool_fd);
	g_clear_pointer(&log->ranges, g_array_unref);
	g_free(log->path);
	g_free(log);
}

void xr_log_split(struct xr_log *log, GPtrArray *logs)
{
	struct xr_stream stream;

	/* The first pass reports any error. */
	g_ptr_array_add(logs, log);
	if (!is_shared(log) || !xr_log_open_stream(log, &stream, NULL))
		return;

	g_autoptr(GArray) starts = xr_fdr_find_processes(log, &stream);
	uint64_t file_bytes = log->size_bytes;

	xr_log_close_stream(log, &stream, NULL);
	log->header.flags &= ~(uint32_t)XR_LOG_SHARED;
	if (log->spool_fd >= 0)
		log->shared_spool = g_rc_box_dup(sizeof(log->spool_fd), &log->spool_fd);
	for (guint i = 0; i < starts->len; i++) {
		uint64_t start = g_array_index(starts, uint64_t, i);
		struct xr_log *next = g_memdup2(log, sizeof(*log));

		log->size_bytes = start - log->base_bytes;
		next->path = g_strdup(log->path);
		next->base_bytes = start - sizeof(log->header);
		next->size_bytes = file_bytes - next->base_bytes;
		if (next->shared_spool)
			g_rc_box_acquire(next->shared_spool);
		g_ptr_array_add(logs, log = next);
	}
}

bool xr_log_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error)
{
	const struct xr_damage damage = log->damage;
	const uint64_t checked_bytes = log->checked_bytes;

	decoder->log = log;
	decoder->error = error;
	if (!xr_log_open_stream(log, &decoder->stream, error))
		return false;
	if (decoder->extent.end_position) {
		xr_stream_restrict(&decoder->stream, &decoder->extent);
		log->damage = damage;
	}

	bool good = log->format == XR_FORMAT_FDR     ? xr_fdr_decode(decoder)
		    : log->format == XR_FORMAT_BASIC ? xr_basic_decode(decoder)
						     : xr_yaml_decode(decoder);

	if (decoder->extent.end_position)
		decoder->stream.checked_bytes = checked_bytes;
	return xr_log_close_stream(log, &decoder->stream, good ? error : NULL) && good;
}
