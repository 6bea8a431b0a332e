#include "export/html/document.h"

#include "export/html/files.h"
#include "symbols/abbreviate.h"
#include "util/quote.h"
#include "util/text.h"

#include <math.h>
#include <zlib.h>

enum {
	BRIEF_COLUMNS = 90, /* of a name in a table */
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	BATCH_BYTES = 32 << 10,
};

struct xr_document {
	z_stream gzip;
	GByteArray *packed;
	GString *json;	/* what is not yet compressed; never empty */
	GString *names; /* the elements of the array "names" */
	unsigned name_count;
	GHashTable *by_owner; /* each value is a name's place plus 1 */
	GHashTable *by_text;
};

static void append_key(GString *json, const char *key)
{
	if (json->len && !strchr("[{", json->str[json->len - 1]))
		g_string_append_c(json, ',');
	if (!key)
		return;
	g_string_append_c(json, '"');
	g_string_append(json, key);
	g_string_append(json, "\":");
}

static void append_text(GString *json, const char *key, const char *text)
{
	g_autofree char *safe = text ? xr_text_safe(text) : NULL;
	g_autofree char *quoted = safe ? xr_quote_json(safe) : NULL;

	append_key(json, key);
	g_string_append(json, quoted ? quoted : "null");
}

static void pack(struct xr_document *document, const char *text, size_t size_bytes, int flush)
{
	z_stream *gzip = &document->gzip;
	uint8_t batch[BATCH_BYTES];

	gzip->next_in = (Bytef *)text;
	gzip->avail_in = (uInt)size_bytes;
	do {
		gzip->next_out = batch;
		gzip->avail_out = sizeof(batch);
		deflate(gzip, flush);
		g_byte_array_append(document->packed, batch, (guint)(gzip->next_out - batch));
	} while (gzip->avail_out == 0);
}

struct xr_document *xr_document_new(const char *kind)
{
	struct xr_document *document = g_new0(struct xr_document, 1);

	/* It fails only for lack of memory, which GLib treats in the same way. */
	if (deflateInit2(&document->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	document->packed = g_byte_array_new();
	document->json = g_string_new("{");
	document->names = g_string_new(NULL);
	document->by_owner = g_hash_table_new(NULL, NULL);
	document->by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	xr_document_text(document, "kind", kind);
	return document;
}

void xr_document_open(struct xr_document *document, const char *key, char bracket)
{
	append_key(document->json, key);
	g_string_append_c(document->json, bracket);
}

void xr_document_close(struct xr_document *document, char bracket)
{
	if (document->json->len >= BATCH_BYTES) {
		pack(document, document->json->str, document->json->len, Z_NO_FLUSH);
		g_string_truncate(document->json, 0);
	}
	g_string_append_c(document->json, bracket);
}

void xr_document_number(struct xr_document *document, const char *key, uint64_t number)
{
	char digits[XR_DECIMAL_BYTES];

	append_key(document->json, key);
	g_string_append_len(document->json, digits, xr_put_decimal(digits, number) - digits);
}

void xr_document_real(struct xr_document *document, const char *key, double number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	append_key(document->json, key);
	g_string_append(document->json,
			isfinite(number) ? g_ascii_formatd(text, sizeof(text), "%.15g", number)
					 : "null");
}

void xr_document_text(struct xr_document *document, const char *key, const char *text)
{
	append_text(document->json, key, text);
}

void xr_document_texts(struct xr_document *document, const char *key, const GPtrArray *texts)
{
	xr_document_open(document, key, '[');
	for (unsigned i = 0; i < texts->len; i++)
		xr_document_text(document, NULL, texts->pdata[i]);
	xr_document_close(document, ']');
}

/* Returns the name's place plus 1. */
static unsigned add_name(struct xr_document *document, const char *label, const char *short_name)
{
	g_autofree char *safe = xr_text_safe(label);
	g_autofree char *brief = xr_name_abbreviate(safe, BRIEF_COLUMNS);

	append_text(document->names, NULL, safe);
	append_text(document->names, NULL, strcmp(brief, safe) == 0 ? "" : brief);
	append_text(document->names, NULL, strcmp(short_name, label) == 0 ? "" : short_name);
	return ++document->name_count;
}

unsigned xr_document_name(struct xr_document *document, const void *owner, const char *label,
			  const char *short_name)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(document->by_owner, owner));

	if (!number) {
		number = add_name(document, label, short_name);
		g_hash_table_insert(document->by_owner, (void *)owner, GUINT_TO_POINTER(number));
	}
	return number - 1;
}

unsigned xr_document_function(struct xr_document *document, const struct xr_function *function)
{
	return xr_document_name(document, function, function->label, function->short_name);
}

unsigned xr_document_phrase(struct xr_document *document, const char *text)
{
	unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(document->by_text, text));

	if (!number) {
		number = add_name(document, text, text);
		g_hash_table_insert(document->by_text, g_strdup(text), GUINT_TO_POINTER(number));
	}
	return number - 1;
}

static int heaviest_first(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

uint64_t xr_document_least_weight(GArray *weights)
{
	if (weights->len <= XR_DOCUMENT_STACKS)
		return 0;
	g_array_sort(weights, heaviest_first);
	return g_array_index(weights, uint64_t, XR_DOCUMENT_STACKS) + 1;
}

/* Compressed with gzip, and then in base64, on one line. */
static void write_data(struct xr_document *document, struct xr_output *out)
{
	xr_document_open(document, "names", '[');
	pack(document, document->json->str, document->json->len, Z_NO_FLUSH);
	g_string_append(document->names, "]}");
	pack(document, document->names->str, document->names->len, Z_FINISH);

	g_autofree char *text = g_base64_encode(document->packed->data, document->packed->len);

	xr_output_text(out, "<script type=\"text/plain\" id=\"data\">");
	xr_output_text(out, text);
	xr_output_text(out, "</script>\n");
}

void xr_document_finish(struct xr_document *document, struct xr_output *out)
{
	if (out) {
		xr_page_files_write(out);
		write_data(document, out);
	}
	deflateEnd(&document->gzip);
	g_byte_array_unref(document->packed);
	g_string_free(document->json, TRUE);
	g_string_free(document->names, TRUE);
	g_hash_table_unref(document->by_owner);
	g_hash_table_unref(document->by_text);
	g_free(document);
}
