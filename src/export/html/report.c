/* report.c: `export -f html`: a page that leads from the functions of a trace to their slowest
 * calls. Each part has a limit, so that the page stays small enough to attach to a ticket.
 *
 * Each part has its own passes over the trace, and frees its memory before the next part begins.
 * malloc_trim() returns that to the system, since the next part may not be able to reuse it. */
#include "analysis/call_graph.h"
#include "export/export.h"
#include "export/html/slow_calls.h"
#include "trace/sources.h"
#include "util/text.h"
#include "wording/filter.h"
#include "wording/remarks.h"

#include <malloc.h>
#include <math.h>

enum {
	BARS_PER_DOUBLING = 2,
	MOST_EDGES = 80000, /* in all the lists of callers and callees */
	FEWEST_EDGES = 3,   /* that one list is cut to */
	DEFAULT_STACKS =
		200000, /* folding keeps a quarter, which is still more than a page shows */
};

struct report_page {
	struct xr_trace *trace;
	struct xr_document *document;
	struct xr_trie *trie;
	struct xr_slow_calls *slow_calls;
	GPtrArray *
		functions; /* those that were called; a function's place here is that of its name */
	GArray *edges; /* uint64_t: for each list of callers or callees, how many numbers it has,
			  and those */
	bool has_schedule;
};

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	xr_merge_enter(((struct report_page *)data)->trie, thread, call);
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct report_page *report = data;

	xr_merge_exit(report->trie, thread, call);
	xr_slow_calls_add_exit(report->slow_calls, thread, call);
}

/* Having this callback affects which calls are selected, and the profile's pass has one. */
static void skip_stray_exit(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			    const struct xr_call *call G_GNUC_UNUSED)
{
}

static const struct xr_function *function_at(const struct report_page *report, unsigned place)
{
	return report->functions->pdata[place];
}

static unsigned bar_of(uint64_t duration_ns)
{
	return (unsigned)(BARS_PER_DOUBLING * log2((double)MAX(duration_ns, 1)));
}

static void write_histogram(struct xr_document *document, struct xr_histogram *durations)
{
	uint64_t bars[64 * BARS_PER_DOUBLING + 1] = { 0 }, value, count;
	unsigned first = bar_of(durations->min), last = bar_of(durations->max);

	for (size_t position = 0; xr_histogram_next(durations, &position, &value, &count);)
		bars[CLAMP(bar_of(value), first, last)] += count;
	xr_document_number(document, "firstBar", first);
	xr_document_open(document, "bars", '[');
	for (unsigned i = first; durations->count && i <= last; i++)
		xr_document_number(document, NULL, bars[i]);
	xr_document_close(document, ']');
}

static void write_function(const struct report_page *report, struct xr_stats *stats)
{
	static const char *const keys[] = {
		[XR_METRIC_SELF] = "self",
		[XR_METRIC_TOTAL] = "total",
		[XR_METRIC_CPU] = "cpu",
		[XR_METRIC_CALLS] = "calls",
		[XR_METRIC_P50] = "p50",
		[XR_METRIC_P99] = "p99",
		[XR_METRIC_MAX] = "max",
		[XR_METRIC_BLOCKED] = "blocked",
		[XR_METRIC_PREEMPTED] = "preempted",
	};
	struct xr_document *document = report->document;
	g_autoptr(GString) remarks = g_string_new(NULL);
	g_autofree char *source = xr_function_source(stats->function);

	xr_stats_add_remarks(remarks, stats, report->has_schedule);
	xr_document_open(document, NULL, '{');
	for (enum xr_metric metric = 0; metric < G_N_ELEMENTS(keys); metric++)
		if (report->has_schedule || (metric != XR_METRIC_CPU && metric < XR_METRIC_BLOCKED))
			xr_document_number(document, keys[metric], xr_stats_value(stats, metric));
	xr_document_text(document, "remarks", remarks->str);
	xr_document_text(document, "source", source);
	xr_document_text(document, "module", stats->function->names->module);
	write_histogram(document, &stats->durations);
	xr_document_close(document, '}');
}

/* Returns how long a list of callers or callees may be, for all of them to fit. */
static unsigned choose_list_length(const struct report_page *report,
				   const struct xr_call_graph *graph)
{
	g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(unsigned));
	unsigned limit = MOST_EDGES;

	for (unsigned i = 0; i < report->functions->len; i++) {
		g_autoptr(GPtrArray) callers = xr_call_graph_callers(graph, function_at(report, i));
		g_autoptr(GPtrArray) callees = xr_call_graph_callees(graph, function_at(report, i));

		g_array_append_val(lengths, callers->len);
		g_array_append_val(lengths, callees->len);
	}
	for (; limit > FEWEST_EDGES; limit = limit * 3 / 4) {
		uint64_t edges = 0;

		for (unsigned i = 0; i < lengths->len; i++)
			edges += MIN(g_array_index(lengths, unsigned, i), limit);
		if (edges <= MOST_EDGES)
			break;
	}
	return limit;
}

/* A list has its whole length, and then three numbers for each edge that fits. Frees `edges`. */
static void keep_list(const struct report_page *report, GPtrArray *edges, bool are_callers,
		      unsigned limit)
{
	struct xr_document *document = report->document;
	const uint64_t kept = MIN(edges->len, limit);
	const uint64_t head[] = { 1 + 3 * kept, edges->len };

	g_array_append_vals(report->edges, head, G_N_ELEMENTS(head));
	for (unsigned i = 0; i < kept; i++) {
		const struct xr_call_edge *edge = edges->pdata[i];
		const struct xr_function *other = are_callers ? edge->caller : edge->callee;
		const uint64_t numbers[] = { other ? xr_document_function(document, other)
						   : xr_document_phrase(document,
									"(no traced caller)"),
					     edge->calls, edge->total_ns };

		g_array_append_vals(report->edges, numbers, G_N_ELEMENTS(numbers));
	}
	g_ptr_array_unref(edges);
}

static bool find_edges(const struct report_page *report, GError **error)
{
	struct xr_call_graph *graph = xr_call_graph_new();
	const bool good = xr_call_graph_read(graph, report->trace, error);
	const unsigned limit = choose_list_length(report, graph);

	for (unsigned i = 0; i < report->functions->len; i++) {
		keep_list(report, xr_call_graph_callers(graph, function_at(report, i)), true,
			  limit);
		keep_list(report, xr_call_graph_callees(graph, function_at(report, i)), false,
			  limit);
	}
	xr_call_graph_free(graph);
	malloc_trim(0);
	return good;
}

/* Returns where the next list starts. */
static const uint64_t *write_list(struct xr_document *document, const char *key,
				  const uint64_t *list)
{
	xr_document_open(document, key, '[');
	for (uint64_t i = 1; i <= *list; i++)
		xr_document_number(document, NULL, list[i]);
	xr_document_close(document, ']');
	return list + 1 + *list;
}

static void write_details(const struct report_page *report)
{
	const uint64_t *list = (const uint64_t *)report->edges->data;

	xr_document_open(report->document, "details", '[');
	for (unsigned i = 0; i < report->functions->len; i++) {
		xr_document_open(report->document, NULL, '{');
		list = write_list(report->document, "callers", list);
		list = write_list(report->document, "callees", list);
		xr_slow_calls_write(report->slow_calls, function_at(report, i), report->document);
		xr_document_close(report->document, '}');
	}
	xr_document_close(report->document, ']');
}

static void write_stacks(const struct report_page *report)
{
	struct xr_document *document = report->document;
	const struct xr_node *root = report->trie->root;
	const GPtrArray *nodes = report->trie->nodes;
	g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (unsigned i = 1; i < nodes->len; i++)
		g_array_append_val(totals, ((struct xr_branch *)nodes->pdata[i])->total_ns);

	uint64_t least_ns = xr_document_least_weight(totals);

	xr_document_number(document, "leastStack", least_ns);
	xr_document_number(document, "stacksTotal", ((const struct xr_branch *)root)->total_ns);
	xr_document_open(document, "stacks", '[');
	for (const struct xr_branch *branch = xr_trie_next(root, root); branch;
	     branch = xr_trie_next(root, &branch->node)) {
		if (branch->total_ns < least_ns)
			continue;
		xr_document_number(document, NULL, branch->node.depth);
		xr_document_number(document, NULL,
				   xr_document_function(document, xr_branch_function(branch)));
		xr_document_number(document, NULL, branch->calls);
		xr_document_number(document, NULL, branch->total_ns);
	}
	xr_document_close(document, ']');
}

static void write_heading(const struct report_page *report, const struct xr_export *export)
{
	const struct xr_trace *trace = report->trace;
	const struct xr_selection *selection = &trace->options.selection;
	struct xr_document *document = report->document;
	g_autoptr(GPtrArray) notes = export->list_caveats(trace);
	g_autofree char *title = xr_export_title(trace), *filter = xr_selection_flags(selection);

	for (unsigned i = 0; i < trace->warnings->len; i++)
		g_ptr_array_add(notes, g_strdup(trace->warnings->pdata[i]));
	xr_document_text(document, "title", title);
	xr_document_text(document, "started",
			 trace->origin_ns ? xr_format_utc(trace->origin_ns).text : NULL);
	xr_document_text(document, "filter", filter);
	xr_document_text(document, "inputs", export->inputs);
	xr_document_texts(document, "notes", notes);
	xr_document_number(document, "hasSchedule", report->has_schedule);
	xr_document_number(document, "hidesCalls",
			   xr_selection_has(selection->functions) ||
				   xr_selection_has(selection->skipped) ||
				   selection->min_duration_ns || selection->max_depth);
	xr_document_number(document, "barsPerDoubling", BARS_PER_DOUBLING);
}

static void write_functions(struct report_page *report, const GPtrArray *rows)
{
	g_autoptr(GPtrArray) summary = xr_profile_summary(rows, report->trace);

	xr_document_texts(report->document, "summary", summary);
	xr_document_open(report->document, "functions", '[');
	for (unsigned i = 0; i < rows->len; i++) {
		struct xr_stats *stats = rows->pdata[i];

		g_ptr_array_add(report->functions, (void *)stats->function);
		xr_document_function(report->document, stats->function);
		write_function(report, stats);
	}
	xr_document_close(report->document, ']');
}

static bool add_profile(struct report_page *report, GError **error)
{
	struct xr_profile profile = { 0 };
	bool good = xr_profile_read(&profile, report->trace, error);

	if (good) {
		g_autoptr(GPtrArray) rows = xr_profile_rows(&profile);

		xr_sources_find(report->trace);
		report->has_schedule = xr_schedule_is_recorded(report->trace);
		xr_stats_sort_by_name(rows);
		write_functions(report, rows);
		xr_slow_calls_choose(report->slow_calls, rows);
	}
	xr_profile_fini(&profile);
	malloc_trim(0);
	return good;
}

/* It adds the heading too, as later passes replace what the trace says of itself. */
static bool add_stacks(struct report_page *report, const struct xr_export *export, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, take_exit,
							.stray_exit = skip_stray_exit };

	report->trie = xr_merge_new();

	bool good = xr_calls_read(report->trace, &visitor, report, error);

	if (good) {
		xr_merge_finish(report->trie);
		xr_merge_note_folding(report->trie, report->trace);
		write_heading(report, export);
		write_stacks(report);
	}
	g_clear_pointer(&report->trie, xr_trie_free);
	malloc_trim(0);
	return good;
}

static bool add_details(struct report_page *report, GError **error)
{
	const struct xr_counts counts = report->trace->counts;
	bool good =
		xr_slow_calls_explain(report->slow_calls, report->trace, report->document, error);

	report->trace->counts = counts;
	if (good)
		write_details(report);
	return good;
}

bool xr_export_html(const struct xr_export *export, GError **error)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct report_page report = { export->trace, xr_document_new("report"),
				      .slow_calls = xr_slow_calls_new(), .functions = functions,
				      .edges = edges };

	if (!report.trace->options.max_stacks)
		report.trace->options.max_stacks = DEFAULT_STACKS;

	bool good = add_profile(&report, error) && find_edges(&report, error) &&
		    add_stacks(&report, export, error) && add_details(&report, error);

	xr_slow_calls_free(report.slow_calls);
	xr_document_finish(report.document, good ? export->out : NULL);
	return good;
}
