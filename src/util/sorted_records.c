#include "util/sorted_records.h"

#include "util/errors.h"
#include "util/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	BATCH_BYTES = 4 << 20,
	READ_BYTES = 16 << 10,
};

/* It comes before each record in the file. */
struct header {
	uint64_t key;
	uint32_t at; /* in the batch's bytes */
	uint32_t size_bytes;
};

struct xr_sorted_records {
	uint64_t wanted;
	uint64_t highest_key; /* a record with a higher one is not among those wanted */
	GArray *headers;      /* of the batch in memory */
	GString *bytes;
	GCompareFunc break_tie; /* may be NULL */
	int fd;
	GArray *ends; /* uint64_t: where each batch ends in the file */
	GError *error;
};

/* One batch of the file while it is merged. */
struct cursor {
	struct header next;
	struct xr_stream stream;
};

struct xr_sorted_records *xr_sorted_records_new(uint64_t wanted)
{
	struct xr_sorted_records *self = g_new(struct xr_sorted_records, 1);

	*self = (struct xr_sorted_records){
		.wanted = wanted ? wanted : UINT64_MAX,
		.highest_key = UINT64_MAX,
		.headers = g_array_new(FALSE, FALSE, sizeof(struct header)),
		.bytes = g_string_new(NULL),
		.fd = -1,
		.ends = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
	};
	return self;
}

void xr_sorted_records_free(struct xr_sorted_records *records)
{
	if (!records)
		return;
	if (records->fd >= 0)
		close(records->fd);
	g_array_unref(records->headers);
	g_string_free(records->bytes, TRUE);
	g_array_unref(records->ends);
	g_clear_error(&records->error);
	g_free(records);
}

void xr_sorted_records_break_ties(struct xr_sorted_records *records, GCompareFunc compare)
{
	records->break_tie = compare;
}

static int compare_records(const struct xr_sorted_records *self, uint64_t left_key,
			   const void *left, uint64_t right_key, const void *right)
{
	if (left_key != right_key)
		return left_key < right_key ? -1 : 1;
	return self->break_tie ? self->break_tie(left, right) : 0;
}

static int by_key(const void *left, const void *right, void *data)
{
	const struct xr_sorted_records *self = data;
	const struct header *a = left, *b = right;

	return compare_records(self, a->key, self->bytes->str + a->at, b->key,
			       self->bytes->str + b->at);
}

static const struct header *sort_batch(struct xr_sorted_records *self)
{
	g_array_sort_with_data(self->headers, by_key, self);
	if (self->headers->len >= self->wanted) {
		g_array_set_size(self->headers, (guint)self->wanted);
		self->highest_key =
			g_array_index(self->headers, struct header, self->wanted - 1).key;
	}
	return (const struct header *)self->headers->data;
}

static uint64_t start_of_batch(const struct xr_sorted_records *self, unsigned index)
{
	return index ? g_array_index(self->ends, uint64_t, index - 1) : 0;
}

static void write_batch(struct xr_sorted_records *self)
{
	const struct header *headers = sort_batch(self);
	g_autoptr(GString) out = g_string_new(NULL);

	for (unsigned i = 0; i < self->headers->len; i++) {
		g_string_append_len(out, (const char *)&headers[i], sizeof(*headers));
		g_string_append_len(out, self->bytes->str + headers[i].at, headers[i].size_bytes);
	}
	g_array_set_size(self->headers, 0);
	g_string_truncate(self->bytes, 0);
	if (self->fd < 0)
		self->fd = xr_spool_open(&self->error);

	uint64_t end = start_of_batch(self, self->ends->len) + out->len;

	if (self->fd >= 0 && xr_spool_write(self->fd, out->str, out->len, &self->error))
		g_array_append_val(self->ends, end);
}

void xr_sorted_records_add(struct xr_sorted_records *records, uint64_t key, const void *head,
			   size_t head_bytes, const char *tail)
{
	if (records->error || key > records->highest_key)
		return;

	size_t tail_bytes = strlen(tail) + 1;
	struct header header = { key, (uint32_t)records->bytes->len,
				 (uint32_t)(head_bytes + tail_bytes) };

	g_array_append_val(records->headers, header);
	g_string_append_len(records->bytes, head, (gssize)head_bytes);
	g_string_append_len(records->bytes, tail, (gssize)tail_bytes);
	if (records->bytes->len >= BATCH_BYTES)
		write_batch(records);
}

/* Brings the cursor's next record to stream.at. Returns false at the batch's end, or on an error.
 */
static bool load(struct xr_sorted_records *self, struct cursor *cursor)
{
	struct xr_stream *stream = &cursor->stream;

	if (xr_stream_peek(stream, sizeof(cursor->next)) >= sizeof(cursor->next)) {
		memcpy(&cursor->next, stream->at, sizeof(cursor->next));
		stream->at += sizeof(cursor->next);
		if (xr_stream_peek(stream, cursor->next.size_bytes) >= cursor->next.size_bytes)
			return true;
	}
	if (xr_stream_offset(stream) != stream->limit && !self->error)
		return XR_FAIL(&self->error, "cannot read a temporary file back: %s",
			       g_strerror(stream->error ? stream->error : EIO));
	return false;
}

/* The cursors lie in one array, in the order of their batches. */
static int by_next_key(const void *left, const void *right, void *self)
{
	const struct cursor *a = left, *b = right;
	int order = compare_records(self, a->next.key, a->stream.at, b->next.key, b->stream.at);

	return order ? order : (left > right) - (left < right);
}

static void merge(struct xr_sorted_records *self, void (*take)(const char *, void *), void *data)
{
	g_autofree struct cursor *cursors = g_new(struct cursor, self->ends->len);
	g_autoptr(GSequence) queue = g_sequence_new(NULL);

	for (unsigned i = 0; i < self->ends->len; i++) {
		xr_stream_init(&cursors[i].stream, self->fd, 0, false);
		xr_stream_seek(&cursors[i].stream, start_of_batch(self, i),
			       start_of_batch(self, i + 1));
		cursors[i].stream.read_bytes = READ_BYTES;
		if (load(self, &cursors[i]))
			g_sequence_insert_sorted(queue, &cursors[i], by_next_key, self);
	}
	for (uint64_t left = self->wanted; left && !g_sequence_is_empty(queue) && !self->error;
	     left--) {
		GSequenceIter *first = g_sequence_get_begin_iter(queue);
		struct cursor *cursor = g_sequence_get(first);

		take((const char *)cursor->stream.at, data);
		cursor->stream.at += cursor->next.size_bytes;
		if (load(self, cursor))
			g_sequence_sort_changed(first, by_next_key, self);
		else
			g_sequence_remove(first);
	}
	for (unsigned i = 0; i < self->ends->len; i++)
		xr_stream_fini(&cursors[i].stream);
}

bool xr_sorted_records_read(struct xr_sorted_records *records,
			    void (*take)(const char *record, void *data), void *data,
			    GError **error)
{
	if (records->ends->len && records->headers->len)
		write_batch(records);

	const struct header *headers = sort_batch(records);

	for (unsigned i = 0; i < records->headers->len; i++)
		take(records->bytes->str + headers[i].at, data);
	if (records->ends->len && !records->error)
		merge(records, take, data);
	return !records->error || XR_FAIL(error, "%s", records->error->message);
}
