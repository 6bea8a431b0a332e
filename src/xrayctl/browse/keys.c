#include "xrayctl/browse/keys.h"

#include "xrayctl/browse/paint.h"
#include "xrayctl/browse/terminal.h"
#include "xrayctl/browse/views.h"

static void draw(const struct xr_browser *browser, enum xr_style style, const char *status)
{
	unsigned notes = browser->notes->len;
	g_autoptr(GString) corner = g_string_new(*browser->filter ? "filtered" : "");

	if (notes)
		g_string_append_printf(corner, "%s%u note%s", corner->len ? ", " : "", notes,
				       notes == 1 ? "" : "s");
	g_string_append(corner, corner->len ? " (i)" : "");
	xr_paint_view(xr_browser_view(browser), corner->str);
	xr_paint_status(style, status);
}

static void erase_character(GString *text)
{
	const char *last = g_utf8_find_prev_char(text->str, text->str + text->len);

	g_string_truncate(text, last ? (size_t)(last - text->str) : 0);
}

/* Reads a line in the status line, and filters the view as it is typed, if the view can do that.
 * Returns false if the user gave up. */
static bool read_pattern(const struct xr_browser *browser, GString *pattern)
{
	struct xr_pane *view = xr_browser_view(browser);

	for (;;) {
		g_autofree char *prompt = g_strconcat("/", pattern->str, "_", NULL);

		draw(browser, XR_STYLE_PLAIN, prompt);

		int key = xr_terminal_read_key();

		if (key == KEY_ENTER)
			return true;
		if (key == XR_KEY_ESCAPE || key == XR_CONTROL('c') || key == XR_KEY_HANGUP ||
		    (key == KEY_BACKSPACE && !pattern->len))
			return false;
		if (key == KEY_BACKSPACE)
			erase_character(pattern);
		else if (key == XR_CONTROL('u'))
			g_string_truncate(pattern, 0);
		else if (key >= ' ' && key <= UCHAR_MAX)
			g_string_append_c(pattern, (char)key);
		else
			continue;
		if (view->filter)
			view->filter(view, pattern->str);
	}
}

static void search_again(struct xr_browser *browser, int direction)
{
	if (!browser->search)
		xr_browser_say(browser, "Search with / first");
	else if (!xr_pane_search(xr_browser_view(browser), browser->search, direction))
		xr_browser_say(browser, "Nothing here matches '%s'", browser->search);
}

static void search(struct xr_browser *browser)
{
	struct xr_pane *view = xr_browser_view(browser);
	g_autoptr(GString) pattern = g_string_new(NULL);
	bool is_entered = read_pattern(browser, pattern);

	if (is_entered && pattern->len) {
		g_free(browser->search);
		browser->search = g_strdup(pattern->str);
	}
	if (view->filter)
		view->filter(view, is_entered ? pattern->str : "");
	else if (is_entered)
		search_again(browser, 1);
}

static void edit_source(struct xr_browser *browser, const struct xr_function *function)
{
	g_autoptr(GError) error = NULL;

	if (!function->source_path && !xr_browser_find_sources(browser))
		return;
	if (!function->source_path)
		xr_browser_say(browser,
			       "No source line is known: build with -g, or pass --debug-file");
	else if (!xr_terminal_edit(function->source_path, function->source_line, &error))
		xr_browser_say(browser, "%s", error->message);
}

static bool is_one_of(int key, const char *characters)
{
	return key > 0 && key <= CHAR_MAX && strchr(characters, key);
}

static bool take_moving_key(struct xr_pane *view, int key)
{
	int page = MAX(view->height - 1, 1), all = (int)view->lines->len;

	if (key == KEY_DOWN || key == 'j' || key == XR_CONTROL('n') || key == XR_CONTROL('e'))
		xr_pane_step(view, 1);
	else if (key == KEY_UP || key == 'k' || key == XR_CONTROL('p') || key == XR_CONTROL('y'))
		xr_pane_step(view, -1);
	else if (key == KEY_NPAGE || key == ' ' || key == 'f' || key == XR_CONTROL('f'))
		xr_pane_scroll(view, page);
	else if (key == KEY_PPAGE || key == 'b' || key == XR_CONTROL('b'))
		xr_pane_scroll(view, -page);
	else if (key == 'd' || key == XR_CONTROL('d'))
		xr_pane_scroll(view, (page + 1) / 2);
	else if (key == 'u' || key == XR_CONTROL('u'))
		xr_pane_scroll(view, -(page + 1) / 2);
	else if (key == KEY_HOME || key == 'g')
		xr_pane_scroll(view, -all);
	else if (key == KEY_END || key == 'G')
		xr_pane_scroll(view, all);
	else
		return false;
	return true;
}

static bool take_folding_key(struct xr_pane *view, int key)
{
	const struct xr_row *row = xr_pane_selected(view);

	if (!view->is_tree || !row)
		return false;
	if (key == 'E' || key == 'C')
		xr_pane_fold_all(view, key == 'C');
	else if (key == '-')
		xr_pane_fold(view, true);
	else if (key == '+' || key == 'e' || (key == KEY_RIGHT && row->is_folded))
		xr_pane_fold(view, !row->is_folded && xr_pane_has_children(view, row));
	else
		return false;
	return true;
}

static bool take_function_key(struct xr_browser *browser, int key)
{
	const struct xr_row *row = xr_pane_selected(xr_browser_view(browser));
	const struct xr_function *function = row ? row->function : NULL;

	if (key == 't')
		xr_show_tree(browser, function);
	else if (key != KEY_ENTER && !is_one_of(key, "csva"))
		return false;
	else if (!function)
		xr_browser_say(browser, "Move to a function first");
	else if (key == 'v' || key == 'a')
		edit_source(browser, function);
	else if (!xr_browser_stats(browser, function))
		xr_browser_say(browser, "No call of this function is among those selected");
	else if (key == 's')
		xr_show_slowest(browser, function);
	else
		xr_show_function(browser, function);
	return true;
}

static void take_general_key(struct xr_browser *browser, int key)
{
	if (key == '/' || key == '&')
		search(browser);
	else if (key == 'n' || key == 'N')
		search_again(browser, key == 'n' ? 1 : -1);
	else if (key == '?' || key == 'h' || key == KEY_F(1))
		xr_show_help(browser);
	else if (key == 'i')
		xr_show_notes(browser);
	else if (key == '=')
		xr_show_row(browser, xr_browser_view(browser));
	else if (key == 'o')
		xr_browser_say(browser, "Choose a call first: s lists a function's slowest calls");
	else if (key != KEY_LEFT && key != KEY_BACKSPACE && key != XR_KEY_ESCAPE && key != 'q')
		xr_browser_say(browser, "That key does nothing here; ? lists the keys");
	else if (browser->views->len > 1 || key == 'q')
		g_ptr_array_remove_index(browser->views, browser->views->len - 1);
}

static void take_key(struct xr_browser *browser, int key)
{
	struct xr_pane *view = xr_browser_view(browser);

	if (take_moving_key(view, key) || take_folding_key(view, key))
		return;
	key = key == KEY_RIGHT ? KEY_ENTER : key;
	if (!(view->take_key && view->take_key(browser, view, key)) &&
	    !take_function_key(browser, key))
		take_general_key(browser, key);
}

void xr_keys_run(struct xr_browser *browser)
{
	browser->views = g_ptr_array_new_with_free_func(xr_pane_free);
	xr_show_table(browser);
	while (browser->views->len) {
		if (browser->message)
			draw(browser, XR_STYLE_YELLOW, browser->message);
		else
			draw(browser, XR_STYLE_DIM, xr_browser_view(browser)->hints);

		int key = xr_terminal_read_key();

		if (key == 'Q' || key == XR_CONTROL('c') || key == XR_KEY_HANGUP)
			return;
		if (key == KEY_REFRESH)
			continue;
		g_clear_pointer(&browser->message, g_free);
		take_key(browser, key);
	}
}
