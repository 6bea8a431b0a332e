#include "export/protobuf.h"

#include "util/text.h"

static GString *append(GString *message, const char *bytes, const char *end)
{
	return g_string_append_len(message ? message : g_string_new(NULL), bytes, end - bytes);
}

GString *xr_proto_varint(GString *message, uint64_t number)
{
	char bytes[XR_PROTO_NUMBER_BYTES];

	return append(message, bytes, xr_proto_put_varint(bytes, number));
}

GString *xr_proto_number(GString *message, unsigned field, uint64_t number)
{
	char bytes[XR_PROTO_NUMBER_BYTES];

	return append(message, bytes, xr_proto_put_number(bytes, field, number));
}

GString *xr_proto_nest(GString *message, unsigned field, GString *inner)
{
	char bytes[XR_PROTO_NUMBER_BYTES];

	message = append(message, bytes, xr_proto_put_length(bytes, field, inner->len));
	append(message, inner->str, inner->str + inner->len);
	g_string_free(inner, TRUE);
	return message;
}

GString *xr_proto_fixed64(GString *message, unsigned field, uint64_t number)
{
	uint64_t bytes = GUINT64_TO_LE(number);

	return g_string_append_len(xr_proto_varint(message, field << 3 | XR_PROTO_FIXED64),
				   (const char *)&bytes, sizeof(bytes));
}

GString *xr_proto_text(GString *message, unsigned field, const char *text)
{
	GString *safe = g_string_new(NULL);

	xr_text_append_safe(safe, text, -1);
	return xr_proto_nest(message, field, safe);
}

void xr_proto_write(struct xr_output *out, GString *message)
{
	xr_output_write(out, message->str, message->len);
	g_string_free(message, TRUE);
}
