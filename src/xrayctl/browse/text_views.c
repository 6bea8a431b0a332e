/* text_views.c: the browser's views that are only text: the keys, the notes on the trace, and one
 * row of another view with nothing cut. */
#include "trace/sources.h"
#include "xrayctl/browse/views.h"

#define HINTS "Space next page  b previous page  q back"

static const struct {
	const char *keys; /* NULL for a heading */
	const char *action;
} help[] = {
	{ NULL, "Going from view to view" },
	{ "Enter Right", "Open the row" },
	{ "Left Esc q", "Go back. In the first view, q quits; Q and Ctrl-C always do" },
	{ "c", "The function's callers and callees" },
	{ "s", "Its slowest calls" },
	{ "t", "The merged tree, at the function's heaviest stack" },
	{ "v a", "Its source line, in $VISUAL or $EDITOR" },
	{ "o", "What the other threads did during a slow call" },
	{ "=", "The whole row, with the name and figures that do not fit" },
	{ "i", "Notes on the trace: lost events, unfinished calls, filters" },
	{ NULL, "Moving" },
	{ "Down Up j k", "One row" },
	{ "Space b d u", "A page down or up; half a page. Also PgDn, PgUp and f" },
	{ "g G", "The first or last row. Also Home and End" },
	{ "/ n N", "Search for text or a glob; the next match; the one before" },
	{ NULL, "In the table of functions" },
	{ "/", "Show only the functions that match; Esc shows all again" },
	{ "< > r", "Sort by the column to the left or right; reverse the order" },
	{ NULL, "In a tree" },
	{ "+ e -", "Unfold or fold the row; - again folds its caller" },
	{ "E C", "Unfold or fold every row" },
};

/* Returns NULL if that view is on the screen already, so that its key does not pile them up. */
static struct xr_pane *new_text_view(const struct xr_browser *browser, const char *title)
{
	return strcmp(xr_browser_view(browser)->title, title) == 0 ? NULL
								   : xr_pane_new(title, HINTS);
}

void xr_show_help(struct xr_browser *browser)
{
	struct xr_pane *view = new_text_view(browser, "Keys");

	if (!view)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(help); i++)
		if (help[i].keys)
			xr_pane_add_text(view, " %-12s%s", help[i].keys, help[i].action);
		else
			xr_pane_add_text(view, "%s", help[i].action)->style = XR_STYLE_BOLD;
	xr_browser_push(browser, view);
}

void xr_show_notes(struct xr_browser *browser)
{
	struct xr_pane *view = new_text_view(browser, "Notes on the trace");

	if (!view)
		return;
	if (*browser->filter)
		xr_pane_add_text(view, "Only this part of the trace is shown: %s", browser->filter);
	for (unsigned i = 0; i < browser->summary->len; i++)
		xr_pane_add_text(view, "%s", (char *)browser->summary->pdata[i]);
	for (unsigned i = 0; i < browser->notes->len; i++) {
		xr_pane_add_blank(view);
		xr_pane_add_text(view, "%s", (char *)browser->notes->pdata[i]);
	}
	xr_browser_push(browser, view);
}

static void add_field(struct xr_pane *view, const char *name, const char *value)
{
	if (value && *value)
		xr_pane_add_text(view, "%s: %s", name, value);
}

void xr_show_row(struct xr_browser *browser, const struct xr_pane *from)
{
	const struct xr_row *row = xr_pane_selected(from);

	if (!row)
		return;

	struct xr_pane *view = xr_pane_new("The whole row", HINTS);
	struct xr_formatted cells[XR_PANE_COLUMNS] = { 0 };
	g_autoptr(GString) remarks = g_string_new(NULL);
	g_autofree char *source = row->function ? xr_function_source(row->function) : NULL;

	from->format(from, row, cells, remarks);
	xr_pane_add_text(view, "%s%s", row->text ? row->text : row->function->label, remarks->str);
	xr_pane_add_blank(view);
	for (int i = 0; from->columns[i].heading; i++)
		add_field(view, from->columns[i].heading, cells[i].text);
	add_field(view, "source", source);
	if (row->function) {
		add_field(view, "module", row->function->names->module_path);
		add_field(view, "symbol", row->function->symbol);
	}
	xr_browser_push(browser, view);
}
