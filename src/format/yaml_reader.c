/* yaml_reader.c: decodes the YAML traces of `llvm-xray convert`. A bad header or first record is an
 * error, because the file is then more likely mistyped than damaged. After a later bad record,
 * parsing restarts at the next line that begins a list item. */
#include "format/log.h"
#include "util/errors.h"
#include "util/yaml_parser.h"

enum {
	LOG_VERSION,
	LOG_TYPE,
	CONSTANT_TSC,
	NONSTOP_TSC,
	FREQUENCY,
	HEADER_FIELDS
};

static const struct xr_yaml_field header_fields[HEADER_FIELDS + 1] = {
	[LOG_VERSION] = { "version", XR_YAML_NUMBER, true, .max = UINT16_MAX },
	[LOG_TYPE] = { "type", XR_YAML_NUMBER, .max = UINT16_MAX },
	[CONSTANT_TSC] = { "constant-tsc", .type = XR_YAML_BOOL },
	[NONSTOP_TSC] = { "nonstop-tsc", .type = XR_YAML_BOOL },
	[FREQUENCY] = { "cycle-frequency", XR_YAML_NUMBER, true, .max = UINT64_MAX },
};

enum {
	TYPE,
	ID,
	FUNCTION,
	ARGUMENTS,
	CPU,
	THREAD,
	PROCESS,
	KIND,
	TSC,
	DATA,
	RECORD_FIELDS
};

static const struct xr_yaml_field record_fields[RECORD_FIELDS + 1] = {
	[TYPE] = { "type", XR_YAML_NUMBER, .max = UINT16_MAX },
	[ID] = { "func-id", .type = XR_YAML_ID },
	[FUNCTION] = { "function", .type = XR_YAML_IGNORED },
	[ARGUMENTS] = { "args", XR_YAML_NUMBERS, .max = XR_MAX_ARGUMENTS },
	[CPU] = { "cpu", XR_YAML_NUMBER, .max = UINT16_MAX },
	[THREAD] = { "thread", .type = XR_YAML_ID },
	[PROCESS] = { "process", .type = XR_YAML_ID },
	[KIND] = { "kind", XR_YAML_CHOICE, true, .choices = xr_yaml_event_kinds },
	[TSC] = { "tsc", XR_YAML_NUMBER, true, .max = UINT64_MAX },
	[DATA] = { "data", XR_YAML_BYTES, .max = XR_MAX_EVENT_BYTES },
};

enum {
	INDENT_BYTES = 256, /* how far into a line to look for a list item's dash */
};

struct yaml_reader {
	struct xr_decoder *decoder;
	struct xr_yaml yaml;
	struct xr_yaml_value values[RECORD_FIELDS];
	uint64_t records;
	bool stopped;
	size_t next_line;     /* the first line after the last good record */
	uint64_t line_offset; /* of yaml.first_line */
};

/* Stops at the value of a top-level key. */
static bool find_key(struct xr_yaml *yaml, const char *key)
{
	while (xr_yaml_next(yaml) && yaml->event.type != YAML_MAPPING_END_EVENT) {
		if (xr_yaml_is(yaml, key))
			return xr_yaml_next(yaml);
		if (!xr_yaml_is(yaml, "header") && !xr_yaml_is(yaml, "records"))
			return xr_yaml_skip(yaml) &&
			       xr_yaml_fail(yaml,
					    "a trace has only the keys 'header' and 'records'");
		if (!xr_yaml_next(yaml) || !xr_yaml_skip(yaml))
			return false;
	}
	return xr_yaml_fail(yaml, "the key '%s' is missing", key);
}

bool xr_yaml_read_header(struct xr_log *log, struct xr_stream *stream, GError **error)
{
	struct xr_yaml_value values[HEADER_FIELDS] = { 0 };
	struct xr_yaml yaml;
	bool is_mapping =
		xr_yaml_init(&yaml, stream, 1) && yaml.event.type == YAML_MAPPING_START_EVENT;
	bool found = is_mapping && find_key(&yaml, "header");

	if (found)
		xr_yaml_read_mapping(&yaml, header_fields, values);
	xr_yaml_fini(&yaml);
	if (!found)
		return XR_FAIL(error, "%s is not an XRay log%s%s", log->path,
			       *yaml.problem ? ", nor a YAML trace: " : "", yaml.problem);
	if (*yaml.problem)
		return XR_FAIL(error, "%s: %s", log->path, yaml.problem);
	log->header = (struct xr_log_header){
		.version = (uint16_t)values[LOG_VERSION].number,
		.type = (uint16_t)values[LOG_TYPE].number,
		.flags = (values[CONSTANT_TSC].number ? XR_LOG_CONSTANT_TSC : 0) |
			 (values[NONSTOP_TSC].number ? XR_LOG_NONSTOP_TSC : 0),
		.ticks_per_second = values[FREQUENCY].number,
	};
	return true;
}

static bool emit_record(struct yaml_reader *reader)
{
	const struct xr_yaml_value *values = reader->values;
	bool has_payload = values[KIND].number >= XR_EV_CUSTOM;
	const GString *data = values[has_payload ? DATA : ARGUMENTS].bytes;
	struct xr_event event = { .kind = (enum xr_event_kind)values[KIND].number,
				  .cpu = (uint16_t)values[CPU].number,
				  .pid = (uint32_t)values[PROCESS].number,
				  .tid = (uint32_t)values[THREAD].number,
				  .id = (uint32_t)values[ID].number,
				  .tsc = values[TSC].number,
				  .data = (const uint8_t *)data->str,
				  .size_bytes = data->len,
				  .count = has_payload ? data->len : 0 };

	if (event.kind == XR_EV_TYPED)
		event.type = (uint16_t)values[TYPE].number;
	return reader->decoder->emit(reader->decoder, &event);
}

static void read_records(struct yaml_reader *reader)
{
	struct xr_yaml *yaml = &reader->yaml;

	if (xr_yaml_is(yaml, ""))
		return;
	if (yaml->event.type != YAML_SEQUENCE_START_EVENT && xr_yaml_skip(yaml))
		xr_yaml_fail(yaml, "records must be a list");
	while (!reader->stopped && xr_yaml_next(yaml) &&
	       yaml->event.type != YAML_SEQUENCE_END_EVENT &&
	       xr_yaml_read_mapping(yaml, record_fields, reader->values)) {
		/* A mapping without braces ends where the next item starts. */
		bool braced = yaml->event.end_mark.index > yaml->event.start_mark.index;

		reader->next_line = xr_yaml_line(yaml) + braced;
		reader->records++;
		reader->stopped = !emit_record(reader);
	}
}

/* Fails if anything follows the records, since it would be ignored silently. */
static void need_end(struct xr_yaml *yaml)
{
	while (xr_yaml_next(yaml) && yaml->event.type != YAML_STREAM_END_EVENT) {
		if (xr_yaml_is(yaml, "header") && yaml->nesting == 1 && xr_yaml_next(yaml))
			xr_yaml_skip(yaml);
		else if (yaml->event.type != YAML_MAPPING_END_EVENT &&
			 yaml->event.type != YAML_DOCUMENT_END_EVENT &&
			 yaml->event.type != YAML_DOCUMENT_START_EVENT && !xr_yaml_is(yaml, ""))
			xr_yaml_fail(yaml, "something follows the records");
	}
}

static bool skip_line(struct xr_stream *stream)
{
	for (size_t have; (have = xr_stream_peek(stream, 1)); stream->at += have) {
		const uint8_t *newline = memchr(stream->at, '\n', have);

		if (newline) {
			stream->at = newline + 1;
			return true;
		}
	}
	return false;
}

static bool opens_item(struct xr_stream *stream)
{
	size_t have = xr_stream_peek(stream, INDENT_BYTES), at = 0;

	have = MIN(have, INDENT_BYTES);
	while (at < have && stream->at[at] == ' ')
		at++;
	return at + 1 < have && stream->at[at] == '-' && stream->at[at + 1] == ' ';
}

/* Moves the stream past the bad record. Returns its line number there, or 0 at the end. */
static size_t skip_damage(struct yaml_reader *reader)
{
	struct xr_stream *stream = &reader->decoder->stream;
	size_t line = reader->yaml.first_line;

	xr_stream_seek(stream, reader->line_offset, stream->limit);
	while (line < reader->next_line && skip_line(stream))
		line++;

	uint64_t offset = xr_stream_offset(stream);
	bool more;

	do
		line++;
	while ((more = skip_line(stream)) && !opens_item(stream));
	reader->line_offset = xr_stream_offset(stream);
	reader->next_line = line;
	xr_damage_add(&reader->decoder->log->damage, offset, reader->line_offset - offset,
		      reader->yaml.problem);
	return more ? line : 0;
}

bool xr_yaml_decode(struct xr_decoder *decoder)
{
	g_autoptr(GString) arguments = g_string_new(NULL);
	g_autoptr(GString) data = g_string_new(NULL);
	struct yaml_reader reader = {
		decoder, .values = { [ARGUMENTS].bytes = arguments, [DATA].bytes = data }
	};
	struct xr_yaml *yaml = &reader.yaml;

	for (size_t line = 1; line; line = skip_damage(&reader)) {
		if (xr_yaml_init(yaml, &decoder->stream, line) &&
		    (line > 1 || find_key(yaml, "records")))
			read_records(&reader);
		if (!reader.stopped)
			need_end(yaml);
		xr_yaml_fini(yaml);
		if (!*yaml->problem)
			break;
		if (yaml->past_limit || reader.records == 0)
			return XR_FAIL(decoder->error, "%s: %s", decoder->log->path, yaml->problem);
	}
	return true;
}
