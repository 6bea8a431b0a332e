/* slowest_view.c: the browser's list of a function's slowest calls, and its view of one of them. */
#include "wording/slow_call.h"
#include "xrayctl/browse/terminal.h"
#include "xrayctl/browse/views.h"
#include "xrayctl/ui/lines.h"

enum {
	LISTED_CALLS = 50,
	LEAST_PPM = 10000, /* as in `slowest` */
	CAUSE_INDENT = 6,
};

static unsigned place_of(const struct xr_slowest *slowest, const struct xr_slow_call *slow)
{
	return (unsigned)(slow - (const struct xr_slow_call *)slowest->calls->data) + 1;
}

static bool take_call_key(struct xr_browser *browser, struct xr_pane *view, int key)
{
	if (key == 'o')
		xr_show_threads(browser, view->data);
	return key == 'o';
}

static void show_call(struct xr_browser *browser, const struct xr_slow_call *slow, unsigned place)
{
	g_autofree char *title =
		g_strdup_printf("Slow call #%u of %s", place, slow->call.function->short_name);
	struct xr_pane *view = xr_pane_new(
		title,
		"o other threads  Enter callers  s slowest  + fold  v source  ? help  q back");
	g_autofree char *heading = xr_slow_call_heading(slow, XR_NO_EMPHASIS);
	g_autofree char *thread = xr_thread_describe(slow->thread);
	g_autoptr(GPtrArray) sentences = xr_slow_call_sentences(slow, XR_NO_EMPHASIS);

	view->data = (void *)slow;
	view->take_key = take_call_key;
	xr_pane_add_text(view, "%s", heading)->style = XR_STYLE_BOLD;
	xr_pane_add_text(view, "at %s in %s", xr_lines_moment(slow->call.start_ns).text, thread);
	for (unsigned i = 0; i < sentences->len; i++)
		xr_pane_add_text(view, "%s", (char *)sentences->pdata[i]);
	xr_pane_add_blank(view);
	if (slow->lines->len)
		xr_pane_add_tree(view, slow->lines, 0);
	else
		xr_pane_add_text(view,
				 "Its entry is not in the trace. Press o for what is left of it.");
	xr_browser_push(browser, view);
}

static bool take_list_key(struct xr_browser *browser, struct xr_pane *view, int key)
{
	const struct xr_slow_call *slow = xr_pane_selected(view)->item;

	if (key == KEY_ENTER)
		show_call(browser, slow, place_of(view->data, slow));
	else if (key == 'o')
		xr_show_threads(browser, slow);
	return key == KEY_ENTER || key == 'o' || key == 's';
}

static void format_call(const struct xr_pane *view, const struct xr_row *row,
			struct xr_formatted *cells, GString *remarks G_GNUC_UNUSED)
{
	const struct xr_slow_call *slow = row->item;

	g_snprintf(cells[0].text, sizeof(cells[0].text), "%u", place_of(view->data, slow));
	g_strlcpy(cells[1].text, xr_lines_moment(slow->call.start_ns).text, sizeof(cells[1].text));
	g_snprintf(cells[2].text, sizeof(cells[2].text), "%u", slow->thread->tid);
}

static void add_calls(struct xr_pane *view, const struct xr_slowest *slowest)
{
	uint64_t latest_ns = 0;

	xr_pane_add_heading(view, "duration");
	for (unsigned i = 0; i < slowest->calls->len; i++) {
		const struct xr_slow_call *slow =
			&g_array_index(slowest->calls, struct xr_slow_call, i);
		g_autofree char *heading = xr_slow_call_heading(slow, XR_NO_EMPHASIS);
		g_autoptr(GPtrArray) sentences = xr_slow_call_sentences(slow, XR_NO_EMPHASIS);

		xr_pane_add_entry(view, slow, slow->call.function, heading)->style = XR_STYLE_BOLD;
		/* The values, if it has any, come before the cause. */
		for (unsigned j = 0; j < MIN(sentences->len, slow->call.values ? 2U : 1U); j++)
			xr_pane_add_text(view, "%s", (char *)sentences->pdata[j])->depth =
				CAUSE_INDENT;
		latest_ns = MAX(latest_ns, slow->call.start_ns);
	}
	xr_pane_add_column(view, "#", 2, 0);
	xr_pane_add_column(view, "start", strlen(xr_lines_moment(latest_ns).text), 1);
	xr_pane_add_column(view, "thread", strlen("4194304"), 2);
}

static bool read_slowest(void *slowest, struct xr_trace *trace, GError **error)
{
	return xr_slowest_read(slowest, trace, error);
}

static void free_slowest(void *slowest)
{
	xr_slowest_fini(slowest);
	g_free(slowest);
}

void xr_show_slowest(struct xr_browser *browser, const struct xr_function *function)
{
	if (!xr_browser_find_sources(browser))
		return;

	struct xr_slowest *slowest = g_new(struct xr_slowest, 1);

	*slowest = (struct xr_slowest){ .function = function,
					.count = LISTED_CALLS,
					.min_ppm = LEAST_PPM };

	bool good = xr_browser_do(
		browser, (struct xr_task){ "Finding the slowest calls", read_slowest, slowest });

	if (good && !slowest->calls->len)
		xr_browser_say(browser, "No call of this function is among those selected");
	if (!good || !slowest->calls->len) {
		free_slowest(slowest);
		return;
	}

	g_autofree char *title = g_strconcat("Slowest calls of ", function->short_name, NULL);
	g_autofree char *population = xr_population_describe(
		g_array_index(slowest->calls, struct xr_slow_call, 0).population);
	struct xr_pane *view = xr_pane_new(
		title, "Enter open  o other threads  = whole row  v source  ? help  q back");

	view->data = slowest;
	view->free_data = free_slowest;
	view->format = format_call;
	view->take_key = take_list_key;
	xr_pane_add_text(view, "%s", population);
	add_calls(view, slowest);
	xr_browser_push(browser, view);
}
