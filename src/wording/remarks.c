#include "wording/remarks.h"

#include "analysis/value_text.h"
#include "trace/resolution.h"
#include "util/text.h"

#include <inttypes.h>

void xr_line_add_remarks(GString *text, const struct xr_line *line, bool is_merged)
{
	const char *state = xr_call_state(line->flags);
	g_autofree char *values = xr_values_describe(line->values);

	if (*values)
		g_string_append_printf(text, "  %s", values);
	if (line->flags & XR_CALL_ARGUMENT)
		g_string_append_printf(
			text, line->argument > UINT32_MAX ? "  arg=%#" PRIx64 : "  arg=%" PRIu64,
			line->argument);
	if (line->calls > 1 && !is_merged)
		g_string_append_printf(text, "  x %" PRIu64 " (max %s)", line->calls,
				       xr_format_ns(line->max_ns).text);
	if (line->loop)
		g_string_append_printf(text, "  [in turn with the next %u]", line->loop - 1);
	if (state)
		g_string_append_printf(text, "  [%s%s]",
				       line->calls > 1 && is_merged ? "some " : "", state);
	if (line->flags & XR_CALL_UNCERTAIN)
		g_string_append(text, "  [time uncertain]");
	if (line->calls && !(line->flags & XR_CALL_PARTIAL) &&
	    xr_function_is_coarse(line->function, line->total_ns / line->calls))
		g_string_append(text, "  " XR_COARSE_MARK);
	if (line->function->muted)
		g_string_append(text, "  [muted: partial]");
}

bool xr_stats_is_coarse(struct xr_stats *stats)
{
	/* The first test spares the median's sorting. */
	return stats->durations.count &&
	       xr_function_is_coarse(stats->function, stats->durations.min) &&
	       xr_function_is_coarse(stats->function, xr_stats_value(stats, XR_METRIC_P50));
}

void xr_stats_add_remarks(GString *text, struct xr_stats *stats, bool has_schedule)
{
	if (stats->function->muted)
		g_string_append(text, "  [muted: partial]");
	if (stats->unfinished_calls)
		g_string_append_printf(text, "  [%s unfinished]",
				       xr_format_count(stats->unfinished_calls).text);
	if (stats->calls_without_entry)
		g_string_append_printf(text, "  [%s begun earlier]",
				       xr_format_count(stats->calls_without_entry).text);
	if (has_schedule && xr_stats_split(stats).ns[XR_TIME_UNKNOWN] > stats->total_ns / 100)
		g_string_append_printf(
			text, "  [%s in an unknown state]",
			xr_format_ns(xr_stats_split(stats).ns[XR_TIME_UNKNOWN]).text);
	if (stats->function->uncertain_ns)
		g_string_append_printf(text, "  [%s uncertain]",
				       xr_format_ns(stats->function->uncertain_ns).text);
	if (xr_stats_is_coarse(stats))
		g_string_append(text, "  " XR_COARSE_MARK);
}

static bool lacks_names(const GPtrArray *rows, const struct xr_trace *trace)
{
	for (unsigned i = 0; !trace->options.symbols && i < rows->len; i++)
		if (((struct xr_stats *)rows->pdata[i])->function->name[0] == '#')
			return true;
	return false;
}

GPtrArray *xr_profile_summary(const GPtrArray *rows, const struct xr_trace *trace)
{
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	uint64_t calls = xr_stats_sum(rows, XR_METRIC_CALLS), events = trace->counts.events;
	double share = xr_tracer_share(trace);

	g_ptr_array_add(sentences,
			g_strdup_printf("%s call%s of %s function%s; %s event%s, %s lost.",
					xr_format_count(calls).text, calls == 1 ? "" : "s",
					xr_format_count(rows->len).text, rows->len == 1 ? "" : "s",
					xr_format_count(events).text, events == 1 ? "" : "s",
					xr_format_count(trace->counts.lost_events).text));
	if (lacks_names(rows, trace))
		g_ptr_array_add(
			sentences,
			g_strdup("This log has ids, not names: add -m BINARY to see them."));
	if (share > 0)
		g_ptr_array_add(sentences,
				g_strdup_printf("The tracer's own share of the time is about %s.",
						xr_format_percent(share, 1).text));
	return sentences;
}
