#include "format/index_writer.h"

#include "common/note.h"
#include "common/units.h"
#include "format/fdr_record.h"
#include "format/summarizer.h"

#include <stdlib.h>
#include <zlib.h>

enum {
	MOST_SUMMARY_BYTES = 2 << 20,
	MOST_KEPT_BYTES = 8 << 20,
	MOST_LIST_BYTES = 2 << 20, /* of those, so that most are left for summaries */
	LIST_ONE_IN = 128,	   /* of a chunk's bytes are its list, at most */
	LONGEST_CHUNK = 32,	   /* times the least size */

	/* The threads' records in a summary, as a share of its chunk. They mostly follow the number
	 * of threads and not of events, so a longer chunk has a smaller share. */
	SMALL_ONE_IN = 256,  /* the chunk may end */
	USEFUL_ONE_IN = 32,  /* the summary is worth keeping */
	HOPELESS_ONE_IN = 4, /* the chunk ends at once */
	RESTING_CHUNKS = 31, /* get no summary after a useless one, to save the time */
};

struct written_chunk {
	struct xr_index_entry entry;
	GBytes *summary; /* may be NULL, like the next */
	GBytes *list;
};

struct xr_index_writer {
	uint64_t chunk_bytes;
	GArray *chunks; /* struct written_chunk */
	size_t kept_bytes;
	size_t list_bytes;
	uint64_t silence_ticks;
	struct xr_seen_ids *seen;
	struct xr_summarizer *summarizer; /* of the open chunk; NULL while resting */
	unsigned resting_chunks;
	uint64_t chunk_offset;
	uint64_t offset;
	uint64_t position;

	/* Of the last block. */
	struct xr_event now;
	uint32_t serial;
};

static void clear_chunk(void *chunk)
{
	g_bytes_unref(((struct written_chunk *)chunk)->summary);
	g_bytes_unref(((struct written_chunk *)chunk)->list);
}

struct xr_index_writer *xr_index_writer_new(uint64_t chunk_bytes)
{
	struct xr_index_writer *self = g_new0(struct xr_index_writer, 1);

	self->chunk_bytes = chunk_bytes;
	self->chunks = g_array_new(FALSE, FALSE, sizeof(struct written_chunk));
	g_array_set_clear_func(self->chunks, clear_chunk);
	self->seen = xr_seen_ids_new();
	return self;
}

void xr_index_writer_free(struct xr_index_writer *self)
{
	if (!self)
		return;
	xr_summarizer_free(self->summarizer);
	xr_seen_ids_free(self->seen);
	g_array_unref(self->chunks);
	g_free(self);
}

/* Takes a record that is not a plain entry or exit, and any arguments after it. */
static void add_record(struct xr_index_writer *self, struct xr_stream *body,
		       const struct xr_fdr_record *record)
{
	uint64_t arguments[XR_MAX_ARGUMENTS];
	size_t count = 0;

	self->now.tsc += (uint64_t)record->delta;

	struct xr_event event = self->now;

	if (record->is_function) {
		for (; count < XR_MAX_ARGUMENTS && body->at < body->end &&
		       *body->at == (XR_FDR_CALL_ARGUMENT << 1 | 1);
		     body->at += XR_FDR_METADATA_BYTES)
			arguments[count++] = xr_load_u64(body->at + 1);
		event.kind = record->kind;
		event.id = record->small;
		event.data = (const uint8_t *)arguments;
		event.size_bytes = count * sizeof(*arguments);
	} else if (record->kind == XR_FDR_NEW_CPU || record->kind == XR_FDR_TSC_WRAP) {
		self->now.tsc = record->value;
		return;
	} else {
		event.kind = record->kind == XR_FDR_CUSTOM_EVENT  ? XR_EV_CUSTOM
			     : record->kind == XR_FDR_TYPED_EVENT ? XR_EV_TYPED
								  : XR_EV_DAMAGE;
		event.type = (uint16_t)record->small;
		event.data = record->payload;
		event.size_bytes = record->payload_bytes;
	}
	xr_summarizer_add(self->summarizer, &event);
}

/* The decoder of fdr_reader.c would go over each record once more, to look for damage. */
static void add_body(struct xr_index_writer *self, struct xr_stream *body)
{
	struct xr_fdr_record record;

	while (self->summarizer && !xr_summarizer_gave_up(self->summarizer)) {
		body->at += XR_FDR_FUNCTION_BYTES *
			    xr_summarizer_add_calls(
				    self->summarizer, self->now.tid, &self->now.tsc, body->at,
				    (size_t)(body->end - body->at) / XR_FDR_FUNCTION_BYTES);
		if (body->at == body->end)
			return;
		if (xr_fdr_record_read(body, XR_FDR_VERSION, (size_t)(body->end - body->at),
				       &record))
			xr_summarizer_add(self->summarizer,
					  &(struct xr_event){ .kind = XR_EV_DAMAGE });
		else
			add_record(self, body, &record);
	}
}

static void add_header(struct xr_index_writer *self, const uint8_t *bytes)
{
	self->silence_ticks =
		xr_load_u64(bytes + offsetof(struct xr_log_header, ticks_per_second)) /
		(XR_NS_PER_S / XR_LONG_SILENCE_NS);
	self->summarizer =
		xr_summarizer_new(NULL, self->seen, self->silence_ticks, MOST_SUMMARY_BYTES);
}

void xr_index_writer_add(struct xr_index_writer *self, const uint8_t *bytes, size_t size_bytes)
{
	const size_t meta = XR_FDR_METADATA_BYTES;

	if (!self->offset && size_bytes)
		add_header(self, bytes);
	for (size_t at = self->offset ? 0 : sizeof(struct xr_log_header); at < size_bytes;) {
		const uint8_t *block = bytes + at;

		at += meta + xr_load_u64(block + 1);
		self->serial = xr_load_u32(block + 2 * meta + 1);
		self->now = (struct xr_event){ .tid = xr_load_u32(block + meta + 1),
					       .pid = xr_load_u32(block + 3 * meta + 1),
					       .tsc = xr_load_u64(block + 4 * meta + 3) };
		add_body(self, &(struct xr_stream){ .at = block + XR_FDR_PREAMBLE_BYTES,
						    .end = bytes + at });
	}
	self->offset += size_bytes;
}

static size_t thread_bytes(const struct xr_index_writer *self)
{
	return self->summarizer && self->chunk_bytes ? xr_summarizer_thread_bytes(self->summarizer)
						     : 0;
}

static void summarize(struct xr_index_writer *self, struct written_chunk *chunk, GBytes *list)
{
	const size_t list_bytes = g_bytes_get_size(list);

	chunk->summary = xr_summarizer_finish(g_steal_pointer(&self->summarizer));
	if (!chunk->summary)
		return;
	chunk->entry.summary_bytes = (uint32_t)g_bytes_get_size(chunk->summary);
	if (self->list_bytes + list_bytes > MOST_LIST_BYTES ||
	    (self->chunk_bytes && list_bytes > (self->offset - self->chunk_offset) / LIST_ONE_IN))
		return;
	chunk->list = g_bytes_ref(list);
	chunk->entry.list_bytes = (uint32_t)list_bytes;
	self->list_bytes += list_bytes;
}

static void end_chunk(struct xr_index_writer *self)
{
	struct written_chunk chunk = { .entry = { .end_offset = self->offset,
						  .end_position = self->position } };
	g_autoptr(GBytes) list = xr_seen_ids_take(self->seen);

	self->resting_chunks -= self->resting_chunks != 0;
	if (thread_bytes(self) > (self->offset - self->chunk_offset) / USEFUL_ONE_IN &&
	    self->offset - self->chunk_offset >= self->chunk_bytes)
		self->resting_chunks = RESTING_CHUNKS;
	else if (self->summarizer)
		summarize(self, &chunk, list);
	g_clear_pointer(&self->summarizer, xr_summarizer_free);
	self->kept_bytes +=
		sizeof(chunk.entry) + chunk.entry.summary_bytes + chunk.entry.list_bytes;
	g_array_append_val(self->chunks, chunk);
	self->chunk_offset = self->offset;
	if (!self->resting_chunks && self->kept_bytes < MOST_KEPT_BYTES)
		self->summarizer = xr_summarizer_new(NULL, self->seen, self->silence_ticks,
						     MOST_SUMMARY_BYTES);
}

void xr_index_writer_end_write(struct xr_index_writer *self, uint64_t position)
{
	const uint64_t size_bytes = self->offset - self->chunk_offset;

	self->position = position;
	if (size_bytes < self->chunk_bytes || self->kept_bytes > XR_INDEX_MOST_BYTES)
		return;

	const size_t summary_bytes = thread_bytes(self);

	if (summary_bytes <= size_bytes / SMALL_ONE_IN || xr_summarizer_gave_up(self->summarizer) ||
	    summary_bytes > size_bytes / HOPELESS_ONE_IN ||
	    size_bytes >= LONGEST_CHUNK * self->chunk_bytes)
		end_chunk(self);
}

/* A summary or a list that can be dropped. */
struct piece {
	GBytes **bytes;
	uint32_t *size_bytes;
};

static int largest_first(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (*a->size_bytes < *b->size_bytes) - (*a->size_bytes > *b->size_bytes);
}

/* Drops the largest lists, or else summaries, until the rest fits. Returns whether it does. */
static bool shrink(struct xr_index_writer *self, uint64_t limit_bytes, bool drops_lists)
{
	g_autofree struct piece *pieces = g_new(struct piece, self->chunks->len);

	for (unsigned i = 0; i < self->chunks->len; i++) {
		struct written_chunk *chunk = &g_array_index(self->chunks, struct written_chunk, i);

		pieces[i] = drops_lists ? (struct piece){ &chunk->list, &chunk->entry.list_bytes }
					: (struct piece){ &chunk->summary,
							  &chunk->entry.summary_bytes };
	}
	qsort(pieces, self->chunks->len, sizeof(*pieces), largest_first);
	for (unsigned i = 0; i < self->chunks->len && self->kept_bytes > limit_bytes; i++) {
		self->kept_bytes -= *pieces[i].size_bytes;
		*pieces[i].size_bytes = 0;
		g_clear_pointer(pieces[i].bytes, g_bytes_unref);
	}
	return self->kept_bytes <= limit_bytes;
}

static void append_piece(GByteArray *tail, GBytes *piece)
{
	if (piece)
		g_byte_array_append(tail, g_bytes_get_data(piece, NULL),
				    (guint)g_bytes_get_size(piece));
}

static GByteArray *make_tail(const struct xr_index_writer *self)
{
	const struct written_chunk *chunks = (const struct written_chunk *)self->chunks->data;
	struct xr_index_trailer trailer = { .block_offset = self->offset };
	GByteArray *tail = g_byte_array_new();

	for (unsigned i = 0; i < self->chunks->len; i++)
		g_byte_array_append(tail, (const uint8_t *)&chunks[i].entry, sizeof(chunks->entry));
	for (unsigned i = 0; i < self->chunks->len; i++) {
		append_piece(tail, chunks[i].summary);
		append_piece(tail, chunks[i].list);
	}
	trailer.crc = (uint32_t)crc32_z(0, tail->data, tail->len);
	memcpy(trailer.magic, XR_INDEX_MAGIC, sizeof(trailer.magic));
	return g_byte_array_append(tail, (const uint8_t *)&trailer, sizeof(trailer));
}

GBytes *xr_index_writer_block(struct xr_index_writer *self, uint64_t limit_bytes)
{
	if (self->offset > self->chunk_offset && self->chunks->len)
		end_chunk(self);

	const uint64_t numbers[XR_INDEX_NUMBERS] = { [XR_INDEX_CHUNKS] = self->chunks->len };
	struct xr_note note = { XR_NOTE_INDEX, XR_INDEX_NUMBERS, numbers, NULL, 0 };
	const size_t frame_bytes = XR_FDR_PREAMBLE_BYTES + xr_note_record_bytes(&note) +
				   sizeof(struct xr_index_trailer);

	if (self->chunks->len < 2 || limit_bytes < frame_bytes)
		return NULL;
	limit_bytes = MIN(limit_bytes - frame_bytes, XR_INDEX_MOST_BYTES + (1 << 10));
	if (!shrink(self, limit_bytes, true) && !shrink(self, limit_bytes, false))
		return NULL;

	g_autoptr(GByteArray) tail = make_tail(self);
	const size_t size_bytes = frame_bytes + self->kept_bytes;
	uint8_t *block = g_malloc(size_bytes);
	uint8_t *body = xr_fdr_begin_block(block, self->now.pid, XR_NOTE_TID, self->serial + 1, 0,
					   self->now.tsc);

	note.tail = tail->data;
	note.tail_bytes = tail->len;
	xr_fdr_end_block(block, xr_note_put(body, &note, 0));
	return g_bytes_new_take(block, size_bytes);
}
