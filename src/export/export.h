/* export.h: writes the selected calls of a trace in other tools' formats. Each writer takes one
 * pass, in memory that follows the number of threads, functions and distinct stacks. A failure to
 * write stays in the output, for whoever closes that. */
#ifndef XR_EXPORT_EXPORT_H
#define XR_EXPORT_EXPORT_H

#include "analysis/merge.h"
#include "util/output.h"
#include "util/slots.h"

struct xr_export {
	struct xr_trace *trace;
	struct xr_output *out;

	/* After the pass: sentences on what the trace lacks, for the formats that have room. */
	GPtrArray *(*list_caveats)(const struct xr_trace *trace);
};

bool xr_export_chrome(const struct xr_export *export, GError **error);
bool xr_export_csv(const struct xr_export *export, GError **error);
bool xr_export_folded(const struct xr_export *export, GError **error);
bool xr_export_html(const struct xr_export *export, GError **error);
bool xr_export_perfetto(const struct xr_export *export, GError **error);
bool xr_export_pprof(const struct xr_export *export, GError **error);
bool xr_export_svg(const struct xr_export *export, GError **error);

/* The rest is for the writers. */

/* Merges the calls, and gives them to `write`. */
bool xr_export_merged(const struct xr_export *export,
		      void (*write)(const struct xr_export *, const struct xr_trie *),
		      GError **error);

/* The selected programs' names, for g_free(). */
char *xr_export_title(const struct xr_trace *trace);

/* Slots of strings that are made once each, such as every function's quoted name. */
struct xr_piece {
	char *text;
	size_t size_bytes;
};

GArray *xr_pieces_new(void);

/* Takes over `text`. */
static inline void xr_piece_set(struct xr_piece *piece, char *text)
{
	g_free(piece->text);
	*piece = (struct xr_piece){ text, strlen(text) };
}

static inline const struct xr_piece *
xr_piece_of_name(GArray *pieces, const struct xr_function *function, char *(*quote)(const char *))
{
	struct xr_piece *piece = XR_SLOT(pieces, struct xr_piece, function->index);

	if (G_UNLIKELY(!piece->text))
		xr_piece_set(piece, quote(function->name));
	return piece;
}

static inline void xr_piece_write(const struct xr_piece *piece, struct xr_output *out)
{
	xr_output_write(out, piece->text, piece->size_bytes);
}

#endif
