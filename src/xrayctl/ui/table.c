#include "xrayctl/ui/table.h"

#include "symbols/abbreviate.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

enum {
	GUTTER_COLUMNS = 2,
	NARROWEST_CUT_COLUMNS = 24,
	BATCH_ROWS = 10000,
};

struct cell {
	char *text;
	size_t width;
	enum xr_style style;
	size_t label_at; /* where a function's label is in the text */
	size_t label_bytes;
};

struct column {
	size_t width;
	bool right_aligned;
};

struct xr_table {
	GArray *cells;
	unsigned count;
	struct column columns[];
};

struct xr_table *xr_table_new(const char *headings)
{
	g_auto(GStrv) names = g_strsplit(headings, "|", -1);
	unsigned count = g_strv_length(names);
	struct xr_table *table = g_malloc0(sizeof(*table) + count * sizeof(struct column));

	table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
	table->count = count;
	for (unsigned i = 0; i < count; i++) {
		table->columns[i].right_aligned = names[i][0] == '>';
		xr_table_add(table, names[i] + table->columns[i].right_aligned);
		xr_table_style(table, XR_STYLE_BOLD);
	}
	return table;
}

static void print_rows(struct xr_table *table);

void xr_table_add(struct xr_table *table, const char *text)
{
	if (table->cells->len == BATCH_ROWS * table->count)
		print_rows(table);

	struct column *column = &table->columns[table->cells->len % table->count];
	g_autofree char *safe = xr_text_safe(text);
	struct cell cell = { .text = g_strdup(safe) }; /* without the spare room */

	cell.width = xr_text_columns(cell.text);
	column->width = MAX(column->width, cell.width);
	g_array_append_val(table->cells, cell);
}

void xr_table_addf(struct xr_table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	xr_table_add(table, text);
}

void xr_table_add_label(struct xr_table *table, const char *before, const char *label,
			const char *after)
{
	g_autofree char *safe_before = xr_text_safe(before), *safe_label = xr_text_safe(label);

	xr_table_addf(table, "%s%s%s", before, label, after);

	struct cell *cell = &g_array_index(table->cells, struct cell, table->cells->len - 1);

	cell->label_at = strlen(safe_before);
	cell->label_bytes = strlen(safe_label);
}

void xr_table_add_ns(struct xr_table *table, uint64_t ns)
{
	xr_table_add(table, xr_format_ns(ns).text);
}

void xr_table_add_count(struct xr_table *table, uint64_t count)
{
	xr_table_add(table, xr_format_count(count).text);
}

void xr_table_style(struct xr_table *table, enum xr_style style)
{
	g_array_index(table->cells, struct cell, table->cells->len - 1).style = style;
}

static size_t room_for_last_column(const struct xr_table *table)
{
	size_t terminal = xr_cli_columns(), used = 0;

	if (!terminal)
		return SIZE_MAX;
	for (unsigned i = 0; i + 1 < table->count; i++)
		used += table->columns[i].width + GUTTER_COLUMNS;
	return MAX(terminal, used + NARROWEST_CUT_COLUMNS) - used;
}

static void fit(struct cell *cell, size_t room)
{
	if (cell->label_bytes && cell->width > room) {
		g_autofree char *whole = cell->text;
		g_autofree char *label = g_strndup(whole + cell->label_at, cell->label_bytes);
		size_t rest = cell->width - xr_text_columns(label);
		g_autofree char *shorter =
			xr_name_abbreviate(label, MAX(room, rest + NARROWEST_CUT_COLUMNS) - rest);

		cell->text = g_strdup_printf("%.*s%s%s", (int)cell->label_at, whole, shorter,
					     whole + cell->label_at + cell->label_bytes);
	}
	xr_text_fit(cell->text, room);
}

static void print_cell(const struct cell *cell, const struct column *column, bool last)
{
	int padding = (int)(column->width - cell->width);

	printf("%*s%s%s%s", column->right_aligned ? padding : 0, "",
	       cell->style ? xr_cli_style(cell->style) : "", cell->text,
	       cell->style ? xr_cli_style(XR_STYLE_PLAIN) : "");
	if (last)
		putchar('\n');
	else
		printf("%*s", (column->right_aligned ? 0 : padding) + GUTTER_COLUMNS, "");
}

static void print_rows(struct xr_table *table)
{
	size_t room = room_for_last_column(table);

	for (unsigned i = 0; i < table->cells->len; i++) {
		struct cell *cell = &g_array_index(table->cells, struct cell, i);
		bool last = (i + 1) % table->count == 0;

		if (last)
			fit(cell, room);
		print_cell(cell, &table->columns[i % table->count], last);
		g_free(cell->text);
	}
	g_array_set_size(table->cells, 0);
}

void xr_table_finish(struct xr_table *table)
{
	print_rows(table);
	g_array_unref(table->cells);
	g_free(table);
}
