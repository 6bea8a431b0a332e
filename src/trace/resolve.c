#include "trace/resolve.h"

#include "symbols/binary_finder.h"
#include "symbols/miss.h"
#include "symbols/symbols.h"
#include "trace/event_pass.h"
#include "trace/events.h"
#include "trace/series.h"

enum {
	EXPLAIN_SECONDS = 10,
};

struct name_search {
	const struct xr_trace *trace;
	struct xr_pattern_set *patterns;
	GPtrArray *names;   /* struct xr_function_names */
	unsigned functions; /* how many of the trace's are among those */
};

/* Returns whether the search must go on. */
static bool add_new_functions(struct name_search *search)
{
	const GPtrArray *functions = search->trace->functions;

	for (; search->functions < functions->len; search->functions++) {
		const struct xr_function *function = functions->pdata[search->functions];

		g_ptr_array_add(search->names, xr_names_ref(function->names));
	}
	xr_pattern_set_resolve(search->patterns, search->names);
	return search->patterns->unsettled > 0;
}

static bool on_event(void *search, struct xr_thread *thread, const struct xr_event *event)
{
	(void)thread;
	(void)event;
	return add_new_functions(search);
}

/* A log without notes has only ids, and the user's map has all their names. */
static void add_map(struct name_search *search, const struct xr_symbols *symbols)
{
	for (unsigned i = 0, last_id = 0; search->patterns->unsettled && i < symbols->sleds->len;
	     i++) {
		uint32_t id = g_array_index(symbols->sleds, struct xr_sled, i).id;
		struct xr_function_names *names =
			id != last_id ? xr_symbols_names(symbols, id) : NULL;

		if (names)
			g_ptr_array_add(search->names, names);
		xr_pattern_set_resolve(search->patterns, search->names);
		last_id = id;
	}
}

static bool any_series(const struct xr_trace *trace, bool with_notes)
{
	for (unsigned i = 0; i < trace->series->len; i++)
		if (((struct xr_series *)trace->series->pdata[i])->has_notes == with_notes)
			return true;
	return false;
}

bool xr_trace_resolve(struct xr_trace *trace, const GPtrArray *texts, GError **error)
{
	static const struct xr_event_visitor visitor = { on_event,
							 .read_chunks = xr_event_pass_skim };
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(xr_names_unref);
	struct name_search search = { trace, xr_function_table_new_set(&trace->table, texts),
				      .names = names };
	bool good = true;

	if (trace->options.symbols && any_series(trace, false))
		add_map(&search, trace->options.symbols);
	if (add_new_functions(&search) && any_series(trace, true)) {
		trace->is_finding_names = true;
		good = xr_events_read(trace, &visitor, &search, error);
		trace->is_finding_names = false;
		add_new_functions(&search);
	}
	xr_pattern_set_free(search.patterns);
	return good;
}

char *xr_trace_explain_miss(struct xr_trace *trace, const char *text)
{
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();

	if (trace->options.symbols && trace->options.symbols->binary)
		g_ptr_array_add(binaries, trace->options.symbols->binary);
	for (unsigned i = 0; trace->options.finder && i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		for (unsigned j = 0; j < process->modules->len; j++) {
			const struct xr_module *module = process->modules->pdata[j];
			const GPtrArray *files = xr_binary_finder_find(
				trace->options.finder, module->path, module->build_id);

			for (unsigned k = 0; k < files->len; k++)
				if (!g_ptr_array_find(binaries, files->pdata[k], NULL))
					g_ptr_array_add(binaries, files->pdata[k]);
		}
	}
	return xr_miss_explain(xr_function_table_pattern(&trace->table, text), binaries,
			       g_get_monotonic_time() + EXPLAIN_SECONDS * G_TIME_SPAN_SECOND);
}
