#include "analysis/line_spool.h"

#include "util/errors.h"
#include "util/stream.h"

#include <errno.h>
#include <unistd.h>

static void put(GString *out, const void *bytes, size_t size_bytes)
{
	if (size_bytes)
		g_string_append_len(out, bytes, (gssize)size_bytes);
}

static size_t mark_bytes(const struct xr_mark *mark)
{
	return sizeof(*mark) + mark->size_bytes + 1;
}

/* A batch has its lines, and then what each of them points to. */
bool xr_line_spool_write(int fd, const struct xr_line *lines, uint32_t count,
			 struct xr_line_batch *batch, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	size_t lines_bytes = count * sizeof(*lines);

	for (const struct xr_line *line = lines; line < lines + count; line++) {
		if (line->mark)
			put(out, line->mark, mark_bytes(line->mark));
		if (line->values)
			put(out, line->values, sizeof(*line->values));
		for (int side = 0; line->values && side < XR_VALUE_SIDES; side++)
			put(out, line->values->stored[side], line->values->stored_bytes[side]);
	}
	*batch = (struct xr_line_batch){ (uint64_t)lseek(fd, 0, SEEK_CUR),
					 (uint32_t)(lines_bytes + out->len), count };
	return xr_spool_write(fd, lines, lines_bytes, error) &&
	       xr_spool_write(fd, out->str, out->len, error);
}

static struct xr_mark *take_mark(const char **at)
{
	struct xr_mark head;

	memcpy(&head, *at, sizeof(head));
	*at += mark_bytes(&head);
	return g_memdup2(*at - mark_bytes(&head), mark_bytes(&head));
}

static struct xr_values *take_values(const char **at)
{
	struct xr_values head, *values = NULL;

	memcpy(&head, *at, sizeof(head));
	*at += sizeof(head);
	for (enum xr_value_side side = 0; side < XR_VALUE_SIDES; side++) {
		if (head.stored[side])
			xr_values_store(&values, head.signature, side, *at,
					head.stored_bytes[side]);
		*at += head.stored_bytes[side];
	}
	return values;
}

GArray *xr_line_spool_read(int fd, const struct xr_line_batch *batch, GError **error)
{
	g_autofree struct xr_line *stored = g_malloc(batch->size_bytes);
	const char *at = (const char *)(stored + batch->lines);
	ssize_t got = pread(fd, stored, batch->size_bytes, (off_t)batch->offset);

	if (got != batch->size_bytes) {
		xr_fail(error, EIO, "cannot read a temporary file back: %s",
			g_strerror(got < 0 ? errno : EIO));
		return NULL;
	}
	for (struct xr_line *line = stored; line < stored + batch->lines; line++) {
		if (line->mark)
			line->mark = take_mark(&at);
		if (line->values)
			line->values = take_values(&at);
	}
	return g_array_append_vals(xr_lines_new(), stored, batch->lines);
}
