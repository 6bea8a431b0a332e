/* views.h: the browser's views. Each function reads what its view needs and pushes the view, or
 * else says in the status line why it cannot. */
#ifndef XR_XRAYCTL_BROWSE_VIEWS_H
#define XR_XRAYCTL_BROWSE_VIEWS_H

#include "analysis/slowest.h"
#include "xrayctl/browse/browser.h"

/* table_view.c: all functions, as in `report`. */
void xr_show_table(struct xr_browser *browser);

/* function_view.c: one function, with its callers and callees. */
void xr_show_function(struct xr_browser *browser, const struct xr_function *function);

/* tree_view.c: the merged tree, at the function's heaviest stack unless that is NULL. */
void xr_show_tree(struct xr_browser *browser, const struct xr_function *function);

/* tree_view.c: adds the columns and the rows of a tree of struct xr_line, which it borrows. With a
 * `whole_ns` it shows each line's share of that, and with 0, its time in a typical call. */
void xr_pane_add_tree(struct xr_pane *view, const GArray *lines, uint64_t whole_ns);

/* slowest_view.c: the function's slowest calls, each of which can be opened. */
void xr_show_slowest(struct xr_browser *browser, const struct xr_function *function);

/* threads_view.c: what all threads did during the call. */
void xr_show_threads(struct xr_browser *browser, const struct xr_slow_call *slow);

/* text_views.c: the keys; the notes on the trace; the selected row with nothing cut. */
void xr_show_help(struct xr_browser *browser);
void xr_show_notes(struct xr_browser *browser);
void xr_show_row(struct xr_browser *browser, const struct xr_pane *from);

#endif
