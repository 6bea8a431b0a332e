/* yaml_parser.h: parses YAML documents that are lists of flat mappings, from a stream, with
 * libyaml. */
#ifndef XR_UTIL_YAML_PARSER_H
#define XR_UTIL_YAML_PARSER_H

#include "util/stream.h"

#include <yaml.h>

enum {
	XR_YAML_MAX_NESTING = 16,
	XR_YAML_MAX_TOKEN_BYTES = 80
				  << 20, /* the largest event with every byte escaped, and more */
};

struct xr_yaml {
	yaml_parser_t parser;
	yaml_event_t event; /* the current event */
	struct xr_stream *stream;
	size_t first_line; /* the line number at which parsing began, from 1 */
	size_t token_bytes;
	unsigned nesting;
	char problem[160]; /* "line N: ..."; once set, everything fails */
	bool past_limit;
};

enum xr_yaml_type {
	XR_YAML_NUMBER,	 /* up to `max`; decimal or 0x */
	XR_YAML_ID,	 /* 32 bits, with or without a sign */
	XR_YAML_BOOL,	 /* 0 or 1 */
	XR_YAML_CHOICE,	 /* its position in `choices` */
	XR_YAML_BYTES,	 /* a string, or !!binary */
	XR_YAML_NUMBERS, /* a list of up to `max` of them, as u64 bytes */
	XR_YAML_IGNORED, /* any string */
};

struct xr_yaml_field {
	const char *key;
	enum xr_yaml_type type;
	bool required;
	uint64_t max;
	const char *const *choices;
};

/* One field's value; 0 or empty if its key is absent. The caller supplies `bytes` for the types
 * XR_YAML_BYTES and XR_YAML_NUMBERS. */
struct xr_yaml_value {
	uint64_t number;
	GString *bytes;
};

/* Starts parsing, and advances to the document's top node. */
bool xr_yaml_init(struct xr_yaml *yaml, struct xr_stream *stream, size_t first_line);
void xr_yaml_fini(struct xr_yaml *yaml);

/* Advances to the next event. Returns false on an error. */
bool xr_yaml_next(struct xr_yaml *yaml);

/* These two consume the node that starts at the current event, and stop on its last event.
 * `fields` has at most 32 entries, and ends with a NULL key. */
bool xr_yaml_read_mapping(struct xr_yaml *yaml, const struct xr_yaml_field *fields,
			  struct xr_yaml_value *values);
bool xr_yaml_skip(struct xr_yaml *yaml);

/* Whether the current event is a scalar with this text. */
bool xr_yaml_is(const struct xr_yaml *yaml, const char *text);

/* The line on which the current event ends. */
size_t xr_yaml_line(const struct xr_yaml *yaml);

/* Sets `problem`, and returns false. */
bool xr_yaml_fail(struct xr_yaml *yaml, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* How llvm-xray spells enum xr_event_kind and enum xr_sled_kind. Each ends with NULL. */
extern const char *const xr_yaml_event_kinds[];
extern const char *const xr_yaml_sled_kinds[];

#endif
