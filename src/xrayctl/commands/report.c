/* report.c: xrayctl report: calls and times for each function. */
#include "analysis/baseline.h"
#include "trace/sources.h"
#include "util/text.h"
#include "wording/remarks.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/commands/skip_list.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/place.h"
#include "xrayctl/ui/reasons.h"
#include "xrayctl/ui/table.h"

#include <math.h>
#include <stdio.h>

static const char *const sort_names[] = { "total", "self",    "calls",	   "p50",  "p99", "max",
					  "cpu",   "blocked", "preempted", "name", NULL };
static const enum xr_metric sort_metrics[] = {
	XR_METRIC_TOTAL, XR_METRIC_SELF, XR_METRIC_CALLS,   XR_METRIC_P50,	XR_METRIC_P99,
	XR_METRIC_MAX,	 XR_METRIC_CPU,	 XR_METRIC_BLOCKED, XR_METRIC_PREEMPTED
};

struct report {
	struct xr_reading reading;
	struct xr_profile profile;
	GPtrArray *rows; /* struct xr_stats, sorted */
	int sort;	 /* an index into sort_names */
	uint64_t top;
	gboolean shows_source;
	bool has_schedule;   /* the trace has time off the CPU */
	uint64_t traced_ns;  /* the self time of every row */
	struct xr_runs runs; /* read only for the JSON of a few runs */
};

static unsigned shown_rows(const struct report *report)
{
	return report->top ? (unsigned)MIN(report->top, report->rows->len) : report->rows->len;
}

static void add_names(const struct xr_function *function, json_object *object)
{
	const struct xr_function_names *names = function->names;

	xr_json_string(object, "name", function->name);
	xr_json_string(object, "label", function->label);
	xr_json_string(object, "symbol", function->symbol);
	xr_place_add_json(function, object);

	json_object *aliases = xr_json_array(object, "aliases");

	for (unsigned i = 0; names->aliases && i < names->aliases->len; i++)
		xr_json_string(aliases, NULL, xr_names_full(names->aliases->pdata[i]));
}

static void add_row(struct xr_stats *stats, json_object *object)
{
	add_names(stats->function, object);
	xr_json_number(object, "calls", stats->calls);
	xr_json_number(object, "total_ns", stats->total_ns);
	xr_json_number(object, "self_ns", stats->self_ns);
	xr_json_number(object, "min_ns", stats->durations.min);
	xr_json_number(object, "p50_ns", xr_histogram_percentile(&stats->durations, 50));
	xr_json_number(object, "p90_ns", xr_histogram_percentile(&stats->durations, 90));
	xr_json_number(object, "p99_ns", xr_histogram_percentile(&stats->durations, 99));
	xr_json_number(object, "max_ns", stats->durations.max);
	xr_json_number(object, "timed_calls", stats->durations.count);
	xr_json_number(object, "unfinished_calls", stats->unfinished_calls);
	xr_json_number(object, "calls_without_entry", stats->calls_without_entry);
	xr_json_number(object, "uncertain_ns", stats->function->uncertain_ns);
	xr_json_number(object, "after_tail_ns", stats->function->after_tail_ns);
	xr_json_bool(object, "exact_percentiles", xr_histogram_is_exact(&stats->durations));
	xr_json_bool(object, "coarse", xr_stats_is_coarse(stats));
	xr_json_bool(object, "partial", stats->function->muted);
}

/* With these, `xrayctl diff` can use the report as a baseline and still know the noise. */
static void add_by_run(const struct xr_runs *runs, unsigned index, json_object *parent)
{
	if (runs->count < 2 || index >= runs->functions->len)
		return;

	double *const *figures =
		g_array_index(runs->functions, struct xr_function_runs, index).figures;
	json_object *object = figures[0] ? xr_json_object(parent, "by_run") : NULL;

	for (int figure = 0; object && figure < XR_FIGURES; figure++)
		if (figure != XR_METRIC_CPU || !runs->lacks_cpu_time)
			xr_json_numbers(object, xr_figure_keys[figure], figures[figure],
					runs->count);
}

static void add_runs(const struct report *report, json_object *root)
{
	const struct xr_runs *runs = &report->runs;

	xr_json_bool(root, "incomplete", xr_runs_lack_events(report->reading.trace));
	xr_json_number(root, "runs",
		       runs->functions ? runs->count : xr_runs_count(report->reading.trace));
	if (runs->count < 2)
		return;

	json_object *object = xr_json_object(root, "by_run");

	xr_json_numbers(object, "start_ns", runs->start_ns, runs->count);
	xr_json_numbers(object, "traced_ns", runs->traced_ns, runs->count);
}

static void stream_rows(struct xr_json_stream *stream, void *data)
{
	const struct report *report = data;

	for (unsigned i = 0; i < shown_rows(report); i++) {
		struct xr_stats *stats = report->rows->pdata[i];
		const struct xr_time_split split = xr_stats_split(stats);
		json_object *object = xr_json_next(stream);

		add_row(stats, object);
		if (report->has_schedule)
			xr_split_add_json(&split, object);
		add_by_run(&report->runs, stats->function->index, object);
	}
}

static void print_json(const struct report *report)
{
	json_object *root = json_object_new_object();
	double share = xr_tracer_share(report->reading.trace);

	xr_json_fill_later(xr_json_array(root, "functions"), stream_rows, (void *)report, NULL);
	xr_json_number(root, "calls", xr_stats_sum(report->rows, XR_METRIC_CALLS));
	xr_json_number(root, "traced_ns", report->traced_ns);
	xr_json_fraction(root, "tracer_share", share > 0 ? share : NAN);
	if (report->has_schedule)
		xr_json_bool(root, "cpu_time_known",
			     xr_stats_know_cpu_time(report->rows) && !report->runs.lacks_cpu_time);
	add_runs(report, root);
	xr_caveats_add_json(report->reading.trace, root);
	xr_json_finish(root);
}

static void print_row(const struct report *report, struct xr_stats *stats, struct xr_table *table)
{
	g_autoptr(GString) remarks = g_string_new(NULL);

	xr_table_addf(table, "%s%s", xr_format_count(stats->calls).text,
		      stats->function->muted ? "+" : "");
	xr_table_add_ns(table, stats->total_ns);
	xr_table_add_ns(table, stats->self_ns);
	xr_table_add(table,
		     xr_format_percent((double)stats->self_ns, (double)report->traced_ns).text);
	for (int kind = XR_TIME_COMPUTING; report->has_schedule && kind <= XR_TIME_PREEMPTED;
	     kind++)
		xr_table_add_ns(table, xr_stats_split(stats).ns[kind]);
	for (enum xr_metric metric = XR_METRIC_P50; metric <= XR_METRIC_MAX; metric++)
		xr_table_add(table, stats->durations.count
					    ? xr_format_ns(xr_stats_value(stats, metric)).text
					    : "-");
	if (report->shows_source)
		xr_place_add_cell(stats->function, table);
	xr_stats_add_remarks(remarks, stats, report->has_schedule);
	xr_table_add_label(table, "", stats->function->label, remarks->str);
	if (stats->function->muted)
		xr_table_style(table, XR_STYLE_YELLOW);
}

static void print_text(const struct report *report)
{
	const struct xr_trace *trace = report->reading.trace;
	g_autofree char *headings = g_strconcat(
		">calls|>total|>self|>self%|",
		report->has_schedule ? ">cpu|>blocked|>preempted|" : "", ">p50|>p99|>max|",
		report->shows_source ? "source|" : "", "function", NULL);
	struct xr_table *table = xr_table_new(headings);
	g_autoptr(GPtrArray) summary = xr_profile_summary(report->rows, trace);

	for (unsigned i = 0; i < shown_rows(report); i++)
		print_row(report, report->rows->pdata[i], table);
	xr_table_finish(table);
	if (shown_rows(report) < report->rows->len)
		printf("and %u more\n", report->rows->len - shown_rows(report));
	putchar('\n');
	for (unsigned i = 0; i < summary->len; i++)
		puts(summary->pdata[i]);
	xr_caveats_print(trace);
}

static bool sorts_by_schedule(const struct report *report)
{
	return report->sort < (int)G_N_ELEMENTS(sort_metrics) &&
	       (sort_metrics[report->sort] == XR_METRIC_CPU ||
		sort_metrics[report->sort] >= XR_METRIC_BLOCKED);
}

static int show(struct report *report, bool json)
{
	GError *error = NULL;
	bool good = xr_profile_read(&report->profile, report->reading.trace, &error);
	unsigned runs = xr_runs_count(report->reading.trace);

	if (good && json && runs > 1 && runs <= XR_BASELINE_MAX_RUNS)
		good = xr_runs_read(&report->runs, report->reading.trace, &error);

	int status = xr_reading_check(&report->reading, good, error);

	if (status != XR_EXIT_OK)
		return status;
	report->has_schedule = xr_schedule_is_recorded(report->reading.trace);
	if (sorts_by_schedule(report) && !report->has_schedule)
		return xr_cli_fail("--sort %s needs a trace recorded with --waits, where perf "
				   "events are allowed",
				   sort_names[report->sort]);
	if (json || report->shows_source)
		xr_sources_find(report->reading.trace);
	report->rows = xr_profile_rows(&report->profile);
	report->traced_ns = xr_stats_sum(report->rows, XR_METRIC_SELF);
	xr_stats_sort_by_name(report->rows);
	if (report->sort < (int)G_N_ELEMENTS(sort_metrics))
		xr_stats_sort(report->rows, sort_metrics[report->sort]);
	(json ? print_json : print_text)(report);
	g_ptr_array_unref(report->rows);
	return XR_EXIT_OK;
}

int xr_cmd_report(int argc, char **argv)
{
	struct report report = { 0 };
	gboolean json = FALSE;
	g_autofree char *sort = NULL, *top = NULL, *skip_path = NULL, *attr_path = NULL;
	const GOptionEntry entries[] = {
		{ "sort", 's', 0, G_OPTION_ARG_FILENAME, &sort,
		  "By total (the default), self, calls, p50, p99, max, cpu, blocked, preempted or "
		  "name",
		  "COLUMN" },
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top, "Only the first N rows", "N" },
		XR_PLACE_OPTION(&report.shows_source),
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ "write-skip", 0, 0, G_OPTION_ARG_FILENAME, &skip_path,
		  "List the muted, or else the hottest short functions, for skip=@FILE", "FILE" },
		{ "write-attr-list", 0, 0, G_OPTION_ARG_FILENAME, &attr_path,
		  "The same, for a build with clang or GCC", "FILE" },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Show each function's calls, total and self time, and latency.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&report.reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &report.top) &&
	    xr_cli_choice("--sort", sort, sort_names, &report.sort))
		status = xr_reading_open(&report.reading, argv + 1);
	if (status == XR_EXIT_OK)
		status = show(&report, json);
	if (status == XR_EXIT_OK)
		status = xr_skip_list_write(report.reading.trace, &report.profile, skip_path,
					    attr_path);
	xr_runs_fini(&report.runs);
	xr_profile_fini(&report.profile);
	return xr_reading_finish(&report.reading, status);
}
