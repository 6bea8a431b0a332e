/* folded.c: writes folded stacks, the input of flamegraph.pl. Each line is a stack and its self
 * time in nanoseconds: "main;parse 1200". */
#include "export/export.h"
#include "util/quote.h"

static void write_stacks(const struct xr_export *export, const struct xr_trie *trie)
{
	g_autoptr(GArray) names = xr_text_cache_new();
	g_autoptr(GString) line = g_string_new(NULL);
	size_t lengths[XR_MERGE_LEVELS + 1] = { 0 }; /* of the line, up to each level */

	for (const struct xr_branch *branch = xr_trie_next(trie->root, trie->root);
	     branch && !export->out->failed; branch = xr_trie_next(trie->root, &branch->node)) {
		uint32_t depth = branch->node.depth;

		g_string_truncate(line, lengths[depth - 1]);
		if (depth > 1)
			g_string_append_c(line, ';');
		g_string_append(
			line,
			xr_cached_name(names, xr_branch_function(branch), xr_quote_folded)->text);
		lengths[depth] = line->len;
		if (!branch->self_ns)
			continue;
		xr_output_write(export->out, line->str, line->len);
		xr_output_printf(export->out, " %" G_GUINT64_FORMAT "\n", branch->self_ns);
	}
}

bool xr_export_folded(const struct xr_export *export, GError **error)
{
	return xr_export_merged(export, write_stacks, error);
}
