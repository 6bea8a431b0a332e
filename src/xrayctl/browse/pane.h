/* pane.h: what each of the browser's views is made of: a list of rows with a cursor, which can be
 * scrolled, folded and searched. It knows nothing of the terminal; paint.h draws a pane. */
#ifndef XR_XRAYCTL_BROWSE_PANE_H
#define XR_XRAYCTL_BROWSE_PANE_H

#include "trace/function.h"
#include "util/text.h"
#include "xrayctl/ui/cli.h"

struct xr_browser;

enum {
	XR_PANE_COLUMNS = 10,
	XR_TIME_WIDTH = 7, /* of a column of xr_format_ns() */
};

/* A column of figures. They come before the name, which gets the rest of the line. */
struct xr_column {
	const char *heading;
	unsigned width;
	unsigned drop_order; /* a narrow screen drops the highest first, and never one of 0 */
};

enum xr_row_kind {
	XR_ROW_ENTRY,	/* figures and a name; only these take the cursor */
	XR_ROW_HEADING, /* the columns' headings, with its text above the names */
	XR_ROW_TEXT,	/* a paragraph, wrapped to the screen */
};

struct xr_row {
	const void *item; /* what an entry's figures come from */
	const struct xr_function *function;
	char *text; /* safe for a terminal, and owned. If NULL, the function's label is shown */
	enum xr_row_kind kind;
	enum xr_style style;
	uint32_t depth; /* in a tree, entries of a greater depth follow their parent */
	bool is_folded;
	bool is_starred;
	bool is_banner; /* an entry with no figures, whose name starts at the left edge */
};

/* A line of the screen: an entry, a heading, or a part of a paragraph. */
struct xr_pane_line {
	uint32_t row;
	uint32_t text_at;
	uint32_t text_bytes;
};

struct xr_pane {
	char *title; /* safe for a terminal */
	const char *hints;
	struct xr_column columns[XR_PANE_COLUMNS + 1]; /* ends with an empty one */
	GArray *rows;
	bool is_tree;

	/* Writes an entry's figures, and appends what follows its name. It runs only for the rows
	 * on the screen, so that a tree of a million rows opens quickly. */
	void (*format)(const struct xr_pane *pane, const struct xr_row *row,
		       struct xr_formatted *cells, GString *remarks);

	/* Optional. `take_key` gets each key first, and returns whether it used it. A pane that has
	 * `filter` answers a search by showing only the rows that match. */
	bool (*take_key)(struct xr_browser *browser, struct xr_pane *pane, int key);
	void (*filter)(struct xr_pane *pane, const char *pattern);
	void *data;
	GDestroyNotify free_data;

	/* Private to pane.c and paint.c. */
	GArray *lines;
	int width;
	int height;
	int top;    /* the first line on the screen */
	int cursor; /* a line; -1 if there is no entry */
};

/* `title` need not be safe for a terminal, nor need any text that is added to the pane. */
struct xr_pane *xr_pane_new(const char *title, const char *hints);
void xr_pane_free(void *pane);

void xr_pane_add_column(struct xr_pane *pane, const char *heading, size_t width,
			unsigned drop_order);

/* Each returns the new row, which stays in place until the next one is added. An entry's `text`
 * may be NULL if it has a function. A paragraph is indented by its row's depth. */
struct xr_row *xr_pane_add_entry(struct xr_pane *pane, const void *item,
				 const struct xr_function *function, const char *text);
struct xr_row *xr_pane_add_heading(struct xr_pane *pane, const char *text);
struct xr_row *xr_pane_add_text(struct xr_pane *pane, const char *format, ...) G_GNUC_PRINTF(2, 3);
void xr_pane_add_blank(struct xr_pane *pane);
void xr_pane_clear(struct xr_pane *pane);

static inline struct xr_row *xr_pane_row(const struct xr_pane *pane, unsigned index)
{
	return &g_array_index(pane->rows, struct xr_row, index);
}

static inline const struct xr_pane_line *xr_pane_line(const struct xr_pane *pane, int index)
{
	return &g_array_index(pane->lines, struct xr_pane_line, index);
}

bool xr_pane_has_children(const struct xr_pane *pane, const struct xr_row *row);

/* Fits the rows to a screen of this size. Call it before any of the functions below. */
void xr_pane_resize(struct xr_pane *pane, int width, int height);

/* The entry under the cursor, or NULL. */
struct xr_row *xr_pane_selected(const struct xr_pane *pane);

/* Puts the cursor on the entry, unfolds its parents, and scrolls to it. */
void xr_pane_select(struct xr_pane *pane, const struct xr_row *row);

/* Moves the cursor to the next entry (1) or the previous one (-1). */
void xr_pane_step(struct xr_pane *pane, int direction);

/* Moves the screen and the cursor by so many lines, as far as they can go. */
void xr_pane_scroll(struct xr_pane *pane, int lines);

/* Folds or unfolds the selected entry. Folding one that shows no children folds its parent. */
void xr_pane_fold(struct xr_pane *pane, bool is_folded);
void xr_pane_fold_all(struct xr_pane *pane, bool is_folded);

/* Whether the pattern is a part of the name, or a glob that matches it, in any letter case. */
bool xr_pane_matches(const struct xr_function *function, const char *pattern);

/* Selects the next entry in that direction that matches, folded or not, and wraps around. The
 * paragraphs below an entry count as a part of it. Other paragraphs are scrolled to. */
bool xr_pane_search(struct xr_pane *pane, const char *pattern, int direction);

#endif
