#include "llvm_compat/sorter.h"

#include "trace/events.h"
#include "util/error.h"

#include <errno.h>
#include <unistd.h>

enum {
	WRITE_BYTES = 256 << 10,
	CURSOR_READ_BYTES = 16 << 10,
	EVENTS_TO_A_PROGRESS_CALL = 1 << 16,
};

/* Its data follows. */
struct stored {
	uint64_t tsc;
	uint32_t thread;
	uint32_t id;
	uint32_t pid;
	uint32_t size_bytes;
	uint16_t cpu;
	uint16_t type;
	uint32_t kind;
};

struct stretch {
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
	GArray *stretches;
	size_t pending_bytes;
	uint8_t pending[WRITE_BYTES];
};

static bool check_order(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			const struct xr_event *event)
{
	uint64_t *last_tsc = data;
	struct xr_event first = *event;

	if (event->kind == XR_EV_GAP || event->kind == XR_EV_REOPEN)
		return true;
	if (event->kind == XR_EV_RUN)
		xr_run_next(&first);
	*last_tsc = first.tsc < *last_tsc ? UINT64_MAX : MAX(event->end_tsc, first.tsc);
	return *last_tsc != UINT64_MAX;
}

bool xr_sorter_is_needed(struct xr_trace *trace, bool *needed, GError **error)
{
	uint64_t last_tsc = 0;
	bool good = xr_events_read(trace, &(struct xr_event_visitor){ .event = check_order },
				   &last_tsc, error);

	*needed = last_tsc == UINT64_MAX;
	return good;
}

struct xr_sorter *xr_sorter_new(struct xr_trace *trace, GError **error)
{
	int fd = xr_spool_open(error);

	if (fd < 0)
		return NULL;

	struct xr_sorter *sorter = g_new0(struct xr_sorter, 1);

	sorter->trace = trace;
	sorter->fd = fd;
	sorter->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
	return sorter;
}

static void spool(struct xr_sorter *sorter, const void *bytes, size_t size_bytes)
{
	if (!sorter->error)
		xr_spool_write(sorter->fd, bytes, size_bytes, &sorter->error);
}

static void flush(struct xr_sorter *sorter)
{
	spool(sorter, sorter->pending, sorter->pending_bytes);
	sorter->pending_bytes = 0;
}

static inline void store(struct xr_sorter *sorter, const void *bytes, size_t size_bytes)
{
	sorter->size_bytes += size_bytes;
	if (size_bytes > WRITE_BYTES - sorter->pending_bytes) {
		flush(sorter);
		spool(sorter, bytes, size_bytes);
	} else if (size_bytes) {
		memcpy(sorter->pending + sorter->pending_bytes, bytes, size_bytes);
		sorter->pending_bytes += size_bytes;
	}
}

bool xr_sorter_add(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct xr_sorter *sorter = data;
	struct stored stored = {
		event->tsc, thread->index, event->id,  event->pid, (uint32_t)event->size_bytes,
		event->cpu, event->type,   event->kind
	};

	if (event->tsc < sorter->last_tsc || sorter->stretches->len == 0) {
		struct stretch stretch = { event->tsc, .start = sorter->size_bytes };

		g_array_append_val(sorter->stretches, stretch);
	}
	store(sorter, &stored, sizeof(stored));
	store(sorter, event->data, event->size_bytes);
	sorter->last_tsc = event->tsc;
	g_array_index(sorter->stretches, struct stretch, sorter->stretches->len - 1).end =
		sorter->size_bytes;
	return !sorter->error;
}

static bool precedes(const struct stretch *a, const struct stretch *b)
{
	return a->tsc != b->tsc ? a->tsc < b->tsc : a->start < b->start;
}

static void sift_down(struct stretch *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[at]))
			return;

		struct stretch lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

static void close_stretch(struct stretch *stretch)
{
	if (stretch->stream)
		xr_stream_fini(stretch->stream);
	g_clear_pointer(&stretch->stream, g_free);
}

/* Makes the stretch's next event, and the head of the one after it, readable. */
static bool load(struct xr_sorter *sorter, struct stretch *stretch, struct stored *stored)
{
	if (!stretch->stream) {
		stretch->stream = g_new(struct xr_stream, 1);
		xr_stream_init(stretch->stream, sorter->fd, 0, false);
		xr_stream_seek(stretch->stream, stretch->start, stretch->end);
		stretch->stream->read_bytes = CURSOR_READ_BYTES;
	}

	struct xr_stream *stream = stretch->stream;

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

static void merge(struct xr_sorter *sorter,
		  bool (*take)(void *data, struct xr_thread *, const struct xr_event *), void *data)
{
	void (*progress)(uint64_t, uint64_t) = sorter->trace->options.progress;
	struct stretch *heap = (struct stretch *)sorter->stretches->data;
	size_t count = sorter->stretches->len;
	uint64_t events = 0, done_bytes = 0;
	struct stored stored;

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
		if (progress && ++events % EVENTS_TO_A_PROGRESS_CALL == 0)
			progress(done_bytes, sorter->size_bytes);
		done_bytes += sizeof(stored) + stored.size_bytes;
		stream->at = event.data + stored.size_bytes;
		if ((size_t)(stream->end - stream->at) >= sizeof(stored)) {
			heap->tsc = xr_load_u64(stream->at);
		} else {
			close_stretch(heap);
			*heap = heap[--count];
		}
		sift_down(heap, count, 0);
	}
	while (count)
		close_stretch(&heap[--count]);
	if (progress)
		progress(sorter->size_bytes, sorter->size_bytes);
}

bool xr_sorter_finish(struct xr_sorter *sorter,
		      bool (*take)(void *data, struct xr_thread *, const struct xr_event *),
		      void *data, GError **error)
{
	flush(sorter);
	if (take && !sorter->error)
		merge(sorter, take, data);

	bool good = !sorter->error;

	if (!good)
		g_propagate_error(error, sorter->error);
	g_array_unref(sorter->stretches);
	close(sorter->fd);
	g_free(sorter);
	return good;
}
