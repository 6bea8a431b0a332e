#include "llvm_compat/sorter.h"

#include "trace/events.h"
#include "util/errors.h"

#include <errno.h>
#include <unistd.h>

enum {
	WRITE_BYTES = 256 << 10,
	CURSOR_READ_BYTES = 16 << 10,
	EVENTS_PER_PROGRESS_CALL = 1 << 16,
};

/* An event in the temporary file. Its `size_bytes` bytes of data follow it. */
struct stored_event {
	uint64_t tsc;
	uint32_t thread;
	uint32_t id;
	uint32_t pid;
	uint32_t size_bytes;
	uint16_t cpu;
	uint16_t type;
	uint32_t kind;
};

/* A part of the temporary file whose events are in order: one input of the merge. */
struct sorted_range {
	uint64_t tsc; /* of its next event */
	uint64_t start;
	uint64_t end;
	struct xr_stream *stream; /* while it is being merged */
};

struct xr_sorter {
	struct xr_trace *trace;
	int fd;
	GError *error;
	uint64_t size_bytes;
	uint64_t last_tsc;
	GArray *ranges;
	GString *pending; /* not yet in the file */
};

/* Sets *last_tsc to UINT64_MAX, and stops, at the first event that is out of order. */
static bool check_order(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_event *event)
{
	uint64_t *last_tsc = data;
	struct xr_event first = *event;

	if (xr_event_is_bookkeeping(event))
		return true;
	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	*last_tsc = first.tsc < *last_tsc ? UINT64_MAX : MAX(event->end_tsc, first.tsc);
	return *last_tsc != UINT64_MAX;
}

bool xr_sorter_new_if_needed(struct xr_trace *trace, struct xr_sorter **sorter, GError **error)
{
	uint64_t last_tsc = 0;

	if (!xr_events_read(trace, &(struct xr_event_visitor){ .event = check_order }, &last_tsc,
			    error))
		return false;
	if (last_tsc != UINT64_MAX)
		return true;

	int fd = xr_spool_open(error);

	if (fd < 0)
		return false;
	*sorter = g_new0(struct xr_sorter, 1);
	(*sorter)->trace = trace;
	(*sorter)->fd = fd;
	(*sorter)->pending = g_string_new(NULL);
	(*sorter)->ranges = g_array_new(FALSE, FALSE, sizeof(struct sorted_range));
	return true;
}

static void flush(struct xr_sorter *sorter)
{
	if (!sorter->error)
		xr_spool_write(sorter->fd, sorter->pending->str, sorter->pending->len,
			       &sorter->error);
	g_string_truncate(sorter->pending, 0);
}

bool xr_sorter_add(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct xr_sorter *sorter = data;
	struct stored_event stored = {
		event->tsc, thread->index, event->id,  event->pid, (uint32_t)event->size_bytes,
		event->cpu, event->type,   event->kind
	};

	if (event->tsc < sorter->last_tsc || sorter->ranges->len == 0) {
		struct sorted_range range = { event->tsc, .start = sorter->size_bytes };

		g_array_append_val(sorter->ranges, range);
	}
	g_string_append_len(sorter->pending, (const char *)&stored, sizeof(stored));
	g_string_append_len(sorter->pending, (const char *)event->data, (gssize)event->size_bytes);
	if (sorter->pending->len >= WRITE_BYTES)
		flush(sorter);
	sorter->size_bytes += sizeof(stored) + event->size_bytes;
	sorter->last_tsc = event->tsc;
	g_array_index(sorter->ranges, struct sorted_range, sorter->ranges->len - 1).end =
		sorter->size_bytes;
	return !sorter->error;
}

static bool precedes(const struct sorted_range *a, const struct sorted_range *b)
{
	return a->tsc != b->tsc ? a->tsc < b->tsc : a->start < b->start;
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

/* Reads the range's next event. It also reads the header of the one after, for its time. */
static bool load(struct xr_sorter *sorter, struct sorted_range *range, struct stored_event *stored)
{
	if (!range->stream) {
		range->stream = g_new(struct xr_stream, 1);
		xr_stream_init(range->stream, sorter->fd, 0, false);
		xr_stream_seek(range->stream, range->start, range->end);
		range->stream->read_bytes = CURSOR_READ_BYTES;
	}

	struct xr_stream *stream = range->stream;

	if (xr_stream_peek(stream, sizeof(*stored)) >= sizeof(*stored)) {
		memcpy(stored, stream->at, sizeof(*stored));
		if (xr_stream_peek(stream, 2 * sizeof(*stored) + stored->size_bytes) >=
			    sizeof(*stored) + stored->size_bytes &&
		    !stream->error)
			return true;
	}
	return XR_FAIL(&sorter->error, "cannot read a temporary file back: %s",
		       g_strerror(stream->error ? stream->error : EIO));
}

static void merge(struct xr_sorter *sorter, xr_event_sink *take, void *data)
{
	void (*progress)(uint64_t, uint64_t) = sorter->trace->options.progress;
	struct sorted_range *heap = (struct sorted_range *)sorter->ranges->data;
	size_t count = sorter->ranges->len;
	uint64_t events = 0, done_bytes = 0;
	struct stored_event stored;

	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count && load(sorter, heap, &stored)) {
		struct xr_thread *thread = sorter->trace->threads->pdata[stored.thread];
		struct xr_stream *stream = heap->stream;
		struct xr_event event = { stored.kind,
					  stored.cpu,
					  stored.type,
					  stored.pid,
					  thread->tid,
					  stored.id,
					  stored.tsc,
					  stream->at + sizeof(stored),
					  .size_bytes = stored.size_bytes };

		if (!take(data, thread, &event))
			break;
		if (progress && ++events % EVENTS_PER_PROGRESS_CALL == 0)
			progress(done_bytes, sorter->size_bytes);
		done_bytes += sizeof(stored) + stored.size_bytes;
		stream->at = event.data + stored.size_bytes;
		if ((size_t)(stream->end - stream->at) >= sizeof(stored)) {
			heap->tsc = xr_load_u64(stream->at);
		} else {
			release_range(heap);
			*heap = heap[--count];
		}
		sift_down(heap, count, 0);
	}
	while (count)
		release_range(&heap[--count]);
	if (progress)
		progress(sorter->size_bytes, sorter->size_bytes);
}

bool xr_sorter_finish(struct xr_sorter *sorter, bool good, xr_event_sink *take, void *data,
		      GError **error)
{
	if (!sorter)
		return good;
	flush(sorter);
	if (good && !sorter->error)
		merge(sorter, take, data);
	if (sorter->error)
		g_propagate_error(good ? error : NULL, sorter->error);
	good = good && !sorter->error;
	g_array_unref(sorter->ranges);
	g_string_free(sorter->pending, TRUE);
	close(sorter->fd);
	g_free(sorter);
	return good;
}
