/* protobuf.h: encodes Protocol Buffers for the Perfetto and pprof exports. They need only three
 * wire types: varints, 64-bit numbers and length-delimited fields. A message is normally built in a
 * GString. The xr_proto_put functions write straight into a buffer, for speed, and return the next
 * position. */
#ifndef XR_EXPORT_PROTOBUF_H
#define XR_EXPORT_PROTOBUF_H

#include "util/output.h"

enum {
	XR_PROTO_NUMBER_BYTES = 15, /* at most, with its tag */
	XR_PROTO_FIXED64 = 1,
	XR_PROTO_LENGTH = 2, /* the wire type of strings and messages */
};

static inline char *xr_proto_put_varint(char *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (char)(number | 0x80);
	*at++ = (char)number;
	return at;
}

static inline char *xr_proto_put_number(char *at, unsigned field, uint64_t number)
{
	return xr_proto_put_varint(xr_proto_put_varint(at, field << 3), number);
}

/* Writes the tag and the length that precede a string or a nested message. */
static inline char *xr_proto_put_length(char *at, unsigned field, size_t size_bytes)
{
	return xr_proto_put_varint(xr_proto_put_varint(at, field << 3 | XR_PROTO_LENGTH),
				   size_bytes);
}

/* Each appends to `message` and returns it. If `message` is NULL, it starts a new one. */
GString *xr_proto_varint(GString *message, uint64_t number); /* an element of a packed field */
GString *xr_proto_number(GString *message, unsigned field, uint64_t number);
GString *xr_proto_fixed64(GString *message, unsigned field, uint64_t number);
GString *xr_proto_text(GString *message, unsigned field, const char *text); /* see xr_text_safe() */
GString *xr_proto_nest(GString *message, unsigned field, GString *inner);   /* frees `inner` */

/* Writes the fields of `message`, and frees it. */
void xr_proto_write(struct xr_output *out, GString *message);

#endif
