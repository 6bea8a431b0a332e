/* table_view.c: the browser's first view: a row for each function, sorted and filtered. */
#include "xrayctl/browse/terminal.h"
#include "xrayctl/browse/views.h"

static const struct figure {
	const char *heading;
	enum xr_metric metric;
	unsigned drop_order;
	bool is_share;
	bool needs_schedule;
} figures[] = {
	{ "calls", XR_METRIC_CALLS, .drop_order = 2 },
	{ "total", XR_METRIC_TOTAL, .drop_order = 1 },
	{ "self", XR_METRIC_SELF, .drop_order = 3 },
	{ "self%", XR_METRIC_SELF, 10, .is_share = true },
	{ "cpu", XR_METRIC_CPU, 7, .needs_schedule = true },
	{ "blocked", XR_METRIC_BLOCKED, 6, .needs_schedule = true },
	{ "preempted", XR_METRIC_PREEMPTED, 9, .needs_schedule = true },
	{ "p50", XR_METRIC_P50, .drop_order = 8 },
	{ "p99", XR_METRIC_P99, .drop_order = 5 },
	{ "max", XR_METRIC_MAX, .drop_order = 4 },
};

struct table {
	const struct xr_browser *browser;
	const struct figure *columns[G_N_ELEMENTS(figures)];
	int count;
	int sort; /* a column; `count` for the name */
	bool is_reversed;
	GPtrArray *sorted; /* struct xr_stats */
	char *pattern;
};

static void free_table(void *data)
{
	struct table *table = data;

	g_ptr_array_unref(table->sorted);
	g_free(table->pattern);
	g_free(table);
}

static struct xr_formatted format_figure(const struct table *table, const struct figure *figure,
					 struct xr_stats *stats)
{
	uint64_t value = xr_stats_value(stats, figure->metric);
	bool is_duration = figure->metric >= XR_METRIC_P50 && figure->metric <= XR_METRIC_MAX;

	if (figure->is_share)
		return xr_format_percent((double)value, (double)table->browser->traced_ns);
	if (figure->metric != XR_METRIC_CALLS)
		return is_duration && !stats->durations.count ? (struct xr_formatted){ "-" }
							      : xr_format_ns(value);

	struct xr_formatted calls = xr_format_count(value);

	g_strlcat(calls.text, stats->function->muted ? "+" : "", sizeof(calls.text));
	return calls;
}

static void format_row(const struct xr_pane *view, const struct xr_row *row,
		       struct xr_formatted *cells, GString *remarks)
{
	const struct table *table = view->data;

	for (int i = 0; i < table->count; i++)
		cells[i] = format_figure(table, table->columns[i], (struct xr_stats *)row->item);
	g_string_append(remarks, table->browser->remarks->pdata[row->function->index]);
}

static void add_rows(struct xr_pane *view)
{
	const struct table *table = view->data;
	unsigned count = table->sorted->len, shown = 0;

	xr_pane_clear(view);
	xr_pane_add_text(view, "%s", (char *)table->browser->summary->pdata[0]);
	xr_pane_add_heading(view, "function");
	for (unsigned i = 0; i < count; i++) {
		const struct xr_stats *stats =
			table->sorted->pdata[table->is_reversed ? count - 1 - i : i];

		if (!xr_pane_matches(stats->function, table->pattern))
			continue;
		xr_pane_add_entry(view, stats, stats->function, NULL)->style =
			stats->function->muted ? XR_STYLE_YELLOW : XR_STYLE_PLAIN;
		shown++;
	}
	if (!shown)
		xr_pane_add_text(view, count ? "No function matches. Esc shows them all."
					     : "No call is selected.");

	g_autoptr(GString) title = g_string_new("Functions by ");

	g_string_append(title,
			table->sort < table->count ? table->columns[table->sort]->heading : "name");
	g_string_append(title, table->is_reversed ? ", reversed" : "");
	if (*table->pattern)
		g_string_append_printf(title, ": %s of %s match '%s'", xr_format_count(shown).text,
				       xr_format_count(count).text, table->pattern);
	g_free(view->title);
	view->title = xr_text_safe(title->str);
}

static void set_pattern(struct xr_pane *view, const char *pattern)
{
	struct table *table = view->data;

	g_free(table->pattern);
	table->pattern = g_strdup(pattern);
	add_rows(view);
}

static void sort(struct xr_pane *view)
{
	struct table *table = view->data;

	g_ptr_array_set_size(table->sorted, 0);
	g_ptr_array_extend(table->sorted, table->browser->functions, NULL, NULL);
	if (table->sort < table->count)
		xr_stats_sort(table->sorted, table->columns[table->sort]->metric);
	for (int i = 0; i < table->count; i++)
		view->columns[i].drop_order = i == table->sort ? 0 : table->columns[i]->drop_order;
	add_rows(view);
}

static void sort_by_neighbour(struct xr_pane *view, int direction)
{
	struct table *table = view->data;

	do
		table->sort = (table->sort + direction + table->count + 1) % (table->count + 1);
	while (table->sort < table->count && table->columns[table->sort]->is_share);
	table->is_reversed = false;
	sort(view);
}

static bool take_key(struct xr_browser *browser G_GNUC_UNUSED, struct xr_pane *view, int key)
{
	struct table *table = view->data;

	if (key == '<' || key == '>') {
		sort_by_neighbour(view, key == '>' ? 1 : -1);
	} else if (key == 'r') {
		table->is_reversed = !table->is_reversed;
		add_rows(view);
	} else if (*table->pattern && (key == XR_KEY_ESCAPE || key == KEY_LEFT)) {
		set_pattern(view, "");
	} else {
		return false;
	}
	return true;
}

static void add_column(struct xr_pane *view, const struct figure *figure)
{
	struct table *table = view->data;
	const GPtrArray *functions = table->browser->functions;
	size_t width = figure->is_share ? strlen("100.0%") : XR_TIME_WIDTH;

	if (figure->metric == XR_METRIC_CALLS) {
		width = 0;
		for (unsigned i = 0; i < functions->len; i++)
			width = MAX(width,
				    strlen(format_figure(table, figure, functions->pdata[i]).text));
	}
	if (figure->metric == XR_METRIC_TOTAL)
		table->sort = table->count;
	table->columns[table->count++] = figure;
	xr_pane_add_column(view, figure->heading, width, figure->drop_order);
}

void xr_show_table(struct xr_browser *browser)
{
	struct xr_pane *view = xr_pane_new(
		"",
		"Enter callers  s slowest  t tree  v source  / filter  < > sort  ? help  q quit");
	struct table *table = g_new(struct table, 1);

	*table = (struct table){ browser, .sorted = g_ptr_array_new(), .pattern = g_strdup("") };
	view->data = table;
	view->free_data = free_table;
	view->format = format_row;
	view->take_key = take_key;
	view->filter = set_pattern;
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		if (browser->has_schedule || !figures[i].needs_schedule)
			add_column(view, &figures[i]);
	sort(view);
	xr_browser_push(browser, view);
}
