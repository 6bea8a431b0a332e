/* document.h: one HTML page that needs no network. It holds the script and styles of ../page, and
 * the JSON that the script draws. The JSON is compressed, so no name can pass for markup.
 *
 * The JSON is written front to back, with no tree of objects, as it can hold millions of numbers.
 * ../page/data.js describes it. Each function that takes a `key` adds a member to the open object,
 * or with a NULL key an element to the open array. */
#ifndef XR_EXPORT_HTML_DOCUMENT_H
#define XR_EXPORT_HTML_DOCUMENT_H

#include "trace/function.h"
#include "util/output.h"

enum {
	XR_DOCUMENT_STACKS = 30000, /* the most that a flame graph holds */
};

struct xr_document;

/* Returns a document whose outermost object is open. `kind` is "report" or "diff". */
struct xr_document *xr_document_new(const char *kind);

/* Adds the table of names, writes the page unless `out` is NULL, and frees the document. */
void xr_document_finish(struct xr_document *document, struct xr_output *out);

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void xr_document_open(struct xr_document *document, const char *key, char bracket);
void xr_document_close(struct xr_document *document, char bracket);

void xr_document_number(struct xr_document *document, const char *key, uint64_t number);

/* NAN and infinity become null. */
void xr_document_real(struct xr_document *document, const char *key, double number);

/* Control characters become escapes, as on a terminal. A NULL text is null. */
void xr_document_text(struct xr_document *document, const char *key, const char *text);
void xr_document_texts(struct xr_document *document, const char *key, const GPtrArray *texts);

/* Returns the place of a name in the table of names, and adds it if `owner` has none there yet.
 * Places count from 0. */
unsigned xr_document_name(struct xr_document *document, const void *owner, const char *label,
			  const char *short_name);

/* The same for a function, and for a text that occurs many times. */
unsigned xr_document_function(struct xr_document *document, const struct xr_function *function);
unsigned xr_document_phrase(struct xr_document *document, const char *text);

/* Takes the uint64_t weight of each stack, and returns the least that a stack must have for all
 * such stacks to fit in a flame graph. It sorts the array. */
uint64_t xr_document_least_weight(GArray *weights);

#endif
