#include "xrayctl/browse/browser.h"

#include "trace/sources.h"
#include "wording/filter.h"
#include "wording/remarks.h"
#include "xrayctl/browse/paint.h"
#include "xrayctl/ui/caveats.h"

static void add_new_notes(GPtrArray *notes, const GPtrArray *found)
{
	for (unsigned i = 0; i < found->len; i++)
		if (!g_ptr_array_find_with_equal_func(notes, found->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(notes, g_strdup(found->pdata[i]));
}

void xr_browser_gather_notes(struct xr_browser *browser)
{
	g_autoptr(GPtrArray) caveats = xr_caveats_list(browser->trace);

	add_new_notes(browser->notes, caveats);
	add_new_notes(browser->notes, browser->trace->warnings);
}

static bool read_profile(void *data, struct xr_trace *trace, GError **error)
{
	struct xr_browser *browser = data;

	if (!xr_profile_read(&browser->profile, trace, error))
		return false;
	browser->functions = xr_profile_rows(&browser->profile);
	browser->traced_ns = xr_stats_sum(browser->functions, XR_METRIC_SELF);
	browser->has_schedule = xr_schedule_is_recorded(trace);
	browser->summary = xr_profile_summary(browser->functions, trace);
	browser->filter = xr_selection_flags(&trace->options.selection);
	browser->notes = g_ptr_array_new_with_free_func(g_free);
	xr_browser_gather_notes(browser);
	browser->remarks = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(browser->remarks, (int)browser->profile.count);
	for (unsigned i = 0; i < browser->functions->len; i++) {
		struct xr_stats *stats = browser->functions->pdata[i];
		GString *remarks = g_string_new(NULL);

		xr_stats_add_remarks(remarks, stats, browser->has_schedule);
		browser->remarks->pdata[stats->function->index] = g_string_free(remarks, FALSE);
		/* The first percentile sorts the durations, which no key should wait for. */
		xr_stats_value(stats, XR_METRIC_P50);
	}
	xr_stats_sort_by_name(browser->functions);
	return true;
}

bool xr_browser_load(struct xr_browser *browser, GError **error)
{
	return xr_task_run((struct xr_task){ "Reading the trace", read_profile, browser },
			   browser->trace, error);
}

void xr_browser_fini(struct xr_browser *browser)
{
	GPtrArray *arrays[] = { browser->views, browser->functions, browser->remarks,
				browser->summary, browser->notes };

	for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
		g_clear_pointer(&arrays[i], g_ptr_array_unref);
	g_clear_pointer(&browser->merged_lines, g_array_unref);
	xr_call_graph_free(browser->graph);
	xr_profile_fini(&browser->profile);
	g_free(browser->filter);
	g_free(browser->message);
	g_free(browser->search);
}

void xr_browser_push(struct xr_browser *browser, struct xr_pane *view)
{
	xr_paint_fit(view);
	g_ptr_array_add(browser->views, view);
}

void xr_browser_say(struct xr_browser *browser, const char *format, ...)
{
	va_list arguments;

	g_free(browser->message);
	va_start(arguments, format);
	browser->message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

bool xr_browser_do(struct xr_browser *browser, struct xr_task task)
{
	g_autoptr(GError) error = NULL;

	if (xr_task_run(task, browser->trace, &error))
		return true;
	xr_browser_say(browser, "%s", error ? error->message : "Interrupted");
	return false;
}

static bool find_sources(void *data G_GNUC_UNUSED, struct xr_trace *trace,
			 GError **error G_GNUC_UNUSED)
{
	xr_sources_find(trace);
	return true;
}

bool xr_browser_find_sources(struct xr_browser *browser)
{
	if (!browser->has_sources)
		browser->has_sources = xr_browser_do(
			browser, (struct xr_task){ "Finding source lines", .work = find_sources });
	return browser->has_sources;
}

struct xr_stats *xr_browser_stats(const struct xr_browser *browser,
				  const struct xr_function *function)
{
	const struct xr_profile *profile = &browser->profile;

	if (function->index >= profile->count ||
	    profile->stats[function->index].function != function)
		return NULL;
	return &profile->stats[function->index];
}

struct xr_pane *xr_browser_view(const struct xr_browser *browser)
{
	return browser->views->pdata[browser->views->len - 1];
}
