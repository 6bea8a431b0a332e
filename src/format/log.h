/* log.h: one log file, of any format, as a sequence of events. Nothing in the file is trusted.
 * It can be decoded any number of times and gives the same events, though the file may grow:
 * a pipe is copied to a temporary file first. It holds no descriptor for a regular file. */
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

/* What a decoding had to leave out. */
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
	uint64_t modified_ns;
	struct xr_damage damage; /* as of the last decoding */

	int spool_fd;
	struct xr_damage spool_damage;
	GArray *ranges; /* of an FDR log that is not ours: its blocks in time order */
};

/* "-" is standard input. A `format` other than XR_FORMAT_ANY refuses a log of another one. */
struct xr_log *xr_log_open(const char *path, enum xr_log_format format, GError **error);
void xr_log_close(struct xr_log *log);

struct xr_decoder {
	/* Set by the caller. Returning false stops the decoding, which then succeeds. */
	bool (*emit)(struct xr_decoder *decoder, const struct xr_event *event);

	struct xr_log *log;
	struct xr_stream stream;
	uint64_t block_tsc; /* when the FDR block at hand began */
	GError **error;
};

/* Emits every event that can be read, each thread's in the order in which they happened. Notes come
 * as the custom events that they are. Damage is no failure: see log->damage. */
bool xr_log_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error);

/* The plain bytes, from the header on. Close it with xr_log_close_stream(), which reports errors.
 */
bool xr_log_open_stream(struct xr_log *log, struct xr_stream *stream, GError **error);
bool xr_log_close_stream(struct xr_log *log, struct xr_stream *stream, GError **error);

/* One sentence on log->damage for g_free(), or NULL if there was none. */
char *xr_log_describe_damage(const struct xr_log *log);

/* For the decoders, which return false only after setting decoder->error. */
void xr_damage_add(struct xr_damage *damage, uint64_t offset, uint64_t skipped_bytes,
		   const char *cause);
bool xr_basic_decode(struct xr_decoder *decoder);
bool xr_fdr_decode(struct xr_decoder *decoder);
bool xr_yaml_decode(struct xr_decoder *decoder);
bool xr_yaml_read_header(struct xr_log *log, struct xr_stream *stream, GError **error);

#endif
