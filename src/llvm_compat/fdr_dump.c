#include "llvm_compat/fdr_dump.h"

#include "format/fdr_record.h"
#include "util/error.h"
#include "util/text.h"

#include <inttypes.h>

/* What came last. */
enum state {
	OUTSIDE,
	EXTENTS,
	BUFFER,
	WALL_TIME,
	PID,
	METADATA, /* from here on, in a block's body */
	FUNCTION,
	ARGUMENT,
	EVENT,
};

struct dump {
	struct xr_log *log;
	struct xr_output *out;
	struct xr_stream stream;
	bool verify;
	enum state state;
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

static enum state state_after(const struct xr_fdr_record *record)
{
	static const enum state states[] = {
		[XR_FDR_NEW_BUFFER] = BUFFER,	   [XR_FDR_END_OF_BUFFER] = OUTSIDE,
		[XR_FDR_NEW_CPU] = METADATA,	   [XR_FDR_TSC_WRAP] = METADATA,
		[XR_FDR_WALL_TIME] = WALL_TIME,	   [XR_FDR_CUSTOM_EVENT] = EVENT,
		[XR_FDR_CALL_ARGUMENT] = ARGUMENT, [XR_FDR_BUFFER_EXTENTS] = EXTENTS,
		[XR_FDR_TYPED_EVENT] = EVENT,	   [XR_FDR_PID] = PID,
	};

	return record->is_function ? FUNCTION : states[record->kind];
}

static const char *lead_in(enum state before, const struct xr_fdr_record *record)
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

static void print_event(struct xr_output *out, const struct xr_fdr_record *record)
{
	g_autoptr(GString) data = g_string_new(NULL);
	bool typed = record->kind == XR_FDR_TYPED_EVENT;

	xr_text_append_safe(data, (const char *)record->payload, record->payload_bytes);
	if (record->absolute)
		xr_output_printf(out, "<Custom Event: tsc = %" PRIu64 ", cpu = %u", record->value,
				 record->small);
	else
		xr_output_printf(out, "<%s Event: delta = +%" PRId64, typed ? "Typed" : "Custom",
				 record->delta);
	if (typed)
		xr_output_printf(out, ", type = %u", record->small);
	xr_output_printf(out, ", size = %u, data = '%s'%s\n", record->payload_bytes, data->str,
			 typed ? "" : ">");
}

static void print_function(struct xr_output *out, const struct xr_fdr_record *record)
{
	static const char *const kinds[] = { "Enter", "Exit", "Tail Exit", "Enter With Arg" };
	char *at = XR_PUT_LITERAL(xr_output_reserve(out, 128), "<Function ");

	at = xr_put_decimal(XR_PUT_LITERAL(stpcpy(at, kinds[record->kind]), ": #"), record->small);
	at = xr_put_decimal(XR_PUT_LITERAL(at, " delta = +"), (uint64_t)record->delta);
	out->at = XR_PUT_LITERAL(at, ">\n");
}

static void print_metadata(struct xr_output *out, const struct xr_fdr_record *record)
{
	uint64_t value = record->value;

	switch (record->kind) {
	case XR_FDR_BUFFER_EXTENTS:
		xr_output_printf(out, "<Buffer: size = %" PRIu64 " bytes>\n", value);
		break;
	case XR_FDR_NEW_BUFFER:
		xr_output_printf(out, "<Thread ID: %d>\n", (int32_t)value);
		break;
	case XR_FDR_WALL_TIME:
		xr_output_printf(out, "<Wall Time: seconds = %" PRIu64 ".%06u>\n", value,
				 record->small);
		break;
	case XR_FDR_PID:
		xr_output_printf(out, "<PID: %d>\n", (int32_t)value);
		break;
	case XR_FDR_NEW_CPU:
		xr_output_printf(out, "<CPU: id = %u, tsc = %" PRIu64 ">\n", record->small, value);
		break;
	case XR_FDR_TSC_WRAP:
		xr_output_printf(out, "<TSC Wrap: base = %" PRIu64 ">\n", value);
		break;
	case XR_FDR_CALL_ARGUMENT:
		xr_output_printf(out, "<Call Argument: data = %" PRIu64 " (hex = 0x%" PRIx64 ")>\n",
				 value, value);
		break;
	case XR_FDR_END_OF_BUFFER:
		xr_output_text(out, "<End of Buffer>\n");
		break;
	default:
		print_event(out, record);
	}
}

/* Returns the rule that is broken at the stream's place, which it then leaves alone. */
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

	enum state state = state_after(&record);

	if (dump->verify)
		xr_output_text(dump->out, lead_in(dump->state, &record));
	if (!dump->verify || state != EXTENTS)
		(record.is_function ? print_function : print_metadata)(dump->out, &record);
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
