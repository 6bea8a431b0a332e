/* table.h: prints a text table with aligned columns. Control characters in cells are escaped. On a
 * terminal, the last column is cut to fit the width.
 *
 * A long table is printed 10,000 rows at a time while it is filled, so a column can grow wider on
 * the way. Print nothing else until the table is finished. */
#ifndef XR_XRAYCTL_UI_TABLE_H
#define XR_XRAYCTL_UI_TABLE_H

#include "xrayctl/ui/cli.h"

struct xr_table;

/* Headings separated by '|'. One that starts with '>' makes its column right-aligned:
 * ">calls|>total|function". */
struct xr_table *xr_table_new(const char *headings);

/* Each adds the next cell; rows fill from left to right. */
void xr_table_add(struct xr_table *table, const char *text);
void xr_table_addf(struct xr_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a cell with a function's label in it. In the last column, the label is abbreviated to fit.
 */
void xr_table_add_label(struct xr_table *table, const char *before, const char *label,
			const char *after);

void xr_table_add_ns(struct xr_table *table, uint64_t ns);
void xr_table_add_count(struct xr_table *table, uint64_t count);

/* Colours the cell added last. */
void xr_table_style(struct xr_table *table, enum xr_style style);

/* Prints the rest of the table on stdout, and frees it. */
void xr_table_finish(struct xr_table *table);

#endif
