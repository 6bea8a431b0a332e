/* log.h: opens one XRay log file (basic, FDR or YAML; plain or compressed with zstd), and decodes
 * it into events. Nothing in the file is trusted.
 *
 * A log can be decoded many times, and gives the same events each time: bytes appended after it was
 * opened are ignored, and a pipe is first copied to a temporary file. Between decodings, a log of a
 * regular file holds no file descriptor. */
#ifndef XR_FORMAT_LOG_H
#define XR_FORMAT_LOG_H

#include "format/event.h"
#include "util/stream.h"

enum xr_log_format {
	XR_FORMAT_ANY,
	XR_FORMAT_BASIC,
	XR_FORMAT_FDR,
	XR_FORMAT_YAML,
};

/* What the decoder had to skip because the file is truncated or corrupt. */
struct xr_damage {
	uint64_t skipped_bytes;
	uint64_t places;
	uint64_t first_offset;
	char first_cause[160];
};

struct xr_log {
	char *path; /* "standard input" for "-" */
	enum xr_log_format format;
	struct xr_log_header header;
	bool ours; /* xrayd wrote it */
	bool compressed;
	uint64_t size_bytes; /* when it was opened */
	uint64_t base_bytes; /* where in the file it starts: see xr_log_split() */
	uint64_t modified_ns;
	struct xr_damage damage; /* as of the last decoding */

	int spool_fd;		       /* a temporary copy of the file, or -1 */
	int *shared_spool;	       /* a GRcBox with `spool_fd`, if several logs use that */
	struct xr_damage spool_damage; /* found while making that copy */
	uint64_t checked_bytes;	       /* see struct xr_stream */
	GArray *ranges; /* of an FDR log that xrayd did not write: its blocks, sorted by time */
};

/* "-" is standard input. A `format` other than XR_FORMAT_ANY refuses a log of another one. */
struct xr_log *xr_log_open(const char *path, enum xr_log_format format, GError **error);
void xr_log_close(struct xr_log *log);

/* Appends the log to `logs`, which takes ownership. If several processes share the file, it appends
 * a log for each instead. Such a log is the process's blocks and, in place of a header, the bytes
 * just before them. */
void xr_log_split(struct xr_log *log, GPtrArray *logs);

/* A copy that can be decoded while another thread decodes `log`, which xrayd must have written. It
 * borrows from `log`, and is not closed. */
static inline struct xr_log xr_log_twin(const struct xr_log *log)
{
	return (struct xr_log){ log->path,	 log->format,
				log->header,	 log->ours,
				log->compressed, log->size_bytes,
				log->base_bytes, .spool_fd = log->spool_fd };
}

struct xr_decoder {
	/* Set by the caller. Returning false stops the decoding, which then succeeds. */
	bool (*emit)(struct xr_decoder *decoder, const struct xr_event *event);

	/* Optional: whole blocks of one of our FDR logs, to decode in place of all. The damage in
	 * them is added to log->damage. */
	struct xr_extent extent;

	struct xr_log *log;
	struct xr_stream stream;
	uint64_t block_tsc; /* when the current FDR block began */
	GError **error;
};

/* Calls decoder->emit for every event that can be read, in order of time within each thread.
 * xrayd's notes (common/note.h) arrive as custom events. Damage does not make it fail: see
 * log->damage. */
bool xr_log_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error);

/* Opens the uncompressed bytes, from the header on. Closing the stream reports read errors. */
bool xr_log_open_stream(struct xr_log *log, struct xr_stream *stream, GError **error);
bool xr_log_close_stream(struct xr_log *log, struct xr_stream *stream, GError **error);

/* Describes log->damage in one sentence, for g_free(). Returns NULL if there is none. */
char *xr_log_describe_damage(const struct xr_log *log);

/* The rest is for the decoder of each format. One that returns false has set decoder->error. */
void xr_damage_add(struct xr_damage *damage, uint64_t offset, uint64_t skipped_bytes,
		   const char *cause);
bool xr_basic_decode(struct xr_decoder *decoder);
bool xr_fdr_decode(struct xr_decoder *decoder);
bool xr_yaml_decode(struct xr_decoder *decoder);
bool xr_yaml_read_header(struct xr_log *log, struct xr_stream *stream, GError **error);

/* Returns the offsets, as uint64_t, at which the second and each later process of a file begins. */
GArray *xr_fdr_find_processes(const struct xr_log *log, struct xr_stream *stream);

/* Moves the stream to the next bytes that look like the start of an FDR block, or to its end. */
void xr_fdr_skip_to_block(const struct xr_log *log, struct xr_stream *stream);

#endif
