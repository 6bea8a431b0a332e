/* threads_view.c: the browser's view of what all threads did during a slow call, or during a part
 * of it. Each thread is a tree in the order of time, with a bar that shows when each call ran. */
#include "analysis/window.h"
#include "wording/slice.h"
#include "xrayctl/browse/terminal.h"
#include "xrayctl/browse/views.h"
#include "xrayctl/ui/lines.h"

enum {
	MAX_SLICES = 600,
	BAR_WIDTH = 16,
	UNFOLDED_PERCENT = 20, /* at first, only the calls with this share show their callees */
	UNFOLDED_CALLS = 12,   /* and only the threads with so few outermost calls show those */
};

/* A thread's row has depth 0 and a struct xr_window_thread. The others have a struct xr_slice. */
struct threads_page {
	struct xr_window window;
	const struct xr_slow_call *slow;
};

static void show_window(struct xr_browser *browser, const struct xr_slow_call *slow,
			uint64_t from_ns, uint64_t to_ns);

static uint64_t length_ns(const struct xr_window *window)
{
	return window->to_ns - window->from_ns;
}

static void draw_bar(char *bar, const struct xr_window *window, const struct xr_slice *slice)
{
	double scale = BAR_WIDTH / (double)length_ns(window);
	int first = (int)((double)(slice->start_ns - window->from_ns) * scale);
	int last = (int)((double)(slice->end_ns - 1 - window->from_ns) * scale);
	char sign = slice->calls == 1 ? '#' : ':';

	for (int i = MIN(first, BAR_WIDTH - 1); i <= MIN(last, BAR_WIDTH - 1); i++)
		bar[i] = (char)(slice->calls ? sign : '?');
}

static void format_row(const struct xr_pane *view, const struct xr_row *row,
		       struct xr_formatted *cells, GString *remarks)
{
	const struct xr_window *window = &((const struct threads_page *)view->data)->window;
	const struct xr_slice *slice = row->item;

	if (!row->depth)
		return;
	cells[0] = xr_format_ns(slice->start_ns - window->from_ns);
	cells[1] = xr_format_ns(slice->busy_ns);
	memset(cells[2].text, '.', BAR_WIDTH);
	draw_bar(cells[2].text, window, slice);
	if (slice->function && slice->calls > 1)
		g_string_append_printf(remarks, "  x %s", xr_format_count(slice->calls).text);

	/* The bar shows which calls reach past the window. */
	const char *state = xr_call_state(slice->flags & XR_CALL_UNFINISHED);

	if (state)
		g_string_append_printf(remarks, "  [%s%s]", slice->calls > 1 ? "some " : "", state);
}

static bool take_key(struct xr_browser *browser, struct xr_pane *view, int key)
{
	const struct threads_page *page = view->data;
	const struct xr_row *row = xr_pane_selected(view);

	if (!row || (key != KEY_ENTER && key != 'o'))
		return false;

	const struct xr_slice *slice = row->item;

	if (!row->depth)
		xr_pane_fold(view, !row->is_folded);
	else if (slice->end_ns - slice->start_ns == length_ns(&page->window))
		xr_browser_say(browser, "This row fills the view already; c shows its function");
	else
		show_window(browser, page->slow, slice->start_ns,
			    MAX(slice->end_ns, slice->start_ns + 1));
	return true;
}

static void add_slice(struct xr_pane *view, const struct xr_window *window,
		      const struct xr_slice *slice, bool has_callees)
{
	/* A function's name is left to the view, which knows how to shorten it. */
	g_autofree char *text = slice->function ? NULL : xr_slice_name(slice);
	struct xr_row *row = xr_pane_add_entry(view, slice, slice->function, text);

	row->depth = slice->depth + 1;
	row->style = slice->calls ? XR_STYLE_PLAIN : XR_STYLE_YELLOW;
	row->is_folded = has_callees && slice->busy_ns < length_ns(window) / 100 * UNFOLDED_PERCENT;
}

static bool is_lock_holder(const struct xr_slow_call *slow, const struct xr_thread *thread)
{
	return slow->lock && thread->process == slow->thread->process &&
	       thread->tid == slow->lock->holder_tid;
}

/* Such as "thread 4712 writer (held the lock): mostly in fsync". */
static char *describe_thread(const struct threads_page *page, const struct xr_window_thread *lane)
{
	const struct xr_thread *thread = lane->thread;
	const struct xr_function *innermost = NULL;
	GString *text = g_string_new(NULL);

	if (thread->process != page->slow->thread->process)
		g_string_printf(text, "%s[%u] ", thread->process->program, thread->process->pid);
	g_string_append_printf(text, "thread %u%s%s", thread->tid, *thread->name ? " " : "",
			       thread->name);
	if (thread == page->slow->thread)
		g_string_append(text, " (this call)");
	else if (is_lock_holder(page->slow, thread))
		g_string_append(text, page->slow->lock->type == XR_WAIT_CONDITION
					      ? " (signalled it)"
					      : " (held the lock)");
	for (unsigned i = 0; i < lane->slices->len; i++) {
		const struct xr_slice *slice = &g_array_index(lane->slices, struct xr_slice, i);

		if (slice->function && slice->busy_ns > length_ns(&page->window) / 2)
			innermost = slice->function;
	}
	if (innermost)
		g_string_append_printf(text, ": mostly in %s", innermost->short_name);
	return g_string_free(text, FALSE);
}

static void add_thread(struct xr_pane *view, const struct xr_window_thread *lane)
{
	const struct threads_page *page = view->data;
	const struct xr_slice *slices = (const struct xr_slice *)lane->slices->data;
	g_autofree char *text = describe_thread(page, lane);
	unsigned heading = view->rows->len, outermost = 0;

	xr_pane_add_entry(view, lane, NULL, text)->style = XR_STYLE_BOLD;
	for (unsigned i = 0; i < lane->slices->len; i++) {
		add_slice(view, &page->window, &slices[i],
			  i + 1 < lane->slices->len && slices[i + 1].depth > slices[i].depth);
		outermost += !slices[i].depth;
	}
	xr_pane_row(view, heading)->is_banner = true;
	xr_pane_row(view, heading)->is_folded =
		outermost && page->window.threads->len > 1 &&
		(lane->thread == page->slow->thread || outermost > UNFOLDED_CALLS);
}

/* The call's own thread comes first, then the one that it waited for, then the rest. */
static int rank_of(const struct xr_slow_call *slow, const struct xr_thread *thread)
{
	return thread == slow->thread ? 0 : 2 - is_lock_holder(slow, thread);
}

static int by_rank(const void *left, const void *right, void *slow)
{
	return rank_of(slow, ((const struct xr_window_thread *)left)->thread) -
	       rank_of(slow, ((const struct xr_window_thread *)right)->thread);
}

static void add_omissions(struct xr_pane *view, const struct xr_trace *trace)
{
	const struct xr_window *window = &((const struct threads_page *)view->data)->window;
	unsigned listed = window->threads->len + window->omitted_threads, all = 0;
	uint64_t too_deep = 0;

	for (unsigned i = 0; i < trace->threads->len; i++)
		all += ((const struct xr_thread *)trace->threads->pdata[i])->process->selected;
	for (unsigned i = 0; i < window->threads->len; i++)
		too_deep += g_array_index(window->threads, struct xr_window_thread, i).too_deep;
	xr_pane_add_blank(view);
	if (window->omitted_threads)
		xr_pane_add_text(view, "Threads left out, having made the fewest calls: %s.",
				 xr_format_count(window->omitted_threads).text);
	if (too_deep)
		xr_pane_add_text(view, "Calls left out, being over %d levels deep: %s.",
				 XR_WINDOW_LEVELS, xr_format_count(too_deep).text);
	if (all > listed)
		xr_pane_add_text(
			view,
			"Threads with no call here: %s. They were in code that is not traced, "
			"or before their first event, or after their last.",
			xr_format_count(all - listed).text);
	if (all == 1)
		xr_pane_add_text(view, "The trace has no other thread.");
}

static bool read_window(void *window, struct xr_trace *trace, GError **error)
{
	return xr_windows_read(window, 1, trace, error);
}

static void free_page(void *page)
{
	xr_window_fini(&((struct threads_page *)page)->window);
	g_free(page);
}

static void show_window(struct xr_browser *browser, const struct xr_slow_call *slow,
			uint64_t from_ns, uint64_t to_ns)
{
	struct threads_page *page = g_new(struct threads_page, 1);

	*page = (struct threads_page){ { from_ns, to_ns, .max_slices = MAX_SLICES }, slow };
	xr_window_keep_thread(&page->window, slow->thread->tid);
	if (slow->lock)
		xr_window_keep_thread(&page->window, slow->lock->holder_tid);
	if (!xr_browser_do(browser,
			   (struct xr_task){ "Reading the threads", read_window, &page->window })) {
		free_page(page);
		return;
	}

	g_autofree char *title =
		g_strdup_printf("All threads for %s from %s", xr_format_ns(to_ns - from_ns).text,
				xr_lines_moment(from_ns).text);
	struct xr_pane *view = xr_pane_new(
		title, "Enter zoom  + fold  c callers  s slowest  v source  ? help  q back");

	view->data = page;
	view->free_data = free_page;
	view->format = format_row;
	view->take_key = take_key;
	view->is_tree = true;
	xr_pane_add_column(view, "after", XR_TIME_WIDTH, 2);
	xr_pane_add_column(view, "total", XR_TIME_WIDTH, 0);
	xr_pane_add_column(view, "when", BAR_WIDTH, 1);
	xr_pane_add_heading(view, "    function");
	g_array_sort_with_data(page->window.threads, by_rank, (void *)slow);
	for (unsigned i = 0; i < page->window.threads->len; i++)
		add_thread(view, &g_array_index(page->window.threads, struct xr_window_thread, i));
	add_omissions(view, browser->trace);
	xr_browser_push(browser, view);
}

void xr_show_threads(struct xr_browser *browser, const struct xr_slow_call *slow)
{
	show_window(browser, slow, slow->call.start_ns,
		    slow->call.start_ns + MAX(slow->call.total_ns, 1));
}
