#include "llvm_compat/fdr_dump.h"

#include "format/fdr_record.h"
#include "util/errors.h"
#include "util/text.h"

#include <inttypes.h>

/* The kind of the previous record. OUTSIDE is between two blocks. */
enum last_record {
	OUTSIDE,
	EXTENTS,
	BUFFER,
	WALL_TIME,
	PID,
	METADATA, /* this and the following are in a block's body */
	FUNCTION,
	ARGUMENT,
	EVENT,
};

struct dump {
	struct xr_log *log;
	struct xr_output *out;
	struct xr_stream stream;
	bool verify;
	enum last_record state;
	uint64_t block_end;
};

static const char *check_preamble(const struct dump *dump, const struct xr_fdr_record *record)
{
	int kind = record->is_function ? -1 : record->kind;

	if (dump->state == OUTSIDE && dump->log->header.version > 1)
		return kind == XR_FDR_BUFFER_EXTENTS ? NULL
						     : "a block must start with BufferExtents";
	if (dump->state <= EXTENTS)
		return kind == XR_FDR_NEW_BUFFER ? NULL
						 : "a block's first record must be NewBuffer";
	if (dump->state == BUFFER)
		return kind == XR_FDR_WALL_TIME ? NULL : "WallTime must follow NewBuffer";
	if (dump->state == WALL_TIME)
		return kind == XR_FDR_PID || kind == XR_FDR_NEW_CPU
			       ? NULL
			       : "Pid or NewCPU must follow WallTime";
	return kind == XR_FDR_NEW_CPU ? NULL : "NewCPU must follow Pid";
}

static const char *check(const struct dump *dump, const struct xr_fdr_record *record)
{
	if (dump->state < METADATA)
		return check_preamble(dump, record);
	if (record->is_function)
		return NULL;
	switch (record->kind) {
	case XR_FDR_CALL_ARGUMENT:
		return dump->state == FUNCTION || dump->state == ARGUMENT
			       ? NULL
			       : "CallArgument must follow a function record or another argument";
	case XR_FDR_CUSTOM_EVENT:
	case XR_FDR_TYPED_EVENT:
		return record->payload_bytes || !dump->verify ? NULL : "an event must not be empty";
	case XR_FDR_NEW_CPU:
	case XR_FDR_TSC_WRAP:
	case XR_FDR_END_OF_BUFFER:
		return NULL;
	default:
		return "a preamble record must not stand in a block's body";
	}
}

static enum last_record state_after(const struct xr_fdr_record *record)
{
	static const enum last_record states[] = {
		[XR_FDR_NEW_BUFFER] = BUFFER,	   [XR_FDR_END_OF_BUFFER] = OUTSIDE,
		[XR_FDR_NEW_CPU] = METADATA,	   [XR_FDR_TSC_WRAP] = METADATA,
		[XR_FDR_WALL_TIME] = WALL_TIME,	   [XR_FDR_CUSTOM_EVENT] = EVENT,
		[XR_FDR_CALL_ARGUMENT] = ARGUMENT, [XR_FDR_BUFFER_EXTENTS] = EXTENTS,
		[XR_FDR_TYPED_EVENT] = EVENT,	   [XR_FDR_PID] = PID,
	};

	return record->is_function ? FUNCTION : states[record->kind];
}

static const char *prefix_of(enum last_record before, const struct xr_fdr_record *record)
{
	switch (state_after(record)) {
	case BUFFER:
		return "\n[New Block]\nPreamble: \n";
	case METADATA:
		if (before != FUNCTION)
			return before < METADATA ? "\nBody:\n " : " ";
		return record->kind == XR_FDR_NEW_CPU ? "\nMetadata:  " : "\nMetadata: ";
	case FUNCTION:
		return before == METADATA ? "\n-  " : "-  ";
	case EVENT:
		return before == METADATA ? "\n*  " : "*  ";
	case ARGUMENT:
		return " : ";
	case OUTSIDE:
		return " *** ";
	default:
		return "";
	}
}

static void print_function(struct xr_output *out, const struct xr_fdr_record *record)
{
	static const char *const kinds[] = { "Enter", "Exit", "Tail Exit", "Enter With Arg" };
	char *at = XR_PUT_LITERAL(xr_output_reserve(out, 128), "<Function ");

	at = xr_put_decimal(XR_PUT_LITERAL(stpcpy(at, kinds[record->kind]), ": #"), record->small);
	at = xr_put_decimal(XR_PUT_LITERAL(at, " delta = +"), (uint64_t)record->delta);
	out->at = XR_PUT_LITERAL(at, ">\n");
}

static char *describe_event(const struct xr_fdr_record *record)
{
	GString *line = g_string_new(NULL);
	bool typed = record->kind == XR_FDR_TYPED_EVENT;

	if (record->absolute)
		g_string_printf(line, "<Custom Event: tsc = %" PRIu64 ", cpu = %u", record->value,
				record->small);
	else
		g_string_printf(line, "<%s Event: delta = +%" PRId64, typed ? "Typed" : "Custom",
				record->delta);
	if (typed)
		g_string_append_printf(line, ", type = %u", record->small);
	g_string_append_printf(line, ", size = %u, data = '", record->payload_bytes);
	xr_text_append_safe(line, (const char *)record->payload, record->payload_bytes);
	return g_string_free(g_string_append(line, typed ? "'\n" : "'>\n"), FALSE);
}

static char *describe_metadata(const struct xr_fdr_record *record)
{
	uint64_t value = record->value;

	switch (record->kind) {
	case XR_FDR_BUFFER_EXTENTS:
		return g_strdup_printf("<Buffer: size = %" PRIu64 " bytes>\n", value);
	case XR_FDR_NEW_BUFFER:
		return g_strdup_printf("<Thread ID: %d>\n", (int32_t)value);
	case XR_FDR_WALL_TIME:
		return g_strdup_printf("<Wall Time: seconds = %" PRIu64 ".%06u>\n", value,
				       record->small);
	case XR_FDR_PID:
		return g_strdup_printf("<PID: %d>\n", (int32_t)value);
	case XR_FDR_NEW_CPU:
		return g_strdup_printf("<CPU: id = %u, tsc = %" PRIu64 ">\n", record->small, value);
	case XR_FDR_TSC_WRAP:
		return g_strdup_printf("<TSC Wrap: base = %" PRIu64 ">\n", value);
	case XR_FDR_CALL_ARGUMENT:
		return g_strdup_printf("<Call Argument: data = %" PRIu64 " (hex = 0x%" PRIx64
				       ")>\n",
				       value, value);
	case XR_FDR_END_OF_BUFFER:
		return g_strdup("<End of Buffer>\n");
	default:
		return describe_event(record);
	}
}

/* Prints the next record and returns NULL. If the record breaks a rule of the format, it returns
 * that rule and does not move the stream. */
static const char *dump_record(struct dump *dump)
{
	struct xr_stream *stream = &dump->stream;
	const struct xr_log_header *header = &dump->log->header;
	uint64_t offset = xr_stream_offset(stream);
	struct xr_fdr_record record;

	if (dump->state == OUTSIDE)
		dump->block_end =
			header->version == 1 && header->extra ? offset + header->extra : UINT64_MAX;
	if (offset == dump->block_end)
		return "a block must not end before NewCPU";
	if (!xr_stream_peek(stream, 1))
		return "the data ends inside a block";

	const char *broken =
		xr_fdr_record_read(stream, header->version, dump->block_end - offset, &record);

	if (broken || (broken = check(dump, &record))) {
		stream->at -= xr_stream_offset(stream) - offset;
		return broken;
	}

	enum last_record state = state_after(&record);
	g_autofree char *metadata = record.is_function ? NULL : describe_metadata(&record);

	if (dump->verify)
		xr_output_text(dump->out, prefix_of(dump->state, &record));
	if (record.is_function)
		print_function(dump->out, &record);
	else if (!dump->verify || state != EXTENTS)
		xr_output_text(dump->out, metadata);
	offset = xr_stream_offset(stream);
	if (state == EXTENTS)
		dump->block_end = offset + MIN(record.value, INT64_MAX);
	if (state == OUTSIDE && dump->block_end != UINT64_MAX)
		xr_stream_skip(stream, dump->block_end - offset);
	dump->state = offset == dump->block_end && (state >= METADATA || state == EXTENTS) ? OUTSIDE
											   : state;
	return NULL;
}

bool xr_fdr_dump(struct xr_log *log, struct xr_output *out, bool verify, GError **error)
{
	struct dump dump = { log, out, .verify = verify };
	struct xr_stream *stream = &dump.stream;
	const char *broken = NULL;

	if (!xr_log_open_stream(log, stream, error))
		return false;
	xr_stream_skip(stream, sizeof(log->header));
	while (!out->failed && (dump.state != OUTSIDE || xr_stream_peek(stream, 1))) {
		uint64_t offset = xr_stream_offset(stream);

		broken = dump_record(&dump);
		if (!broken)
			continue;
		if (verify)
			break;
		if (dump.state == OUTSIDE)
			xr_stream_skip(stream, 1);
		xr_fdr_skip_to_block(log, stream);
		xr_damage_add(&log->damage, offset, xr_stream_offset(stream) - offset, broken);
		dump.state = OUTSIDE;
	}
	if (verify && broken)
		xr_damage_add(&log->damage, xr_stream_offset(stream), 0, broken);
	return xr_log_close_stream(log, stream, error) &&
	       (!verify || !log->damage.places ||
		XR_FAIL(error, "%s: at offset %" PRIu64 ": %s", log->path, log->damage.first_offset,
			log->damage.first_cause));
}
