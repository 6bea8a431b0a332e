#include "xrayctl/browse/pane.h"

#include "util/slots.h"

#include <fnmatch.h>

enum {
	MARGIN_LINES = 2, /* kept between the cursor and the edges of the screen */
};

static void clear_row(void *row)
{
	g_free(((struct xr_row *)row)->text);
}

struct xr_pane *xr_pane_new(const char *title, const char *hints)
{
	struct xr_pane *pane = g_new0(struct xr_pane, 1);

	pane->title = xr_text_safe(title);
	pane->hints = hints;
	pane->rows = xr_slots_new(sizeof(struct xr_row), clear_row);
	pane->lines = g_array_new(FALSE, FALSE, sizeof(struct xr_pane_line));
	pane->cursor = -1;
	return pane;
}

void xr_pane_free(void *data)
{
	struct xr_pane *pane = data;

	if (pane->free_data)
		pane->free_data(pane->data);
	g_array_unref(pane->rows);
	g_array_unref(pane->lines);
	g_free(pane->title);
	g_free(pane);
}

void xr_pane_add_column(struct xr_pane *pane, const char *heading, size_t width,
			unsigned drop_order)
{
	struct xr_column *column = pane->columns;

	while (column->heading)
		column++;
	g_assert(column < pane->columns + XR_PANE_COLUMNS);
	*column = (struct xr_column){ heading, (unsigned)MAX(width, strlen(heading)), drop_order };
}

static struct xr_row *add_row(struct xr_pane *pane, enum xr_row_kind kind, const char *text)
{
	struct xr_row *row = XR_SLOT(pane->rows, struct xr_row, pane->rows->len);

	*row = (struct xr_row){ .text = text ? xr_text_safe(text) : NULL, .kind = kind };
	return row;
}

struct xr_row *xr_pane_add_entry(struct xr_pane *pane, const void *item,
				 const struct xr_function *function, const char *text)
{
	struct xr_row *row = add_row(pane, XR_ROW_ENTRY, text);

	row->item = item;
	row->function = function;
	return row;
}

struct xr_row *xr_pane_add_heading(struct xr_pane *pane, const char *text)
{
	return add_row(pane, XR_ROW_HEADING, text);
}

struct xr_row *xr_pane_add_text(struct xr_pane *pane, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return add_row(pane, XR_ROW_TEXT, text);
}

void xr_pane_add_blank(struct xr_pane *pane)
{
	add_row(pane, XR_ROW_TEXT, "");
}

void xr_pane_clear(struct xr_pane *pane)
{
	g_array_set_size(pane->rows, 0);
	g_array_set_size(pane->lines, 0);
	pane->top = 0;
	pane->cursor = -1;
}

static unsigned index_of(const struct xr_pane *pane, const struct xr_row *row)
{
	return (unsigned)(row - xr_pane_row(pane, 0));
}

bool xr_pane_has_children(const struct xr_pane *pane, const struct xr_row *row)
{
	return pane->is_tree && row->kind == XR_ROW_ENTRY &&
	       index_of(pane, row) + 1 < pane->rows->len && row[1].depth > row->depth;
}

static struct xr_row *parent_of(const struct xr_pane *pane, const struct xr_row *row)
{
	for (unsigned i = index_of(pane, row); pane->is_tree && row->depth && i-- > 0;)
		if (xr_pane_row(pane, i)->depth < row->depth)
			return xr_pane_row(pane, i);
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

static void add_lines(struct xr_pane *pane, uint32_t index)
{
	const struct xr_row *row = xr_pane_row(pane, index);
	struct xr_pane_line line = { .row = index };

	do {
		if (row->kind == XR_ROW_TEXT)
			line.text_bytes =
				wrap(row->text + line.text_at, pane->width - (int)row->depth);
		g_array_append_val(pane->lines, line);
		line.text_at += line.text_bytes;
	} while (row->kind == XR_ROW_TEXT && row->text[line.text_at]);
}

static void set_top(struct xr_pane *pane, int top)
{
	pane->top = MAX(MIN(top, (int)pane->lines->len - pane->height), 0);
}

static void scroll_to_cursor(struct xr_pane *pane)
{
	int margin = MIN(MARGIN_LINES, pane->height / 3);

	set_top(pane,
		CLAMP(pane->top, pane->cursor + margin + 1 - pane->height, pane->cursor - margin));
}

/* Makes the lines anew. The cursor goes to `selected`, or to the folded entry that hides it, or
 * without one to the first entry. */
static void lay_out(struct xr_pane *pane, const struct xr_row *selected)
{
	uint32_t folded_depth = UINT32_MAX;

	g_array_set_size(pane->lines, 0);
	pane->cursor = -1;
	for (uint32_t i = 0; i < pane->rows->len; i++) {
		const struct xr_row *row = xr_pane_row(pane, i);

		if (row->depth > folded_depth)
			continue;
		folded_depth = row->is_folded ? row->depth : UINT32_MAX;
		if (row->kind == XR_ROW_ENTRY &&
		    (pane->cursor < 0 || (selected && row <= selected)))
			pane->cursor = (int)pane->lines->len;
		add_lines(pane, i);
	}
	set_top(pane, pane->top);
	if (selected)
		scroll_to_cursor(pane);
}

void xr_pane_resize(struct xr_pane *pane, int width, int height)
{
	if (pane->lines->len && width == pane->width && MAX(height, 1) == pane->height)
		return;
	pane->width = width;
	pane->height = MAX(height, 1);
	lay_out(pane, xr_pane_selected(pane));
}

struct xr_row *xr_pane_selected(const struct xr_pane *pane)
{
	return pane->cursor < 0 ? NULL : xr_pane_row(pane, xr_pane_line(pane, pane->cursor)->row);
}

void xr_pane_select(struct xr_pane *pane, const struct xr_row *row)
{
	int top = pane->top;

	for (struct xr_row *parent = parent_of(pane, row); parent; parent = parent_of(pane, parent))
		parent->is_folded = false;
	lay_out(pane, row);
	if (pane->top != top)
		set_top(pane, pane->cursor - pane->height / 2);
}

/* The first line from `line` on, in that direction, that is an entry; or -1. */
static int find_entry(const struct xr_pane *pane, int line, int direction)
{
	for (; line >= 0 && line < (int)pane->lines->len; line += direction)
		if (xr_pane_row(pane, xr_pane_line(pane, line)->row)->kind == XR_ROW_ENTRY)
			return line;
	return -1;
}

void xr_pane_step(struct xr_pane *pane, int direction)
{
	int next = pane->cursor < 0 ? -1 : find_entry(pane, pane->cursor + direction, direction);

	/* Text above the first entry, or below the last, is read by scrolling. */
	if (next < 0 || (direction > 0 && pane->cursor >= pane->top + pane->height)) {
		set_top(pane, pane->top + direction);
		return;
	}
	pane->cursor = next;
	scroll_to_cursor(pane);
}

void xr_pane_scroll(struct xr_pane *pane, int lines)
{
	int direction = lines < 0 ? -1 : 1;

	set_top(pane, pane->top + lines);
	if (pane->cursor < 0)
		return;

	/* A heading can cover the first line on the screen. */
	int last = MIN(pane->top + pane->height, (int)pane->lines->len) - 1;
	int line = CLAMP(pane->cursor + lines, MIN(pane->top + !!pane->top, last), last);
	int ahead = find_entry(pane, line, direction), behind = find_entry(pane, line, -direction);

	pane->cursor = behind < 0 || (ahead > pane->top && ahead <= last) ? ahead : behind;
}

void xr_pane_fold(struct xr_pane *pane, bool is_folded)
{
	struct xr_row *row = xr_pane_selected(pane);

	if (row && is_folded && (row->is_folded || !xr_pane_has_children(pane, row)))
		row = parent_of(pane, row);
	if (!row || !xr_pane_has_children(pane, row))
		return;
	row->is_folded = is_folded;
	lay_out(pane, row);
}

void xr_pane_fold_all(struct xr_pane *pane, bool is_folded)
{
	for (unsigned i = 0; i < pane->rows->len; i++) {
		struct xr_row *row = xr_pane_row(pane, i);

		row->is_folded = is_folded && xr_pane_has_children(pane, row);
	}
	lay_out(pane, xr_pane_selected(pane));
}

bool xr_pane_matches(const struct xr_function *function, const char *pattern)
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
	       xr_pane_matches(row->function, pattern);
}

/* The entry that a paragraph follows, or NULL. */
static const struct xr_row *entry_above(const struct xr_pane *pane, unsigned index)
{
	while (index && xr_pane_row(pane, index)->kind == XR_ROW_TEXT)
		index--;
	return xr_pane_row(pane, index)->kind == XR_ROW_ENTRY ? xr_pane_row(pane, index) : NULL;
}

static void scroll_to_row(struct xr_pane *pane, unsigned index)
{
	int line = 0;

	while (line + 1 < (int)pane->lines->len && xr_pane_line(pane, line)->row < index)
		line++;
	set_top(pane, line);
}

bool xr_pane_search(struct xr_pane *pane, const char *pattern, int direction)
{
	g_autoptr(GHashTable) misses = g_hash_table_new(NULL, NULL);
	const struct xr_row *selected = xr_pane_selected(pane);
	unsigned count = pane->rows->len;
	unsigned index = selected ? index_of(pane, selected) : xr_pane_line(pane, pane->top)->row;
	bool is_found = false;

	for (unsigned i = 0; i < count; i++) {
		index = (index + (direction > 0 ? 1 : count - 1)) % count;
		if (!row_matches(xr_pane_row(pane, index), pattern, misses))
			continue;

		const struct xr_row *entry = entry_above(pane, index);

		/* A paragraph in a tree is about no entry. If there are entries too, one of those
		 * makes a better answer, so the search goes on. */
		is_found = true;
		if (!entry || (pane->is_tree && entry != xr_pane_row(pane, index))) {
			scroll_to_row(pane, index);
			if (!selected)
				break;
		} else if (entry != selected) {
			xr_pane_select(pane, entry);
			break;
		}
	}
	return is_found;
}
