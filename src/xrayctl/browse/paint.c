#include "xrayctl/browse/paint.h"

#include "symbols/abbreviate.h"
#include "trace/sources.h"
#include "xrayctl/browse/terminal.h"

enum {
	FRAME_LINES = 3,
	GUTTER = 2,
	NAME_WIDTH = 30,      /* columns of figures are dropped to leave this much for a name */
	TREE_NAME_WIDTH = 42, /* and this much where names are indented */
	LEAST_NAME_WIDTH = 22,
	CURSOR_WIDTH = 1,
};

/* Where things go on this screen. */
struct layout {
	bool is_shown[XR_PANE_COLUMNS];
	int name_column;
	uint32_t first_level; /* the depth that has no indentation */
	uint32_t last_level;  /* the depth that has the most */
	int level_width;
};

static void choose_columns(const struct xr_pane *pane, struct layout *layout)
{
	layout->name_column = CURSOR_WIDTH;
	for (int i = 0; pane->columns[i].heading; i++) {
		layout->is_shown[i] = true;
		layout->name_column += (int)pane->columns[i].width + GUTTER;
	}
	while (COLS - layout->name_column < (pane->is_tree ? TREE_NAME_WIDTH : NAME_WIDTH)) {
		unsigned highest = 0;
		int dropped = 0;

		for (int i = 0; pane->columns[i].heading; i++)
			if (layout->is_shown[i] && pane->columns[i].drop_order > highest) {
				highest = pane->columns[i].drop_order;
				dropped = i;
			}
		if (!highest)
			return;
		layout->is_shown[dropped] = false;
		layout->name_column -= (int)pane->columns[dropped].width + GUTTER;
	}
}

static const struct xr_row *row_on_line(const struct xr_pane *pane, int line)
{
	return xr_pane_row(pane, xr_pane_line(pane, line)->row);
}

static int end_of_screen(const struct xr_pane *pane)
{
	return MIN(pane->top + pane->height, (int)pane->lines->len);
}

/* A deep tree is indented less, and then slides to the left, so that its names stay in sight. */
static void choose_indentation(const struct xr_pane *pane, struct layout *layout)
{
	const struct xr_row *selected = xr_pane_selected(pane);
	uint32_t room = (uint32_t)MAX(COLS - layout->name_column - LEAST_NAME_WIDTH, 2);
	uint32_t deepest = 0;

	for (int line = pane->top; pane->is_tree && line < end_of_screen(pane); line++)
		deepest = MAX(deepest, row_on_line(pane, line)->depth);
	layout->level_width = 2 * deepest <= room ? 2 : 1;
	layout->first_level = deepest > room && selected ? MIN(deepest - room, selected->depth) : 0;
	layout->last_level = layout->first_level + room;
}

static void draw_cells(int y, attr_t attribute, const struct xr_pane *pane,
		       const struct layout *layout, const struct xr_formatted *cells)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; pane->columns[i].heading; i++)
		if (layout->is_shown[i])
			g_string_append_printf(text, "%*s%*s", (int)pane->columns[i].width,
					       cells ? cells[i].text : pane->columns[i].heading,
					       GUTTER, "");
	xr_terminal_draw(y, CURSOR_WIDTH, attribute, text->str);
}

static char *fit_name(const char *safe, int columns, bool is_label)
{
	size_t room = (size_t)MAX(columns, 4);
	char *fitted = is_label ? xr_name_abbreviate(safe, room) : g_strdup(safe);

	xr_text_fit(fitted, room);
	return fitted;
}

static void append_branch(GString *text, const struct xr_pane *pane, const struct layout *layout,
			  const struct xr_row *row)
{
	uint32_t level = CLAMP(row->depth, layout->first_level, layout->last_level);

	g_string_append_printf(text, "%*s",
			       (int)(level - layout->first_level) * layout->level_width, "");
	if (xr_pane_has_children(pane, row))
		g_string_append(text, row->is_folded ? "+ " : "- ");
	else
		g_string_append(text, "  ");
	if (level != row->depth && !row->is_banner)
		g_string_append_printf(text, "[%u] ", row->depth);
	if (row->is_starred)
		g_string_append(text, "* ");
}

static void draw_entry(int y, const struct xr_pane *pane, const struct layout *layout,
		       const struct xr_row *row)
{
	struct xr_formatted cells[XR_PANE_COLUMNS] = { 0 };
	g_autoptr(GString) text = g_string_new(NULL), remarks = g_string_new(NULL);
	bool is_selected = row == xr_pane_selected(pane);
	attr_t attribute = is_selected ? A_REVERSE : A_NORMAL;

	pane->format(pane, row, cells, remarks);
	if (pane->is_tree)
		append_branch(text, pane, layout, row);

	int name_column = row->is_banner ? CURSOR_WIDTH : layout->name_column;
	int room = COLS - name_column, name_room = room - (int)text->len;
	g_autofree char *whole = xr_text_safe(row->text ? row->text : row->function->label);
	g_autofree char *name = fit_name(
		whole, MAX(name_room - (int)remarks->len, MIN(name_room, LEAST_NAME_WIDTH)),
		!row->text);

	g_string_append(text, row->text ? whole : name);
	xr_text_append_safe(text, remarks->str, -1);

	g_autofree char *fitted = fit_name(text->str, room, false);

	mvhline(y, 0, ' ' | attribute, COLS);
	xr_terminal_draw(y, 0, attribute, is_selected ? ">" : "");
	draw_cells(y, attribute, pane, layout, cells);
	xr_terminal_draw(y, name_column, is_selected ? attribute : xr_terminal_style(row->style),
			 fitted);
}

static void draw_line(int y, const struct xr_pane *pane, const struct layout *layout, int index)
{
	const struct xr_pane_line *line = xr_pane_line(pane, index);
	const struct xr_row *row = row_on_line(pane, index);

	if (row->kind == XR_ROW_ENTRY) {
		draw_entry(y, pane, layout, row);
	} else if (row->kind == XR_ROW_HEADING) {
		draw_cells(y, A_BOLD, pane, layout, NULL);
		xr_terminal_draw(y, layout->name_column, A_BOLD, row->text);
	} else {
		g_autofree char *part = g_strndup(row->text + line->text_at, line->text_bytes);

		xr_terminal_draw(y, (int)row->depth, xr_terminal_style(row->style), part);
	}
}

/* A heading that has been scrolled off takes the place of the first line. */
static int first_line(const struct xr_pane *pane)
{
	for (int line = pane->top; line >= 0 && pane->top != pane->cursor; line--)
		if (row_on_line(pane, line)->kind == XR_ROW_HEADING)
			return line;
	return pane->top;
}

static void draw_title(const struct xr_pane *pane, const char *corner)
{
	int count = (int)pane->lines->len;
	g_autofree char *right =
		count > pane->height
			? g_strdup_printf("  %s  %d%% ", corner, end_of_screen(pane) * 100 / count)
			: g_strdup_printf("  %s ", corner);
	int room = COLS - (int)strlen(right);
	g_autofree char *title = fit_name(pane->title, room - 1, false);

	mvhline(0, 0, ' ' | A_REVERSE, COLS);
	xr_terminal_draw(0, 1, A_REVERSE | A_BOLD, title);
	xr_terminal_draw(0, room, A_REVERSE, right);
}

/* The selected function's file and line, and as much of its name as there is room for. */
static void draw_function(const struct xr_function *function)
{
	g_autofree char *label = xr_text_safe(function->label);
	g_autofree char *source = xr_function_source(function);
	g_autofree char *file = source ? g_path_get_basename(source) : NULL;
	g_autofree char *safe = xr_text_safe(file ? file : "");
	int column = file ? xr_terminal_draw(LINES - 2, 0, A_BOLD, safe) + GUTTER : 0;
	g_autofree char *name = fit_name(label, COLS - column, true);

	xr_terminal_draw(LINES - 2, column, A_BOLD, name);
}

void xr_paint_fit(struct xr_pane *pane)
{
	xr_pane_resize(pane, COLS, LINES - FRAME_LINES);
}

void xr_paint_view(struct xr_pane *pane, const char *corner)
{
	struct layout layout = { 0 };

	xr_paint_fit(pane);
	choose_columns(pane, &layout);
	choose_indentation(pane, &layout);
	erase();
	draw_title(pane, corner);
	for (int line = pane->top; line < end_of_screen(pane); line++)
		draw_line(1 + line - pane->top, pane, &layout,
			  line == pane->top ? first_line(pane) : line);

	const struct xr_row *selected = xr_pane_selected(pane);

	if (selected && selected->function && LINES > FRAME_LINES)
		draw_function(selected->function);
}

void xr_paint_status(enum xr_style style, const char *text)
{
	g_autofree char *safe = xr_text_safe(text);

	xr_text_fit(safe, (size_t)MAX(COLS - 1, 4));
	move(LINES - 1, 0);
	clrtoeol();
	xr_terminal_draw(LINES - 1, 0, xr_terminal_style(style), safe);
	refresh();
}
