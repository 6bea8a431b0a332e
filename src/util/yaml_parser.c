#include "util/yaml_parser.h"

#include <errno.h>
#include <inttypes.h>

const char *const xr_yaml_event_kinds[] = { "function-enter",
					    "function-exit",
					    "function-tail-exit",
					    "function-enter-arg",
					    "custom-event",
					    "typed-event",
					    NULL };
const char *const xr_yaml_sled_kinds[] = {
	"function-enter", "function-exit", "tail-exit", "log-args-enter",
	"custom-event",	  "typed-event",   NULL
};

size_t xr_yaml_line(const struct xr_yaml *yaml)
{
	return yaml->first_line + (yaml->event.type ? yaml->event.end_mark.line
				   : yaml->parser.error == YAML_READER_ERROR
					   ? yaml->parser.mark.line
					   : yaml->parser.problem_mark.line);
}

bool xr_yaml_fail(struct xr_yaml *yaml, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *problem = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (!*yaml->problem)
		snprintf(yaml->problem, sizeof(yaml->problem), "line %zu: %s", xr_yaml_line(yaml),
			 problem);
	return false;
}

/* Feeds libyaml one line at a time, because one bad byte makes it reject the whole buffer. */
static int read_line(void *data, unsigned char *out, size_t room_bytes, size_t *size_bytes)
{
	struct xr_yaml *yaml = data;
	size_t have = xr_stream_peek(yaml->stream, 1);

	have = MIN(have, room_bytes);

	const uint8_t *newline = memchr(yaml->stream->at, '\n', have);

	*size_bytes = newline ? (size_t)(newline + 1 - yaml->stream->at) : have;
	memcpy(out, yaml->stream->at, *size_bytes);
	yaml->stream->at += *size_bytes;
	yaml->token_bytes += *size_bytes;
	return yaml->token_bytes <= XR_YAML_MAX_TOKEN_BYTES;
}

bool xr_yaml_next(struct xr_yaml *yaml)
{
	if (*yaml->problem)
		return false;
	yaml_event_delete(&yaml->event);
	yaml->token_bytes = 0;
	if (!yaml_parser_parse(&yaml->parser, &yaml->event)) {
		yaml->past_limit = yaml->token_bytes > XR_YAML_MAX_TOKEN_BYTES;
		return xr_yaml_fail(yaml, "%s",
				    yaml->past_limit ? "a value is longer than the limit of 80 MiB"
				    : yaml->parser.problem ? yaml->parser.problem
							   : "out of memory");
	}
	switch (yaml->event.type) {
	case YAML_MAPPING_START_EVENT:
	case YAML_SEQUENCE_START_EVENT:
		yaml->past_limit = ++yaml->nesting > XR_YAML_MAX_NESTING;
		return !yaml->past_limit || xr_yaml_fail(yaml, "nested deeper than the limit of %d",
							 XR_YAML_MAX_NESTING);
	case YAML_MAPPING_END_EVENT:
	case YAML_SEQUENCE_END_EVENT:
		yaml->nesting--;
		return true;
	case YAML_ALIAS_EVENT:
		return xr_yaml_fail(yaml, "aliases are not supported");
	case YAML_NO_EVENT:
		return xr_yaml_fail(yaml, "the document ends early");
	default:
		return true;
	}
}

bool xr_yaml_init(struct xr_yaml *yaml, struct xr_stream *stream, size_t first_line)
{
	*yaml = (struct xr_yaml){ .stream = stream, .first_line = first_line };
	if (!yaml_parser_initialize(&yaml->parser))
		return xr_yaml_fail(yaml, "out of memory");
	yaml_parser_set_input(&yaml->parser, read_line, yaml);
	while (xr_yaml_next(yaml))
		if (yaml->event.type != YAML_STREAM_START_EVENT &&
		    yaml->event.type != YAML_DOCUMENT_START_EVENT)
			return true;
	return false;
}

void xr_yaml_fini(struct xr_yaml *yaml)
{
	yaml_event_delete(&yaml->event);
	yaml_parser_delete(&yaml->parser);
}

static const char *text_of(const struct xr_yaml *yaml)
{
	return (const char *)yaml->event.data.scalar.value;
}

bool xr_yaml_is(const struct xr_yaml *yaml, const char *text)
{
	return yaml->event.type == YAML_SCALAR_EVENT && strcmp(text_of(yaml), text) == 0;
}

bool xr_yaml_skip(struct xr_yaml *yaml)
{
	bool opens = yaml->event.type == YAML_MAPPING_START_EVENT ||
		     yaml->event.type == YAML_SEQUENCE_START_EVENT;

	for (unsigned outside = yaml->nesting - opens; yaml->nesting > outside;)
		if (!xr_yaml_next(yaml))
			return false;
	return true;
}

/* Fails unless the node has this type. It skips the node first, so that if the node is nested too
 * deeply, that is the error reported. */
static bool need_shape(struct xr_yaml *yaml, yaml_event_type_t type, const char *what,
		       const char *shape)
{
	return yaml->event.type == type ||
	       (xr_yaml_skip(yaml) && xr_yaml_fail(yaml, "%s must be %s", what, shape));
}

static bool read_number(struct xr_yaml *yaml, const char *key, const char *text, uint64_t max,
			uint64_t *number)
{
	bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
	const char *digits = text + (hex ? 2 : 0);
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, hex ? 16 : 10);
	return (g_ascii_isxdigit(*digits) && !*end && !errno && *number <= max) ||
	       xr_yaml_fail(yaml, "%s must be a whole number up to %" PRIu64 ", not '%.40s'", key,
			    max, text_of(yaml));
}

static bool read_numbers(struct xr_yaml *yaml, const struct xr_yaml_field *field, GString *bytes)
{
	uint64_t number;

	if (!need_shape(yaml, YAML_SEQUENCE_START_EVENT, field->key, "a list"))
		return false;
	while (xr_yaml_next(yaml) && yaml->event.type != YAML_SEQUENCE_END_EVENT) {
		if (!need_shape(yaml, YAML_SCALAR_EVENT, field->key, "a list of numbers") ||
		    !read_number(yaml, field->key, text_of(yaml), UINT64_MAX, &number))
			return false;
		yaml->past_limit = bytes->len / sizeof(number) == field->max;
		if (yaml->past_limit)
			return xr_yaml_fail(yaml,
					    "%s has more than the limit of %" PRIu64 " numbers",
					    field->key, field->max);
		g_string_append_len(bytes, (const char *)&number, sizeof(number));
	}
	return !*yaml->problem;
}

static bool read_bytes(struct xr_yaml *yaml, const struct xr_yaml_field *field, GString *bytes)
{
	g_string_append_len(bytes, text_of(yaml), (gssize)yaml->event.data.scalar.length);
	if (g_strcmp0((const char *)yaml->event.data.scalar.tag, "tag:yaml.org,2002:binary") == 0 &&
	    strlen(bytes->str) > 1) {
		gsize size_bytes;

		g_base64_decode_inplace(bytes->str, &size_bytes);
		g_string_truncate(bytes, size_bytes);
	}
	yaml->past_limit = bytes->len > field->max;
	return !yaml->past_limit ||
	       xr_yaml_fail(yaml, "%s is longer than the limit of %" PRIu64 " bytes", field->key,
			    field->max);
}

static bool read_choice(struct xr_yaml *yaml, const char *key, const char *const *choices,
			uint64_t *number)
{
	for (*number = 0; choices[*number]; ++*number)
		if (g_ascii_strcasecmp(text_of(yaml), choices[*number]) == 0)
			return true;
	return xr_yaml_fail(yaml, "%s cannot be '%.40s'", key, text_of(yaml));
}

static bool read_value(struct xr_yaml *yaml, const struct xr_yaml_field *field,
		       struct xr_yaml_value *value)
{
	static const char *const truths[] = { "false", "true", "no", "yes", "off", "on", NULL };

	if (field->type == XR_YAML_NUMBERS)
		return read_numbers(yaml, field, value->bytes);
	if (!need_shape(yaml, YAML_SCALAR_EVENT, field->key, "one value"))
		return false;

	const char *text = text_of(yaml);
	bool good = true;

	switch (field->type) {
	case XR_YAML_NUMBER:
		return read_number(yaml, field->key, text, field->max, &value->number);
	case XR_YAML_ID:
		good = read_number(yaml, field->key, text + (*text == '-'), UINT32_MAX,
				   &value->number);
		value->number = (uint32_t)(*text == '-' ? -value->number : value->number);
		return good;
	case XR_YAML_BOOL:
		good = read_choice(yaml, field->key, truths, &value->number);
		value->number %= 2;
		return good;
	case XR_YAML_CHOICE:
		return read_choice(yaml, field->key, field->choices, &value->number);
	case XR_YAML_BYTES:
		return read_bytes(yaml, field, value->bytes);
	default:
		return true;
	}
}

bool xr_yaml_read_mapping(struct xr_yaml *yaml, const struct xr_yaml_field *fields,
			  struct xr_yaml_value *values)
{
	uint32_t seen = 0;

	for (size_t i = 0; fields[i].key; i++) {
		values[i].number = 0;
		if (fields[i].type == XR_YAML_BYTES || fields[i].type == XR_YAML_NUMBERS)
			g_string_truncate(values[i].bytes, 0);
	}
	if (!need_shape(yaml, YAML_MAPPING_START_EVENT, "this", "a mapping of keys to values"))
		return false;
	while (xr_yaml_next(yaml) && yaml->event.type != YAML_MAPPING_END_EVENT) {
		size_t i = 0;

		if (!need_shape(yaml, YAML_SCALAR_EVENT, "a key", "one word"))
			return false;
		while (fields[i].key && !xr_yaml_is(yaml, fields[i].key))
			i++;
		if (!fields[i].key || (seen >> i & 1))
			return xr_yaml_fail(yaml, "%s key '%.40s'",
					    fields[i].key ? "repeated" : "unknown", text_of(yaml));
		seen |= 1U << i;
		if (!xr_yaml_next(yaml) || !read_value(yaml, &fields[i], &values[i]))
			return false;
	}
	for (size_t i = 0; fields[i].key; i++)
		if (fields[i].required && !(seen >> i & 1))
			return xr_yaml_fail(yaml, "the key '%s' is missing", fields[i].key);
	return !*yaml->problem;
}
