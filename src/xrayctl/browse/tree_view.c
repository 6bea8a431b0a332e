/* tree_view.c: the browser's view of the merged call tree, and the rows of any merged tree. */
#include "analysis/merge.h"
#include "wording/remarks.h"
#include "xrayctl/browse/views.h"

enum {
	UNFOLDED_PERCENT = 20, /* at first, only the lines with this share show their callees */
};

static void format_figures(const struct xr_line *line, struct xr_formatted *cells, GString *remarks)
{
	cells[2] = xr_format_ns(line->self_ns);
	cells[3] = xr_format_count(line->calls);
	if (line->function)
		xr_line_add_remarks(remarks, line, true);
}

static void format_with_share(const struct xr_pane *view, const struct xr_row *row,
			      struct xr_formatted *cells, GString *remarks)
{
	const struct xr_line *line = row->item;

	cells[0] = xr_format_percent((double)line->total_ns, (double)*(uint64_t *)view->data);
	cells[1] = xr_format_ns(line->total_ns);
	format_figures(line, cells, remarks);
}

static void format_with_typical(const struct xr_pane *view G_GNUC_UNUSED, const struct xr_row *row,
				struct xr_formatted *cells, GString *remarks)
{
	const struct xr_line *line = row->item;

	cells[0] = xr_format_ns(line->total_ns);
	cells[1] = line->typical_ns ? xr_format_ns(line->typical_ns) : (struct xr_formatted){ "-" };
	format_figures(line, cells, remarks);
}

static struct xr_row *add_line(struct xr_pane *view, const struct xr_line *line)
{
	if (line->function == &xr_folded || line->function == &xr_suspended)
		return xr_pane_add_entry(view, line, NULL, line->function->label);
	if (line->function)
		return xr_pane_add_entry(view, line, line->function, NULL);

	g_autofree char *text =
		g_strdup_printf("(%s shorter calls)", xr_format_count(line->calls).text);

	return xr_pane_add_entry(view, line, NULL, text);
}

void xr_pane_add_tree(struct xr_pane *view, const GArray *array, uint64_t whole_ns)
{
	const struct xr_line *lines = (const struct xr_line *)array->data;
	uint64_t most_calls = 0;

	view->is_tree = true;
	xr_pane_add_heading(view, "  function");
	for (unsigned i = 0; i < array->len; i++) {
		struct xr_row *row = add_line(view, &lines[i]);

		row->depth = lines[i].depth;
		row->is_starred = lines[i].blamed;
		row->style = lines[i].blamed ? XR_STYLE_RED : XR_STYLE_PLAIN;
		row->is_folded = i + 1 < array->len && lines[i + 1].depth > lines[i].depth &&
				 lines[i].total_ns < whole_ns / 100 * UNFOLDED_PERCENT;
		most_calls = MAX(most_calls, lines[i].calls);
	}
	if (whole_ns) {
		view->format = format_with_share;
		view->data = g_memdup2(&whole_ns, sizeof(whole_ns));
		view->free_data = g_free;
		xr_pane_add_column(view, "share", strlen("100.0%"), 2);
		xr_pane_add_column(view, "total", XR_TIME_WIDTH, 0);
	} else {
		view->format = format_with_typical;
		xr_pane_add_column(view, "total", XR_TIME_WIDTH, 0);
		xr_pane_add_column(view, "typical", XR_TIME_WIDTH, 0);
	}
	xr_pane_add_column(view, "self", XR_TIME_WIDTH, 3);
	xr_pane_add_column(view, "calls", strlen(xr_format_count(most_calls).text), 1);
}

static bool read_tree(void *data, struct xr_trace *trace, GError **error)
{
	struct xr_browser *browser = data;
	struct xr_trie *trie = xr_merge_new();
	bool good = xr_merge_read(trie, trace, error);

	if (good) {
		browser->merged_lines = xr_merge_lines(trie);
		xr_browser_gather_notes(browser);
	}
	xr_trie_free(trie);
	return good;
}

static const struct xr_row *find_heaviest(const struct xr_pane *view,
					  const struct xr_function *function)
{
	const struct xr_row *heaviest = NULL;
	uint64_t most_ns = 0;

	for (unsigned i = 0; function && i < view->rows->len; i++) {
		const struct xr_row *row = xr_pane_row(view, i);
		const struct xr_line *line = row->item;

		if (row->function == function && (!heaviest || line->total_ns > most_ns)) {
			heaviest = row;
			most_ns = line->total_ns;
		}
	}
	return heaviest;
}

void xr_show_tree(struct xr_browser *browser, const struct xr_function *function)
{
	if (!browser->merged_lines &&
	    !xr_browser_do(browser, (struct xr_task){ "Merging stacks", read_tree, browser }))
		return;

	struct xr_pane *view = xr_pane_new(
		"Merged call tree",
		"+ fold  E C all  / search  Enter callers  s slowest  v source  ? help  q back");
	uint64_t whole_ns = 0;

	for (unsigned i = 0; i < browser->merged_lines->len; i++) {
		const struct xr_line *line =
			&g_array_index(browser->merged_lines, struct xr_line, i);

		whole_ns += line->depth ? 0 : line->total_ns;
	}
	xr_pane_add_tree(view, browser->merged_lines, MAX(whole_ns, 1));
	xr_browser_push(browser, view);

	const struct xr_row *row = find_heaviest(view, function);

	if (row)
		xr_pane_select(view, row);
}
