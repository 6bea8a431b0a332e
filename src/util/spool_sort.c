#include "util/spool_sort.h"

#include "util/errors.h"
#include "util/stream.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	WRITE_BYTES = 256 << 10,
	CURSOR_READ_BYTES = 16 << 10,
	RECORDS_PER_PROGRESS_CALL = 1 << 16,
};

/* Comes before each record in the temporary file. */
struct __attribute__((packed)) record_head {
	uint64_t key;
	uint32_t size_bytes;
};

/* A part of the temporary file whose records are in order: one input of the merge. */
struct sorted_range {
	uint64_t key; /* of its next record */
	uint64_t start;
	uint64_t end;
	struct xr_stream *stream; /* while it is being merged */
};

struct xr_spool_sort {
	void (*progress)(uint64_t done_bytes, uint64_t total_bytes);
	int fd;
	GError *error;
	uint64_t size_bytes;
	uint64_t last_key;
	GArray *ranges;
	GString *pending; /* not yet in the file */
};

struct xr_spool_sort *xr_spool_sort_new(void (*progress)(uint64_t done_bytes, uint64_t total_bytes),
					GError **error)
{
	int fd = xr_spool_open(error);

	if (fd < 0)
		return NULL;

	struct xr_spool_sort *sort = g_new0(struct xr_spool_sort, 1);

	sort->progress = progress;
	sort->fd = fd;
	sort->pending = g_string_new(NULL);
	sort->ranges = g_array_new(FALSE, FALSE, sizeof(struct sorted_range));
	return sort;
}

void xr_spool_sort_free(struct xr_spool_sort *sort)
{
	if (!sort)
		return;
	g_clear_error(&sort->error);
	g_array_unref(sort->ranges);
	g_string_free(sort->pending, TRUE);
	close(sort->fd);
	g_free(sort);
}

static void flush(struct xr_spool_sort *sort)
{
	if (!sort->error)
		xr_spool_write(sort->fd, sort->pending->str, sort->pending->len, &sort->error);
	g_string_truncate(sort->pending, 0);
}

void *xr_spool_sort_add(struct xr_spool_sort *sort, uint64_t key, size_t size_bytes)
{
	const struct record_head head = { key, (uint32_t)size_bytes };

	if (sort->pending->len >= WRITE_BYTES)
		flush(sort);
	if (key < sort->last_key || sort->ranges->len == 0) {
		struct sorted_range range = { key, .start = sort->size_bytes };

		g_array_append_val(sort->ranges, range);
	}
	sort->size_bytes += sizeof(head) + size_bytes;
	sort->last_key = key;
	g_array_index(sort->ranges, struct sorted_range, sort->ranges->len - 1).end =
		sort->size_bytes;

	size_t at = sort->pending->len;

	g_string_set_size(sort->pending, at + sizeof(head) + size_bytes);
	return mempcpy(sort->pending->str + at, &head, sizeof(head));
}

bool xr_spool_sort_has_failed(const struct xr_spool_sort *sort)
{
	return sort->error != NULL;
}

static bool report_error(const struct xr_spool_sort *sort, GError **error)
{
	if (sort->error)
		g_propagate_error(error, g_error_copy(sort->error));
	return !sort->error;
}

bool xr_spool_sort_flush(struct xr_spool_sort *sort, GError **error)
{
	flush(sort);
	return report_error(sort, error);
}

static bool precedes(const struct sorted_range *a, const struct sorted_range *b)
{
	return a->key != b->key ? a->key < b->key : a->start < b->start;
}

static void sift_down(struct sorted_range *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[at]))
			return;

		struct sorted_range lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

static void release_range(struct sorted_range *range)
{
	if (range->stream)
		xr_stream_fini(range->stream);
	g_clear_pointer(&range->stream, g_free);
}

/* Reads the range's next record. It also reads the head of the one after, for its key. */
static bool load(struct xr_spool_sort *sort, struct sorted_range *range, struct record_head *head)
{
	if (!range->stream) {
		range->stream = g_new(struct xr_stream, 1);
		xr_stream_init(range->stream, sort->fd, 0, false);
		xr_stream_seek(range->stream, range->start, range->end);
		range->stream->read_bytes = CURSOR_READ_BYTES;
	}

	struct xr_stream *stream = range->stream;

	if (xr_stream_peek(stream, sizeof(*head)) >= sizeof(*head)) {
		memcpy(head, stream->at, sizeof(*head));
		if (xr_stream_peek(stream, 2 * sizeof(*head) + head->size_bytes) >=
			    sizeof(*head) + head->size_bytes &&
		    !stream->error)
			return true;
	}
	return XR_FAIL(&sort->error, "cannot read a temporary file back: %s",
		       g_strerror(stream->error ? stream->error : EIO));
}

static void merge(struct xr_spool_sort *sort, xr_record_sink *take, void *data)
{
	struct sorted_range *heap = (struct sorted_range *)sort->ranges->data;
	size_t count = sort->ranges->len;
	uint64_t records = 0, done_bytes = 0;
	struct record_head head;

	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count && load(sort, heap, &head)) {
		struct xr_stream *stream = heap->stream;

		if (!take(data, head.key, stream->at + sizeof(head), head.size_bytes))
			break;
		if (sort->progress && ++records % RECORDS_PER_PROGRESS_CALL == 0)
			sort->progress(done_bytes, sort->size_bytes);
		done_bytes += sizeof(head) + head.size_bytes;
		stream->at += sizeof(head) + head.size_bytes;
		if ((size_t)(stream->end - stream->at) >= sizeof(head)) {
			memcpy(&heap->key, stream->at, sizeof(heap->key));
		} else {
			release_range(heap);
			*heap = heap[--count];
		}
		sift_down(heap, count, 0);
	}
	while (count)
		release_range(&heap[--count]);
	if (sort->progress)
		sort->progress(sort->size_bytes, sort->size_bytes);
}

bool xr_spool_sort_merge(struct xr_spool_sort *sort, xr_record_sink *take, void *data,
			 GError **error)
{
	if (!xr_spool_sort_flush(sort, error))
		return false;
	merge(sort, take, data);
	return report_error(sort, error);
}
