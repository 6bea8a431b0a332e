/* fdr_reader.c: decodes FDR logs. A log is a series of blocks. Each holds one thread's records,
 * after a preamble that gives the thread and the time. Later times are deltas, so damage makes the
 * rest of its block unreadable. Decoding resumes at the next bytes that look like a preamble. */
#include "common/note.h"
#include "format/fdr_record.h"
#include "format/log.h"

enum {
	META = XR_FDR_METADATA_BYTES,
	GROUP_BYTES = 16 * XR_FDR_FUNCTION_BYTES,
	CHECKED_BLOCK_BYTES = 4 << 20, /* check_size() does not look further ahead */
};

struct fdr_block {
	uint64_t start;
	uint64_t end;
	size_t preamble_bytes;
	bool shortened; /* its preamble gave a size that goes past `end` */
	uint64_t wall_us;
	struct xr_event first; /* the thread, the CPU and the time */
};

/* The bytes from one block's start to the next one's. Together, the ranges cover the file. */
struct block_range {
	uint64_t start;
	uint64_t end;
	uint64_t tsc;
	uint64_t wall_us;
};

static bool is_kind(const uint8_t *record, enum xr_fdr_metadata_kind kind)
{
	return record[0] == (kind << 1 | 1);
}

/* The size of the preamble at `bytes`, or 0 if there is none. */
static size_t preamble_bytes(const uint8_t *bytes, size_t have, unsigned version)
{
	size_t at = version > 1 ? META : 0;

	if (have < at + 3 * (size_t)META || (at && !is_kind(bytes, XR_FDR_BUFFER_EXTENTS)) ||
	    !is_kind(bytes + at, XR_FDR_NEW_BUFFER) ||
	    !is_kind(bytes + at + META, XR_FDR_WALL_TIME))
		return 0;
	at += 2 * (size_t)META;
	if (is_kind(bytes + at, XR_FDR_PID))
		at += META;
	return have >= at + META && is_kind(bytes + at, XR_FDR_NEW_CPU) ? at + META : 0;
}

static bool is_empty_block(const uint8_t *bytes, size_t have)
{
	return have >= META && is_kind(bytes, XR_FDR_BUFFER_EXTENTS) && xr_load_u64(bytes + 1) == 0;
}

/* Checks the size that the block's preamble gives. If neither another block nor the end of the file
 * is there, and a preamble lies inside the block, the block is taken to end at that preamble. */
static void check_size(struct xr_stream *stream, unsigned version, struct fdr_block *block)
{
	uint64_t claimed = block->end - block->start;

	if (claimed > CHECKED_BLOCK_BYTES)
		return;

	size_t have = xr_stream_peek(stream, claimed + XR_FDR_PREAMBLE_BYTES);

	if (have == claimed ||
	    (have > claimed && (preamble_bytes(stream->at + claimed, have - claimed, version) ||
				is_empty_block(stream->at + claimed, have - claimed))))
		return;
	for (size_t at = block->preamble_bytes; at < MIN(have, claimed); at++)
		if (preamble_bytes(stream->at + at, have - at, version)) {
			block->end = block->start + at;
			block->shortened = true;
			return;
		}
}

static void parse_preamble(const struct xr_log *log, struct xr_stream *stream,
			   struct fdr_block *block)
{
	unsigned version = log->header.version;
	const uint8_t *buffer = stream->at + (version > 1 ? META : 0);
	const uint8_t *wall = buffer + META, *pid = wall + META;
	const uint8_t *cpu = stream->at + block->preamble_bytes - META;
	uint64_t claimed = version > 1 ? xr_load_u64(stream->at + 1) + META : log->header.extra;

	if (claimed < block->preamble_bytes)
		claimed = CHECKED_BLOCK_BYTES;
	block->start = xr_stream_offset(stream);
	block->end = block->start + MIN(claimed, INT64_MAX);
	block->shortened = false;
	block->wall_us = xr_load_u64(wall + 1) * G_USEC_PER_SEC + xr_load_u32(wall + 9);
	block->first = (struct xr_event){ .tid = xr_load_u32(buffer + 1),
					  .cpu = xr_load_u16(cpu + 1),
					  .tsc = xr_load_u64(cpu + 3) };
	if (pid != cpu)
		block->first.pid = xr_load_u32(pid + 1);
	else if (version == 2)
		block->first.pid = block->first.tid;
	check_size(stream, version, block);
}

/* Moves to the next block, and adds the bytes that it skipped to *junk_bytes. Returns false at the
 * end of the stream. */
static bool find_block(const struct xr_log *log, struct xr_stream *stream, struct fdr_block *block,
		       uint64_t *junk_bytes)
{
	for (size_t have; (have = xr_stream_peek(stream, XR_FDR_PREAMBLE_BYTES));) {
		block->preamble_bytes = preamble_bytes(stream->at, have, log->header.version);
		if (block->preamble_bytes) {
			parse_preamble(log, stream, block);
			return true;
		}
		if (*junk_bytes == 0 && is_empty_block(stream->at, have)) {
			stream->at += META;
		} else {
			stream->at++;
			++*junk_bytes;
		}
	}
	return false;
}

void xr_fdr_skip_to_block(const struct xr_log *log, struct xr_stream *stream)
{
	find_block(log, stream, &(struct fdr_block){ 0 }, &(uint64_t){ 1 });
}

GArray *xr_fdr_find_processes(const struct xr_log *log, struct xr_stream *stream)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct fdr_block block;
	bool is_first = true;

	xr_stream_skip(stream, sizeof(log->header));
	for (uint32_t pid = 0; find_block(log, stream, &block, &(uint64_t){ 0 });
	     pid = block.first.pid, is_first = false) {
		bool has_process_note =
			block.first.tid == XR_NOTE_TID && block.first.tsc == XR_NOTE_BEGIN_TSC;

		/* The pid tells where a process begins whose first block is damaged. */
		if (!is_first && (has_process_note || block.first.pid != pid))
			g_array_append_val(starts, block.start);
		xr_stream_skip(stream, block.end - block.start);
	}
	return starts;
}

static bool has_unknown_kind(const uint8_t *record)
{
	return record[0] & 1 ? record[0] >> 1 > XR_FDR_PID
			     : (record[0] & 8) || !xr_load_u64(record);
}

/* A fifth of all random bytes pass for a function record, but few of those have a small id and a
 * small delta. */
static bool looks_like_noise(const uint8_t *record)
{
	return xr_fdr_word_id(xr_load_u32(record)) >> 24 || xr_load_u32(record + 4) >> 24;
}

/* Moves past whole groups of plain entries and exits, and adds up their deltas. A group has no
 * branch inside it, so compilers use vector instructions. */
static const uint8_t *pass_plain_groups(const uint8_t *at, const uint8_t *end, uint64_t *ticks)
{
	for (; end - at >= GROUP_BYTES; at += GROUP_BYTES) {
		uint64_t faults = 0, sum = 0;

		for (size_t i = 0; i < GROUP_BYTES / XR_FDR_FUNCTION_BYTES; i++) {
			uint64_t record = xr_load_u64(at + i * XR_FDR_FUNCTION_BYTES);

			/* The low four bits must be 0, 2 or 4, and the word not 0. */
			faults |= (record & 9) | (record & record >> 1 & 2) |
				  ((record & UINT32_MAX) - 1) >> 63;
			sum += record >> 32;
		}
		if (faults)
			break;
		*ticks += sum;
	}
	return at;
}

/* Emits the following entries and exits as one XR_EV_RUN. It leaves out the last one if argument
 * records may follow it. Returns false to stop. */
static bool decode_run(struct xr_decoder *decoder, struct xr_event *now, uint64_t room_bytes,
		       const char **broken)
{
	struct xr_stream *stream = &decoder->stream;
	size_t most = MIN((size_t)(stream->end - stream->at), room_bytes) / XR_FDR_FUNCTION_BYTES;
	const uint8_t *at = stream->at, *end = at + most * XR_FDR_FUNCTION_BYTES;
	uint64_t ticks = 0;

	for (at = pass_plain_groups(at, end, &ticks); at < end; at += XR_FDR_FUNCTION_BYTES) {
		uint64_t record = xr_load_u64(at);

		/* The low four bits are 0, 2 or 4. */
		if (!(0x15 >> (record & 15) & 1) || record == 0)
			break;
		ticks += record >> 32;
	}
	end = at;
	if (at < stream->at + most * XR_FDR_FUNCTION_BYTES && has_unknown_kind(at)) {
		*broken = "a record is of no known kind";
		while (at > stream->at && looks_like_noise(at - XR_FDR_FUNCTION_BYTES))
			at -= XR_FDR_FUNCTION_BYTES;
	} else if (at > stream->at && (at == stream->end || is_kind(at, XR_FDR_CALL_ARGUMENT))) {
		at -= XR_FDR_FUNCTION_BYTES;
	}
	for (; end > at; end -= XR_FDR_FUNCTION_BYTES)
		ticks -= xr_load_u32(end - sizeof(uint32_t));
	if (at == stream->at)
		return true;

	struct xr_event run = *now;

	run.kind = XR_EV_RUN;
	run.data = stream->at;
	run.count = (size_t)(at - stream->at) / XR_FDR_FUNCTION_BYTES;
	stream->at = at;
	run.end_tsc = now->tsc += ticks;
	return decoder->emit(decoder, &run);
}

static bool decode_function(struct xr_decoder *decoder, struct xr_event *event, uint64_t block_end)
{
	struct xr_stream *stream = &decoder->stream;
	uint64_t arguments[XR_MAX_ARGUMENTS];
	size_t count = 0;

	for (; count < XR_MAX_ARGUMENTS && xr_stream_offset(stream) + META <= block_end &&
	       xr_stream_peek(stream, META) >= META && is_kind(stream->at, XR_FDR_CALL_ARGUMENT);
	     stream->at += META)
		arguments[count++] = xr_load_u64(stream->at + 1);
	if (count)
		event->kind = XR_EV_ENTER_ARG;
	event->data = (const uint8_t *)arguments;
	event->size_bytes = count * sizeof(arguments[0]);

	bool go_on = decoder->emit(decoder, event);

	event->data = NULL;
	return go_on;
}

/* Returns false to stop. Sets *broken for a record that has no place in a block's body. */
static bool decode_record(struct xr_decoder *decoder, const struct xr_fdr_record *record,
			  struct fdr_block *block, const char **broken)
{
	struct xr_event *now = &block->first;

	now->tsc += (uint64_t)record->delta;

	struct xr_event event = *now;

	if (record->is_function) {
		event.kind = record->kind;
		event.id = record->small;
		return decode_function(decoder, &event, block->end);
	}
	switch (record->kind) {
	case XR_FDR_NEW_CPU:
		now->cpu = (uint16_t)record->small;
		/* fallthrough */
	case XR_FDR_TSC_WRAP:
		now->tsc = record->value;
		return true;
	case XR_FDR_END_OF_BUFFER:
		xr_stream_skip(&decoder->stream, block->end - xr_stream_offset(&decoder->stream));
		block->end = 0;
		block->shortened = false;
		return true;
	case XR_FDR_CUSTOM_EVENT:
	case XR_FDR_TYPED_EVENT:
		event.kind = record->kind == XR_FDR_TYPED_EVENT ? XR_EV_TYPED : XR_EV_CUSTOM;
		if (record->absolute)
			event.tsc = record->value;
		else
			event.type = (uint16_t)record->small;
		if (record->absolute && decoder->log->header.version == 4)
			event.cpu = (uint16_t)record->small;
		event.data = record->payload;
		event.count = event.size_bytes = record->payload_bytes;
		return decoder->emit(decoder, &event);
	default:
		decoder->stream.at -= META;
		*broken = record->kind == XR_FDR_CALL_ARGUMENT
				  ? "an argument has no call, or is past the limit of 1024"
				  : "a preamble record stands in a block's body";
		return true;
	}
}

static bool decode_block(struct xr_decoder *decoder, struct fdr_block *block, const char **broken)
{
	struct xr_stream *stream = &decoder->stream;
	struct xr_fdr_record record;

	stream->at += block->preamble_bytes;
	while (!*broken && xr_stream_offset(stream) < block->end) {
		if (!decode_run(decoder, &block->first, block->end - xr_stream_offset(stream),
				broken))
			return false;

		uint64_t room_bytes = block->end - xr_stream_offset(stream);

		if (*broken || room_bytes == 0)
			break;
		if (!xr_stream_peek(stream, 1))
			*broken = "the data ends inside a block";
		else
			*broken = xr_fdr_record_read(stream, decoder->log->header.version,
						     room_bytes, &record);
		if (!*broken && !decode_record(decoder, &record, block, broken))
			return false;
	}
	if (!*broken && block->shortened)
		*broken = "a block is shorter than it claims";
	return true;
}

/* Decodes to the end of the stream. Returns false if the caller asked to stop. */
static bool decode_blocks(struct xr_decoder *decoder)
{
	struct xr_event damage = { .kind = XR_EV_DAMAGE };
	const char *broken = NULL;
	struct fdr_block block;

	for (;;) {
		uint64_t offset = xr_stream_offset(&decoder->stream), junk_bytes = 0;
		bool found = find_block(decoder->log, &decoder->stream, &block, &junk_bytes);
		bool after_hole = xr_stream_pass_holes(&decoder->stream);

		if (broken || junk_bytes)
			xr_damage_add(&decoder->log->damage, offset, junk_bytes,
				      broken ? broken : "these bytes start no block");
		if (broken || junk_bytes || after_hole) {
			damage.count = broken != NULL;
			if (!decoder->emit(decoder, &damage))
				return false;
		}
		if (!found)
			return true;
		decoder->block_tsc = block.first.tsc;
		damage.pid = block.first.pid;
		damage.tid = block.first.tid;
		broken = NULL;
		if (!decode_block(decoder, &block, &broken))
			return false;
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct block_range *a = left, *b = right;

	if (a->tsc != b->tsc)
		return a->tsc < b->tsc ? -1 : 1;
	return (a->wall_us > b->wall_us) - (a->wall_us < b->wall_us);
}

/* Lists the blocks in order of time. LLVM's runtime reuses its oldest buffers, and writes them in
 * the order in which they lie in memory. */
static GArray *index_blocks(const struct xr_log *log, struct xr_stream *stream)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct block_range));
	struct block_range range = { .start = sizeof(log->header) };
	struct fdr_block block;

	for (uint64_t junk_bytes = 0; find_block(log, stream, &block, &junk_bytes);
	     junk_bytes = 0) {
		range.end = block.start;
		if (range.end > range.start)
			g_array_append_val(ranges, range);
		range = (struct block_range){ block.start, 0, block.first.tsc, block.wall_us };
		xr_stream_skip(stream, block.end - block.start);
	}
	range.end = log->size_bytes;
	g_array_append_val(ranges, range);
	g_array_sort(ranges, compare_ranges); /* it is stable */
	return ranges;
}

bool xr_fdr_decode(struct xr_decoder *decoder)
{
	struct xr_log *log = decoder->log;

	if (!decoder->extent.position)
		xr_stream_skip(&decoder->stream, sizeof(log->header));
	if (log->ours) {
		decode_blocks(decoder);
		return true;
	}
	if (!log->ranges)
		log->ranges = index_blocks(log, &decoder->stream);
	for (unsigned i = 0; i < log->ranges->len; i++) {
		const struct block_range *range =
			&g_array_index(log->ranges, struct block_range, i);

		xr_stream_seek(&decoder->stream, range->start, range->end);
		if (!decode_blocks(decoder))
			break;
	}
	return true;
}
