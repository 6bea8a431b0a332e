/* svg.c: writes a flame graph as an SVG picture. It has no script, so any viewer shows it. Each box
 * has a tooltip, and a box's callees are ordered by time, the longest first. */
#include "export/export.h"
#include "util/quote.h"
#include "util/text.h"

enum {
	WIDTH = 1200,
	MARGIN = 10,
	HEAD = 36,
	ROW = 17,
	PADDING = 3,
	FEWEST_LETTERS = 4,
};

static const double min_box_pixels = 1.0;
static const double letter_pixels = 6.65; /* of the monospace font, at 11px */

static double width_of(const struct xr_branch *branch, const struct xr_branch *root)
{
	return (WIDTH - 2 * MARGIN) * (double)branch->total_ns / (double)MAX(root->total_ns, 1);
}

static char *fit(const char *name, size_t letters)
{
	g_autofree char *safe = xr_text_safe(name);

	if (xr_text_columns(safe) <= letters)
		return g_steal_pointer(&safe);
	for (char *end =
		     g_utf8_offset_to_pointer(safe, MIN((glong)letters, g_utf8_strlen(safe, -1)));
	     xr_text_columns(safe) >= letters; end = g_utf8_prev_char(end))
		*end = '\0';
	return g_strconcat(safe, "\u2026", NULL);
}

static void write_box(struct xr_output *out, const struct xr_branch *branch,
		      const struct xr_branch *root, double x, unsigned y)
{
	const struct xr_function *function = xr_branch_function(branch);
	g_autofree char *name = xr_quote_xml(function->label);
	double width = width_of(branch, root), letters = (width - 2 * PADDING) / letter_pixels;
	guint hash = g_str_hash(function->label) * 2654435761U;

	xr_output_printf(
		out,
		"<g><title>%s\n%s (%s), self %s, %s calls</title>"
		"<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"#%02x%02x%02x\"/>",
		name, xr_format_ns(branch->total_ns).text,
		xr_format_percent((double)branch->total_ns, (double)root->total_ns).text,
		xr_format_ns(branch->self_ns).text, xr_format_count(branch->calls).text, x, y,
		width, ROW, 238 + (hash >> 28), 130 + (hash >> 20) % 75, 70 + (hash >> 12) % 40);
	if (letters >= FEWEST_LETTERS) {
		g_autofree char *fitted = fit(function->short_name, (size_t)letters);
		g_autofree char *label = xr_quote_xml(fitted);

		xr_output_printf(out, "<text x=\"%.1f\" y=\"%u\">%s</text>", x + PADDING,
				 y + ROW - 5, label);
	}
	xr_output_text(out, "</g>\n");
}

static void write_head(const struct xr_export *export, const struct xr_branch *root,
		       unsigned height)
{
	g_autofree char *programs = xr_export_title(export->trace);
	g_autofree char *title = xr_quote_xml(programs);

	xr_output_printf(
		export->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.5}g:hover rect{stroke:#000}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"22\" font-family=\"sans-serif\" font-size=\"15\">"
		"%s: %s %s%sin traced calls</text>\n",
		WIDTH, height, WIDTH, height, MARGIN, title, xr_format_ns(root->total_ns).text,
		export->weight ? xr_weight_names[export->weight] : "",
		export->weight ? " time " : "");
}

static void write_graph(const struct xr_export *export, const struct xr_trie *trie)
{
	const struct xr_branch *root = (const struct xr_branch *)trie->root;
	g_autoptr(GPtrArray) caveats = export->list_caveats(export->trace);
	double next_x[XR_MERGE_LEVELS + 2] = { [1] = MARGIN }; /* by depth */
	unsigned levels = 0;

	for (unsigned i = 1; i < trie->nodes->len; i++) {
		const struct xr_branch *branch = trie->nodes->pdata[i];

		if (width_of(branch, root) >= min_box_pixels)
			levels = MAX(levels, branch->node.depth);
	}

	unsigned bottom = HEAD + levels * ROW;

	write_head(export, root, bottom + caveats->len * ROW + MARGIN);
	for (const struct xr_branch *branch = xr_trie_next(trie->root, trie->root); branch;
	     branch = xr_trie_next(trie->root, &branch->node)) {
		uint32_t depth = branch->node.depth;

		if (width_of(branch, root) >= min_box_pixels)
			write_box(export->out, branch, root, next_x[depth], bottom - depth * ROW);
		next_x[depth + 1] = next_x[depth];
		next_x[depth] += width_of(branch, root);
	}
	for (unsigned i = 0; i < caveats->len; i++) {
		g_autofree char *caveat = xr_quote_xml(caveats->pdata[i]);

		xr_output_printf(export->out, "<text x=\"%d\" y=\"%u\">note: %s</text>\n", MARGIN,
				 bottom + (i + 1) * ROW, caveat);
	}
	xr_output_text(export->out, "</svg>\n");
}

bool xr_export_svg(const struct xr_export *export, GError **error)
{
	return xr_export_merged(export, write_graph, error);
}
