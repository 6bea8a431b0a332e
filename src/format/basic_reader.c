/* basic_reader.c: decodes XRay's basic logs. For speed, it packs consecutive entries and exits of
 * one thread into an XR_EV_RUN. */
#include "format/basic_record.h"
#include "format/log.h"

enum {
	RECORD = XR_BASIC_RECORD_BYTES,
	RUN_EVENTS = 512,
	CONFIRMING_RECORDS = 3, /* valid records in a row that end a damaged part */
};

struct basic_reader {
	struct xr_decoder *decoder;
	struct xr_event run;
	uint32_t last_pid;
	uint32_t usual_pid; /* the last pid that two consecutive records had */
	uint8_t packed[RUN_EVENTS * XR_FDR_FUNCTION_BYTES];
};

static struct xr_basic_function function_at(const uint8_t *bytes)
{
	struct xr_basic_function record;

	memcpy(&record, bytes, sizeof(record));
	return record;
}

static bool is_function(struct xr_basic_function record)
{
	return record.type == XR_BASIC_FUNCTION && record.kind <= XR_FDR_ENTER_ARG &&
	       (record.id || record.tsc);
}

static bool flush_run(struct basic_reader *reader)
{
	bool go_on = !reader->run.count || reader->decoder->emit(reader->decoder, &reader->run);

	reader->run.count = 0;
	return go_on;
}

static bool add_to_run(struct basic_reader *reader, const struct xr_event *event)
{
	struct xr_event *run = &reader->run;

	if (run->count == RUN_EVENTS || event->tid != run->tid || event->pid != run->pid ||
	    event->cpu != run->cpu || event->tsc - run->end_tsc > UINT32_MAX)
		if (!flush_run(reader))
			return false;
	if (run->count == 0) {
		*run = *event;
		run->kind = XR_EV_RUN;
		run->data = reader->packed;
		run->end_tsc = event->tsc;
	}
	xr_fdr_put_function(reader->packed + run->count++ * XR_FDR_FUNCTION_BYTES,
			    xr_fdr_word(event->id, (enum xr_fdr_function_kind)event->kind),
			    (uint32_t)(event->tsc - run->end_tsc));
	run->end_tsc = event->tsc;
	return true;
}

/* Whether the next record is an argument of `call`. It is copied to `record`, and not consumed. */
static bool peek_argument(struct xr_decoder *decoder, const struct xr_event *call,
			  struct xr_basic_argument *record)
{
	if (xr_stream_peek(&decoder->stream, RECORD) < RECORD)
		return false;
	memcpy(record, decoder->stream.at, sizeof(*record));
	return record->type == XR_BASIC_ARGUMENT && record->id == call->id &&
	       record->tid == call->tid &&
	       (decoder->log->header.version < 3 || record->pid == call->pid);
}

static bool emit_with_arguments(struct xr_decoder *decoder, struct xr_event event)
{
	uint64_t arguments[XR_MAX_ARGUMENTS];
	size_t count = 0;

	for (struct xr_basic_argument record;
	     count < XR_MAX_ARGUMENTS && peek_argument(decoder, &event, &record);
	     decoder->stream.at += RECORD)
		arguments[count++] = record.value;
	event.data = (const uint8_t *)arguments;
	event.size_bytes = count * sizeof(arguments[0]);
	return decoder->emit(decoder, &event);
}

static bool decode_function(struct basic_reader *reader)
{
	struct xr_basic_function record = function_at(reader->decoder->stream.at);
	struct xr_event event = { record.kind,	     record.cpu,      .pid = record.pid,
				  .tid = record.tid, .id = record.id, .tsc = record.tsc };

	reader->decoder->stream.at += RECORD;
	if (event.pid == reader->last_pid)
		reader->usual_pid = event.pid;
	reader->last_pid = event.pid;
	if (event.kind != XR_EV_ENTER_ARG && event.id <= XR_FDR_MAX_ID &&
	    !peek_argument(reader->decoder, &event, &(struct xr_basic_argument){ 0 }))
		return add_to_run(reader, &event);
	return flush_run(reader) && emit_with_arguments(reader->decoder, event);
}

/* Whether valid records start at the stream's position. Records have no magic number, and padding
 * can look like the start of one. So it takes several in a row, whose ids are not merely another
 * record's CPU and kind. If they are not `aligned` with the earlier ones, their pid must match too.
 */
static bool starts_records(const struct basic_reader *reader, size_t have, bool aligned)
{
	const uint8_t *bytes = reader->decoder->stream.at;

	for (int i = 0; i < CONFIRMING_RECORDS && have; i++, bytes += RECORD, have -= RECORD) {
		if (have < RECORD)
			return i > 0;

		struct xr_basic_function record = function_at(bytes);

		if (i > 0 && record.type == XR_BASIC_ARGUMENT)
			continue;
		if (!is_function(record) || !(uint16_t)record.id ||
		    (!aligned && record.pid != reader->usual_pid))
			return false;
	}
	return true;
}

static bool skip_damage(struct basic_reader *reader)
{
	struct xr_stream *stream = &reader->decoder->stream;
	uint64_t offset = xr_stream_offset(stream), skipped = 0;
	size_t have = xr_stream_peek(stream, RECORD);
	const char *cause = have < RECORD ? "the data ends inside a record"
					  : "a record is of no known kind, or has no call";
	struct xr_event damage = { XR_EV_DAMAGE, .pid = reader->run.pid, .tid = reader->run.tid };

	if (!flush_run(reader))
		return false;
	do {
		stream->at++;
		skipped++;
		have = xr_stream_peek(stream, (size_t)CONFIRMING_RECORDS * RECORD);
	} while (have && !starts_records(reader, have, skipped % RECORD == 0));
	xr_damage_add(&reader->decoder->log->damage, offset, skipped, cause);
	damage.count = reader->run.kind == XR_EV_RUN;
	return reader->decoder->emit(reader->decoder, &damage);
}

/* A zstd frame was skipped. The stream counts that as damage to the log. */
static bool report_hole(struct basic_reader *reader)
{
	struct xr_event damage = { XR_EV_DAMAGE, .pid = reader->run.pid, .tid = reader->run.tid };

	xr_stream_pass_holes(&reader->decoder->stream);
	return flush_run(reader) && reader->decoder->emit(reader->decoder, &damage);
}

bool xr_basic_decode(struct xr_decoder *decoder)
{
	struct xr_stream *stream = &decoder->stream;
	struct basic_reader reader = { .decoder = decoder };

	xr_stream_skip(stream, sizeof(struct xr_log_header));
	for (size_t have; (have = xr_stream_peek(stream, RECORD));) {
		if (G_UNLIKELY(stream->next_hole <= xr_stream_offset(stream)) &&
		    !report_hole(&reader))
			return true;
		if (!(have >= RECORD && is_function(function_at(stream->at))
			      ? decode_function(&reader)
			      : skip_damage(&reader)))
			return true;
	}
	flush_run(&reader);
	return true;
}
