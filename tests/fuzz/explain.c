/* What is made of a log's calls: trees, slow calls, frames and every export. */
#include "analysis/call_groups.h"
#include "analysis/frames.h"
#include "analysis/slowest.h"
#include "analysis/value_text.h"
#include "export/export.h"
#include "memory_file.h"
#include "trace/series.h"

static GPtrArray *no_caveats(const struct xr_trace *trace G_GNUC_UNUSED)
{
	return g_ptr_array_new_with_free_func(g_free);
}

static void check_frame(const struct xr_frame *frame, void *data G_GNUC_UNUSED)
{
	assert(frame->start_ns <= frame->end_ns);
}

static bool describe_and_group(void *groups, const struct xr_found_call *call)
{
	g_autofree char *text = xr_values_describe(call->line.values);

	assert(g_utf8_validate(text, -1, NULL) && !strchr(text, '\033'));
	return xr_call_groups_add(groups, call);
}

static void list_calls(struct xr_trace *trace)
{
	struct xr_call_query query = { .glob = "*" };
	struct xr_call_list list = { .order = XR_LONGEST_FIRST, .limit = 20 };
	struct xr_call_groups groups;

	xr_call_groups_init(&groups, "user");
	xr_call_query_add_condition(&query, "result=*");
	if (xr_call_query_run(&query, trace, xr_call_list_add, &list, NULL) &&
	    xr_call_list_finish(&list, NULL))
		xr_call_list_visit(&list, describe_and_group, &groups, NULL);
	xr_call_groups_fini(&groups);
	xr_call_list_fini(&list);
	xr_call_query_fini(&query);
}

static void explain(struct xr_trace *trace)
{
	bool (*const writers[])(const struct xr_export *, GError **) = {
		xr_export_chrome,   xr_export_csv,   xr_export_folded, xr_export_html,
		xr_export_perfetto, xr_export_pprof, xr_export_svg,
	};
	g_autoptr(GPtrArray) omissions = g_ptr_array_new_with_free_func(g_free);
	struct xr_export export = { trace, xr_output_open("/dev/null", NULL), no_caveats,
				    omissions };
	struct xr_outline outline = { .fold = true, .max_lines = 200, .detail_ns = 150 };
	struct xr_slowest slowest = { "#[2-9]*", .count = 2 };
	struct xr_frames frames = { 0 };

	xr_frames_read(&frames, trace, NULL);
	xr_frames_visit(&frames, XR_FRAMES_BY_START, check_frame, NULL, NULL);
	xr_frames_fini(&frames);
	xr_outline_read(&outline, trace, NULL);
	assert(outline.lines <= outline.max_lines);
	for (unsigned i = 0; i < trace->threads->len; i++)
		if (xr_outline_lines(&outline, trace->threads->pdata[i]))
			xr_lines_prune(xr_outline_lines(&outline, trace->threads->pdata[i]), 500);
	xr_outline_fini(&outline);

	bool ranked = xr_slowest_read(&slowest, trace, NULL);

	for (unsigned i = 0; ranked && i < slowest.calls->len; i++) {
		const struct xr_slow_call *slow =
			&g_array_index(slowest.calls, struct xr_slow_call, i);

		if (!slow->lines->len)
			continue;

		uint64_t tree_ns = g_array_index(slow->lines, struct xr_line, 0).total_ns;

		/* Both passes found the same call. One that was never resumed is shown as taking at
		 * least its time, and in a damaged log its tree can be longer. */
		assert(slow->call.flags & XR_CALL_ABANDONED ? tree_ns >= slow->call.total_ns
							    : tree_ns == slow->call.total_ns);
	}
	xr_slowest_fini(&slowest);
	list_calls(trace);
	for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
		writers[i](&export, NULL);
	xr_output_close(export.out, true, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct xr_log *log = xr_log_open(memory_file(data, size), XR_FORMAT_ANY, NULL);
	struct xr_trace_options options = { .selection.min_duration_ns = size % 2 * 300 };

	if (!log)
		return 0;

	GPtrArray *logs = g_ptr_array_new();

	g_ptr_array_add(logs, log);

	struct xr_trace *trace = xr_trace_open(xr_series_group(logs), &options);

	explain(trace);
	xr_trace_close(trace);
	return 0;
}
