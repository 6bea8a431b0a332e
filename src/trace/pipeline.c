#include "trace/pipeline.h"

#include "util/cores.h"

#include <stdatomic.h>

enum {
	MIN_THREADED_BYTES = 8 << 20,
	CHUNK_BYTES = 192 << 10,
	CHUNKS = 8,
};

/* A batch of decoded events. In `bytes`, each struct xr_event is followed by its data. */
struct chunk {
	GByteArray *bytes;
	uint64_t position;
	bool last;
};

struct pipeline {
	struct xr_decoder decoder;
	struct xr_log *log;
	GAsyncQueue *full;
	GAsyncQueue *empty;
	struct chunk *filling;
	atomic_bool stop; /* relaxed: it guards no data, and seeing it late only wastes work */
	GError *error;
};

static size_t data_bytes(const struct xr_event *event)
{
	return event->kind == XR_EV_RUN ? event->count * XR_FDR_FUNCTION_BYTES : event->size_bytes;
}

static bool copy_event(struct xr_decoder *decoder, const struct xr_event *event)
{
	struct pipeline *self = (struct pipeline *)decoder;
	struct chunk *chunk = self->filling;

	g_byte_array_append(chunk->bytes, (const uint8_t *)event, sizeof(*event));
	g_byte_array_append(chunk->bytes, event->data, (unsigned)data_bytes(event));
	if (chunk->bytes->len < CHUNK_BYTES)
		return true;
	chunk->position = decoder->stream.position;
	g_async_queue_push(self->full, chunk);
	self->filling = g_async_queue_pop(self->empty);
	return !atomic_load_explicit(&self->stop, memory_order_relaxed);
}

static void *produce(void *data)
{
	struct pipeline *self = data;

	self->filling = g_async_queue_pop(self->empty);
	xr_log_decode(self->log, &self->decoder, &self->error);
	self->filling->position = self->decoder.stream.position;
	self->filling->last = true;
	g_async_queue_push(self->full, self->filling);
	return NULL;
}

static bool replay(const struct chunk *chunk, struct xr_decoder *decoder)
{
	struct xr_event event;

	decoder->stream.position = chunk->position;
	for (size_t at = 0; at < chunk->bytes->len; at += sizeof(event) + data_bytes(&event)) {
		memcpy(&event, chunk->bytes->data + at, sizeof(event));
		event.data = chunk->bytes->data + at + sizeof(event);
		if (!decoder->emit(decoder, &event))
			return false;
	}
	return true;
}

static void consume(struct pipeline *self, struct xr_decoder *decoder)
{
	for (bool last = false, wanted = true; !last;) {
		struct chunk *chunk = g_async_queue_pop(self->full);

		wanted = wanted && replay(chunk, decoder);
		if (!wanted)
			atomic_store_explicit(&self->stop, true, memory_order_relaxed);
		/* Release the memory that a huge event made the chunk grow by. */
		if (chunk->bytes->len > 2 * CHUNK_BYTES)
			g_free(g_byte_array_steal(chunk->bytes, NULL));
		g_byte_array_set_size(chunk->bytes, 0);
		last = chunk->last;
		g_async_queue_push(self->empty, chunk);
	}
}

bool xr_pipeline_decode(struct xr_log *log, struct xr_decoder *decoder, GError **error)
{
	const struct xr_extent *extent = &decoder->extent;
	uint64_t size_bytes =
		extent->end_position ? extent->end_position - extent->position : log->size_bytes;

	if (size_bytes < (log->compressed ? MIN_THREADED_BYTES / 8 : MIN_THREADED_BYTES) ||
	    xr_cores() < 2)
		return xr_log_decode(log, decoder, error);

	g_autoptr(GAsyncQueue) full = g_async_queue_new();
	g_autoptr(GAsyncQueue) empty = g_async_queue_new();
	struct pipeline self = { { copy_event, .extent = *extent }, log, full, .empty = empty };
	struct chunk chunks[CHUNKS];

	for (size_t i = 0; i < CHUNKS; i++) {
		chunks[i] = (struct chunk){ .bytes = g_byte_array_sized_new(CHUNK_BYTES) };
		g_async_queue_push(empty, &chunks[i]);
	}

	GThread *producer = g_thread_try_new("decoder", produce, &self, NULL);

	if (producer) {
		decoder->log = log;
		consume(&self, decoder);
		g_thread_join(producer);
	} else {
		xr_log_decode(log, decoder, &self.error);
	}
	for (size_t i = 0; i < CHUNKS; i++)
		g_byte_array_unref(chunks[i].bytes);
	if (self.error)
		g_propagate_error(error, self.error);
	return !self.error;
}
