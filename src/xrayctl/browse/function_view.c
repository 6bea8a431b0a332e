/* function_view.c: the browser's view of one function: where it is, its figures, and its callers
 * and callees. */
#include "trace/sources.h"
#include "xrayctl/browse/terminal.h"
#include "xrayctl/browse/views.h"

struct function_page {
	struct xr_call_edge whole; /* the function's own calls and times, as a row like the rest */
	struct xr_call_edge self;
};

static bool read_graph(void *graph, struct xr_trace *trace, GError **error)
{
	return xr_call_graph_read(graph, trace, error);
}

static bool need_graph(struct xr_browser *browser)
{
	if (browser->graph)
		return true;
	browser->graph = xr_call_graph_new();
	if (!xr_browser_do(browser,
			   (struct xr_task){ "Finding callers", read_graph, browser->graph }))
		g_clear_pointer(&browser->graph, xr_call_graph_free);
	return browser->graph;
}

static void format_row(const struct xr_pane *view, const struct xr_row *row,
		       struct xr_formatted *cells, GString *remarks)
{
	const struct function_page *page = view->data;
	const struct xr_call_edge *edge = row->item;

	cells[0] = xr_format_percent((double)edge->total_ns, (double)page->whole.total_ns);
	cells[1] = xr_format_ns(edge->total_ns);
	if (edge != &page->self)
		cells[2] = xr_format_count(edge->calls);
	if (edge->caller && edge->caller == edge->callee)
		g_string_append(remarks, "  [recursive]");
}

/* On the function itself, Enter goes on to its slowest calls. */
static bool take_key(struct xr_browser *browser, struct xr_pane *view, int key)
{
	const struct function_page *page = view->data;

	if (key != KEY_ENTER || xr_pane_selected(view)->function != page->whole.callee)
		return false;
	xr_show_slowest(browser, page->whole.callee);
	return true;
}

static void add_figures(struct xr_pane *view, struct xr_stats *stats, bool has_schedule)
{
	struct xr_histogram *durations = &stats->durations;
	const struct xr_time_split split = xr_stats_split(stats);
	const uint64_t *ns = split.ns;

	if (durations->count)
		xr_pane_add_text(view, "min %s, p50 %s, p90 %s, p99 %s, max %s",
				 xr_format_ns(durations->min).text,
				 xr_format_ns(xr_histogram_percentile(durations, 50)).text,
				 xr_format_ns(xr_histogram_percentile(durations, 90)).text,
				 xr_format_ns(xr_histogram_percentile(durations, 99)).text,
				 xr_format_ns(durations->max).text);
	if (has_schedule)
		xr_pane_add_text(view, "cpu %s, blocked %s, preempted %s",
				 xr_format_ns(ns[XR_TIME_COMPUTING]).text,
				 xr_format_ns(ns[XR_TIME_BLOCKED]).text,
				 xr_format_ns(ns[XR_TIME_PREEMPTED]).text);
}

static void add_description(struct xr_pane *view, const struct xr_browser *browser,
			    struct xr_stats *stats)
{
	const struct xr_function *function = stats->function;
	const char *module = function->names->module;
	const char *remarks = browser->remarks->pdata[function->index];
	g_autofree char *source = xr_function_source(function);

	xr_pane_add_text(view, "%s%s%s", source ? source : "No source line is known",
			 *module ? ", in " : "", module);
	add_figures(view, stats, browser->has_schedule);
	if (*remarks)
		xr_pane_add_text(view, "%s", remarks + strspn(remarks, " "))->style =
			XR_STYLE_YELLOW;
}

/* Returns the sum of their times. */
static uint64_t add_edges(struct xr_pane *view, const GPtrArray *edges, bool are_callers)
{
	uint64_t sum_ns = 0;

	xr_pane_add_blank(view);
	xr_pane_add_heading(view, are_callers ? "callers" : "callees");
	for (unsigned i = 0; i < edges->len; i++) {
		const struct xr_call_edge *edge = edges->pdata[i];
		const struct xr_function *other = are_callers ? edge->caller : edge->callee;
		size_t width = strlen(xr_format_count(edge->calls).text);

		xr_pane_add_entry(view, edge, other, other ? NULL : "(none)");
		view->columns[2].width = MAX(view->columns[2].width, (unsigned)width);
		sum_ns += edge->total_ns;
	}
	return sum_ns;
}

void xr_show_function(struct xr_browser *browser, const struct xr_function *function)
{
	if (!need_graph(browser) || (!function->source_path && !xr_browser_find_sources(browser)))
		return;

	struct xr_stats *stats = xr_browser_stats(browser, function);
	g_autofree char *title = g_strconcat("Callers and callees of ", function->short_name, NULL);
	struct xr_pane *view = xr_pane_new(
		title, "Enter open  s slowest  t tree  v source  = whole name  ? help  q back");
	struct function_page *page = g_new(struct function_page, 1);
	g_autoptr(GPtrArray) callers = xr_call_graph_callers(browser->graph, function);
	g_autoptr(GPtrArray) callees = xr_call_graph_callees(browser->graph, function);

	page->whole = (struct xr_call_edge){ NULL, function, stats->calls, stats->total_ns };
	page->self = (struct xr_call_edge){ .total_ns = stats->self_ns };
	view->data = page;
	view->free_data = g_free;
	view->format = format_row;
	view->take_key = take_key;
	xr_pane_add_column(view, "share", strlen("100.0%"), 2);
	xr_pane_add_column(view, "total", XR_TIME_WIDTH, 0);
	xr_pane_add_column(view, "calls", strlen(xr_format_count(stats->calls).text), 1);
	add_description(view, browser, stats);
	xr_pane_add_blank(view);
	xr_pane_add_heading(view, "function");
	xr_pane_add_entry(view, &page->whole, function, NULL)->style = XR_STYLE_BOLD;

	uint64_t callers_ns = add_edges(view, callers, true);

	add_edges(view, callees, false);
	xr_pane_add_entry(view, &page->self, NULL, "(self)");
	if (callers_ns > stats->total_ns) {
		xr_pane_add_blank(view);
		xr_pane_add_text(view, "It is recursive, so the times of these rows overlap.");
	}
	xr_browser_push(browser, view);
}
