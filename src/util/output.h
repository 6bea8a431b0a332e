/* output.h: a fast buffered writer for large results. A regular file gets its name only once it is
 * complete, so a failure or Ctrl-C leaves the old file in place. After a write error, later writes
 * are ignored, and xr_output_close() reports the error. */
#ifndef XR_UTIL_OUTPUT_H
#define XR_UTIL_OUTPUT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
	XR_OUTPUT_BYTES = 256 << 10,
	XR_DECIMAL_BYTES = 20,
};

struct xr_output {
	char *at;
	char *end;
	bool failed; /* a struct xr_call_visitor's `stop` may point here */

	int error;
	int fd;
	bool unnamed;
	char *path;
	char buffer[];
};

/* Opens `path` for writing. NULL or "-" means stdout. */
struct xr_output *xr_output_open(const char *path, GError **error);

/* Flushes and frees the writer. Unless `keep` is set, a regular file is discarded. */
bool xr_output_close(struct xr_output *out, bool keep, GError **error);

void xr_output_flush(struct xr_output *out);
void xr_output_write(struct xr_output *out, const void *bytes, size_t size_bytes);
void xr_output_printf(struct xr_output *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline void xr_output_text(struct xr_output *out, const char *text)
{
	xr_output_write(out, text, strlen(text));
}

/* Returns room for `size_bytes`, at most XR_OUTPUT_BYTES. After writing there, set out->at to the
 * byte after the last one written. */
static inline char *xr_output_reserve(struct xr_output *out, size_t size_bytes)
{
	if ((size_t)(out->end - out->at) < size_bytes)
		xr_output_flush(out);
	return out->at;
}

/* Each returns the byte after what it wrote. A number needs XR_DECIMAL_BYTES of room. */
#define XR_PUT_LITERAL(at, literal) ((char *)mempcpy(at, "" literal, sizeof(literal) - 1))
char *xr_put_decimal(char *at, uint64_t number);
char *xr_put_digits(char *at, uint64_t number, unsigned digits); /* the last ones, zero-padded */

#endif
