#include "xrayctl/browse/view.h"

#include "util/slots.h"

#include <fnmatch.h>

enum {
	MARGIN_LINES = 2, /* kept between the cursor and the edges of the screen */
};

static void clear_row(void *row)
{
	g_free(((struct xr_row *)row)->text);
}

struct xr_view *xr_view_new(const char *title, const char *hints)
{
	struct xr_view *view = g_new0(struct xr_view, 1);

	view->title = xr_text_safe(title);
	view->hints = hints;
	view->rows = xr_slots_new(sizeof(struct xr_row), clear_row);
	view->lines = g_array_new(FALSE, FALSE, sizeof(struct xr_view_line));
	view->cursor = -1;
	return view;
}

void xr_view_free(void *data)
{
	struct xr_view *view = data;

	if (view->free_data)
		view->free_data(view->data);
	g_array_unref(view->rows);
	g_array_unref(view->lines);
	g_free(view->title);
	g_free(view);
}

void xr_view_add_column(struct xr_view *view, const char *heading, size_t width,
			unsigned drop_order)
{
	struct xr_column *column = view->columns;

	while (column->heading)
		column++;
	g_assert(column < view->columns + XR_VIEW_COLUMNS);
	*column = (struct xr_column){ heading, (unsigned)MAX(width, strlen(heading)), drop_order };
}

static struct xr_row *add_row(struct xr_view *view, enum xr_row_kind kind, const char *text)
{
	struct xr_row *row = XR_SLOT(view->rows, struct xr_row, view->rows->len);

	*row = (struct xr_row){ .text = text ? xr_text_safe(text) : NULL, .kind = kind };
	return row;
}

struct xr_row *xr_view_add_entry(struct xr_view *view, const void *item,
				 const struct xr_function *function, const char *text)
{
	struct xr_row *row = add_row(view, XR_ROW_ENTRY, text);

	row->item = item;
	row->function = function;
	return row;
}

struct xr_row *xr_view_add_heading(struct xr_view *view, const char *text)
{
	return add_row(view, XR_ROW_HEADING, text);
}

struct xr_row *xr_view_add_text(struct xr_view *view, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return add_row(view, XR_ROW_TEXT, text);
}

void xr_view_add_blank(struct xr_view *view)
{
	add_row(view, XR_ROW_TEXT, "");
}

void xr_view_clear(struct xr_view *view)
{
	g_array_set_size(view->rows, 0);
	g_array_set_size(view->lines, 0);
	view->top = 0;
	view->cursor = -1;
}

static unsigned index_of(const struct xr_view *view, const struct xr_row *row)
{
	return (unsigned)(row - xr_view_row(view, 0));
}

bool xr_view_has_children(const struct xr_view *view, const struct xr_row *row)
{
	return view->is_tree && row->kind == XR_ROW_ENTRY &&
	       index_of(view, row) + 1 < view->rows->len && row[1].depth > row->depth;
}

static struct xr_row *parent_of(const struct xr_view *view, const struct xr_row *row)
{
	for (unsigned i = index_of(view, row); view->is_tree && row->depth && i-- > 0;)
		if (xr_view_row(view, i)->depth < row->depth)
			return xr_view_row(view, i);
	return NULL;
}

/* How many bytes of the text go on a line. It breaks after a space, unless a word is too long. */
static uint32_t wrap(const char *text, int columns)
{
	const char *at = text, *after_space = NULL;

	for (; *at; at = g_utf8_next_char(at)) {
		columns -= 1 + !!g_unichar_iswide(g_utf8_get_char(at));
		if (*at == ' ')
			after_space = at + 1;
		if (columns < 0 && at > text)
			return (uint32_t)((after_space ? after_space : at) - text);
	}
	return (uint32_t)(at - text);
}

static void add_lines(struct xr_view *view, uint32_t index)
{
	const struct xr_row *row = xr_view_row(view, index);
	struct xr_view_line line = { .row = index };

	do {
		if (row->kind == XR_ROW_TEXT)
			line.text_bytes =
				wrap(row->text + line.text_at, view->width - (int)row->depth);
		g_array_append_val(view->lines, line);
		line.text_at += line.text_bytes;
	} while (row->kind == XR_ROW_TEXT && row->text[line.text_at]);
}

static void set_top(struct xr_view *view, int top)
{
	view->top = MAX(MIN(top, (int)view->lines->len - view->height), 0);
}

static void scroll_to_cursor(struct xr_view *view)
{
	int margin = MIN(MARGIN_LINES, view->height / 3);

	set_top(view,
		CLAMP(view->top, view->cursor + margin + 1 - view->height, view->cursor - margin));
}

/* Makes the lines anew. The cursor goes to `selected`, or to the folded entry that hides it, or
 * without one to the first entry. */
static void lay_out(struct xr_view *view, const struct xr_row *selected)
{
	uint32_t folded_depth = UINT32_MAX;

	g_array_set_size(view->lines, 0);
	view->cursor = -1;
	for (uint32_t i = 0; i < view->rows->len; i++) {
		const struct xr_row *row = xr_view_row(view, i);

		if (row->depth > folded_depth)
			continue;
		folded_depth = row->is_folded ? row->depth : UINT32_MAX;
		if (row->kind == XR_ROW_ENTRY &&
		    (view->cursor < 0 || (selected && row <= selected)))
			view->cursor = (int)view->lines->len;
		add_lines(view, i);
	}
	set_top(view, view->top);
	if (selected)
		scroll_to_cursor(view);
}

void xr_view_resize(struct xr_view *view, int width, int height)
{
	if (view->lines->len && width == view->width && MAX(height, 1) == view->height)
		return;
	view->width = width;
	view->height = MAX(height, 1);
	lay_out(view, xr_view_selected(view));
}

struct xr_row *xr_view_selected(const struct xr_view *view)
{
	return view->cursor < 0 ? NULL : xr_view_row(view, xr_view_line(view, view->cursor)->row);
}

void xr_view_select(struct xr_view *view, const struct xr_row *row)
{
	int top = view->top;

	for (struct xr_row *parent = parent_of(view, row); parent; parent = parent_of(view, parent))
		parent->is_folded = false;
	lay_out(view, row);
	if (view->top != top)
		set_top(view, view->cursor - view->height / 2);
}

/* The first line from `line` on, in that direction, that is an entry; or -1. */
static int find_entry(const struct xr_view *view, int line, int direction)
{
	for (; line >= 0 && line < (int)view->lines->len; line += direction)
		if (xr_view_row(view, xr_view_line(view, line)->row)->kind == XR_ROW_ENTRY)
			return line;
	return -1;
}

void xr_view_step(struct xr_view *view, int direction)
{
	int next = view->cursor < 0 ? -1 : find_entry(view, view->cursor + direction, direction);

	/* Text above the first entry, or below the last, is read by scrolling. */
	if (next < 0 || (direction > 0 && view->cursor >= view->top + view->height)) {
		set_top(view, view->top + direction);
		return;
	}
	view->cursor = next;
	scroll_to_cursor(view);
}

void xr_view_scroll(struct xr_view *view, int lines)
{
	int direction = lines < 0 ? -1 : 1;

	set_top(view, view->top + lines);
	if (view->cursor < 0)
		return;

	/* A heading can cover the first line on the screen. */
	int last = MIN(view->top + view->height, (int)view->lines->len) - 1;
	int line = CLAMP(view->cursor + lines, MIN(view->top + !!view->top, last), last);
	int ahead = find_entry(view, line, direction), behind = find_entry(view, line, -direction);

	view->cursor = behind < 0 || (ahead > view->top && ahead <= last) ? ahead : behind;
}

void xr_view_fold(struct xr_view *view, bool is_folded)
{
	struct xr_row *row = xr_view_selected(view);

	if (row && is_folded && (row->is_folded || !xr_view_has_children(view, row)))
		row = parent_of(view, row);
	if (!row || !xr_view_has_children(view, row))
		return;
	row->is_folded = is_folded;
	lay_out(view, row);
}

void xr_view_fold_all(struct xr_view *view, bool is_folded)
{
	for (unsigned i = 0; i < view->rows->len; i++) {
		struct xr_row *row = xr_view_row(view, i);

		row->is_folded = is_folded && xr_view_has_children(view, row);
	}
	lay_out(view, xr_view_selected(view));
}

bool xr_view_matches(const struct xr_function *function, const char *pattern)
{
	return strcasestr(function->label, pattern) ||
	       (strpbrk(pattern, "*?[") &&
		(fnmatch(pattern, function->label, FNM_CASEFOLD) == 0 ||
		 fnmatch(pattern, function->short_name, FNM_CASEFOLD) == 0));
}

/* A tree has one function in many rows, so `misses` remembers those that do not match. */
static bool row_matches(const struct xr_row *row, const char *pattern, GHashTable *misses)
{
	if (row->text)
		return strcasestr(row->text, pattern);
	return g_hash_table_add(misses, (void *)row->function) &&
	       xr_view_matches(row->function, pattern);
}

bool xr_view_search(struct xr_view *view, const char *pattern, int direction)
{
	g_autoptr(GHashTable) misses = g_hash_table_new(NULL, NULL);
	const struct xr_row *selected = xr_view_selected(view);
	unsigned count = view->rows->len, index = selected ? index_of(view, selected) : 0;

	for (unsigned i = 0; i < count; i++) {
		index = (index + (direction > 0 ? 1 : count - 1)) % count;

		const struct xr_row *row = xr_view_row(view, index);

		if (row->kind == XR_ROW_ENTRY && row_matches(row, pattern, misses)) {
			xr_view_select(view, row);
			return true;
		}
	}
	return false;
}
