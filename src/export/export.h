/* export.h: writes the selected calls of a trace in the formats of other tools. A writer's
 * memory grows with the threads, functions and distinct stacks, but not with the events. A write
 * error is kept in the struct xr_output, and reported when the caller closes that.
 *
 * To add a format, write its function in a new file of this folder, declare it below, and add a row
 * to the table in export.c. The flags, the help and the completion of `xrayctl export` follow from
 * that table. folded.c is the shortest example of a profile, and timeline.h serves timelines. */
#ifndef XR_EXPORT_EXPORT_H
#define XR_EXPORT_EXPORT_H

#include "analysis/weights.h"
#include "util/output.h"
#include "util/slots.h"

struct xr_export {
	struct xr_trace *trace;
	struct xr_output *out;

	/* Returns sentences on what the trace lacks, such as lost events. Formats that can hold
	 * comments call it after reading. */
	GPtrArray *(*list_caveats)(const struct xr_trace *trace);

	/* A writer adds a sentence, for g_free(), if its format cannot hold all that is selected.
	 */
	GPtrArray *omissions;

	enum xr_weight weight; /* for a format that `weighs` */

	/* The words with which another command would read the same trace, or NULL. */
	const char *inputs;
};

struct xr_export_format {
	const char *name; /* the value of --format */
	bool (*write)(const struct xr_export *export, GError **error);
	bool binary;		 /* it is never written to a terminal */
	const char *suffixes[3]; /* of the output files that imply it */
	bool weighs;		 /* it can show only the time on the CPU, or off it */
};

/* The format called `name`; or if `name` is NULL, the one that the suffix of `path` implies.
 * Returns NULL if there is none. */
const struct xr_export_format *xr_export_find_format(const char *name, const char *path);

/* "perfetto, chrome, ... or csv", for g_free(). */
char *xr_export_format_names(void);

/* The writers. */
bool xr_export_chrome(const struct xr_export *export, GError **error);
bool xr_export_csv(const struct xr_export *export, GError **error);
bool xr_export_folded(const struct xr_export *export, GError **error);
bool xr_export_html(const struct xr_export *export, GError **error);
bool xr_export_perfetto(const struct xr_export *export, GError **error);
bool xr_export_pprof(const struct xr_export *export, GError **error);
bool xr_export_svg(const struct xr_export *export, GError **error);

/* The rest are helpers for the writers. */

/* Reads the trace into a tree of distinct stacks (analysis/merge.h), and passes that to `write`. */
bool xr_export_merged(const struct xr_export *export,
		      void (*write)(const struct xr_export *, const struct xr_trie *),
		      GError **error);

/* The selected programs' names, for g_free(). */
char *xr_export_title(const struct xr_trace *trace);

/* Numbers the functions from 0, with xr_folded among them. */
static inline uint32_t xr_export_index(const struct xr_function *function)
{
	return function == &xr_folded ? 0 : function->index + 1;
}

/* A string that is computed once and written many times, such as a function's quoted name. */
struct xr_cached_text {
	char *text;
	size_t size_bytes;
};

/* An array of struct xr_cached_text that grows on demand, for xr_cached_name(). */
GArray *xr_text_cache_new(void);

/* Takes ownership of `text`. */
static inline void xr_cached_text_set(struct xr_cached_text *cached, char *text)
{
	g_free(cached->text);
	*cached = (struct xr_cached_text){ text, strlen(text) };
}

/* The function's name as `quote` escapes it. */
static inline const struct xr_cached_text *
xr_cached_name(GArray *cache, const struct xr_function *function, char *(*quote)(const char *))
{
	struct xr_cached_text *cached =
		XR_SLOT(cache, struct xr_cached_text, xr_export_index(function));

	if (G_UNLIKELY(!cached->text))
		xr_cached_text_set(cached, quote(function->label));
	return cached;
}

static inline void xr_cached_text_write(const struct xr_cached_text *cached, struct xr_output *out)
{
	xr_output_write(out, cached->text, cached->size_bytes);
}

#endif
