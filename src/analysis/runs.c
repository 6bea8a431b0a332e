#include "analysis/runs.h"

#include "util/slots.h"

#include <math.h>

const char *const xr_figure_keys[XR_FIGURES] = {
	"self_ns", "total_ns", "cpu_ns",	 "calls",
	"p50_ns",  "p99_ns",   "capped_self_ns", "capped_total_ns",
};

/* The values that one function's capped times are made from, one for each call. */
struct call_times {
	struct xr_histogram self;
	struct xr_histogram total; /* a recursion has one, as in total_ns */
};

struct run_profile {
	uint64_t start_ns;
	struct xr_profile profile;
	GArray *times; /* struct call_times, by the function's index */
};

struct runs_pass {
	GPtrArray *profiles; /* struct run_profile; this array owns them */
	GHashTable *by_key;  /* the same, by run_key() */
	const struct xr_process *process;
	struct run_profile *current; /* that process's run */
};

static void *run_key(const struct xr_process *process)
{
	uint64_t run = process->numbers[XR_PROCESS_RUN];

	return run ? (void *)run : process->logs->pdata[0];
}

unsigned xr_runs_count(const struct xr_trace *trace)
{
	g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);

	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (process->selected && process->counts.events)
			g_hash_table_add(keys, run_key(process));
	}
	return g_hash_table_size(keys);
}

static void clear_times(void *slot)
{
	xr_histogram_fini(&((struct call_times *)slot)->self);
	xr_histogram_fini(&((struct call_times *)slot)->total);
}

static void free_profile(void *pointer)
{
	struct run_profile *run = pointer;

	xr_profile_fini(&run->profile);
	g_array_unref(run->times);
	g_free(run);
}

static struct run_profile *run_of(struct runs_pass *pass, const struct xr_process *process)
{
	if (G_LIKELY(process == pass->process))
		return pass->current;
	pass->process = process;
	pass->current = g_hash_table_lookup(pass->by_key, run_key(process));
	if (pass->current)
		return pass->current;

	const struct xr_log *log = process->logs->pdata[0];
	uint64_t start_ns = process->numbers[XR_PROCESS_START_NS];

	pass->current = g_new0(struct run_profile, 1);
	pass->current->start_ns = start_ns ? start_ns : log->modified_ns;
	pass->current->times = xr_slots_new(sizeof(struct call_times), clear_times);
	g_hash_table_insert(pass->by_key, run_key(process), pass->current);
	g_ptr_array_add(pass->profiles, pass->current);
	return pass->current;
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct run_profile *run = run_of(data, thread->process);
	struct call_times *times = XR_SLOT(run->times, struct call_times, call->function->index);
	size_t no_budget = 0; /* buckets are close enough for a cap */

	xr_profile_add_exit(&run->profile, thread, call);
	xr_histogram_add(&times->self, call->self_ns, &no_budget);
	if (!(call->flags & XR_CALL_RECURSIVE))
		xr_histogram_add(&times->total, xr_call_duration_ns(call), &no_budget);
}

static double capped_sum(struct xr_histogram *histogram)
{
	uint64_t cap = xr_histogram_percentile(histogram, 50), value, count;
	double sum = 0;

	for (size_t position = 0; xr_histogram_next(histogram, &position, &value, &count);)
		sum += (double)MIN(value, cap) * (double)count;
	return sum;
}

static void add_run(struct xr_runs *runs, unsigned index, const struct run_profile *run)
{
	g_autoptr(GPtrArray) rows = xr_profile_rows(&run->profile);

	runs->start_ns[index] = (double)run->start_ns;
	runs->lacks_cpu_time |= !xr_stats_know_cpu_time(rows);
	runs->traced_ns[index] = (double)xr_stats_sum(rows, XR_METRIC_SELF);
	for (unsigned i = 0; i < rows->len; i++) {
		struct xr_stats *stats = rows->pdata[i];
		const struct xr_function *function = stats->function;
		struct call_times *times = XR_SLOT(run->times, struct call_times, function->index);
		double **figures =
			xr_runs_function(runs, function->index, function->names, function->muted)
				->figures;

		for (int metric = 0; metric <= XR_METRIC_P99; metric++)
			if (stats->durations.count || !xr_figure_is_percentile(metric))
				figures[metric][index] = (double)xr_stats_value(stats, metric);
		figures[XR_FIGURE_CAPPED_SELF][index] = capped_sum(&times->self);
		figures[XR_FIGURE_CAPPED_TOTAL][index] = capped_sum(&times->total);
	}
}

static bool process_lacks_events(const struct xr_process *process)
{
	for (unsigned i = 0; i < process->logs->len; i++)
		if (((const struct xr_log *)process->logs->pdata[i])->damage.places)
			return true;
	return process->counts.lost_events || process->missing_parts ||
	       process->state != XR_PART_FINAL;
}

bool xr_runs_lack_events(const struct xr_trace *trace)
{
	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (process->selected && process_lacks_events(process))
			return true;
	}
	return false;
}

static int earliest_first(const void *left, const void *right)
{
	const struct run_profile *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

bool xr_runs_read(struct xr_runs *runs, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = take_exit };
	g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func(free_profile);
	g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
	struct runs_pass pass = { .profiles = profiles, .by_key = by_key };

	if (!xr_calls_read(trace, &visitor, &pass, error))
		return false;
	g_ptr_array_sort(profiles, earliest_first);
	xr_runs_init(runs, profiles->len);
	for (unsigned i = 0; i < profiles->len; i++)
		add_run(runs, i, profiles->pdata[i]);
	runs->lacks_events = xr_runs_lack_events(trace);
	return true;
}

static void clear_function(void *slot)
{
	struct xr_function_runs *entry = slot;

	xr_names_unref(entry->names);
	for (int figure = 0; figure < XR_FIGURES; figure++)
		g_free(entry->figures[figure]);
}

void xr_runs_init(struct xr_runs *runs, unsigned count)
{
	runs->count = count;
	runs->start_ns = g_new0(double, count);
	runs->traced_ns = g_new0(double, count);
	runs->functions = xr_slots_new(sizeof(struct xr_function_runs), clear_function);
}

void xr_runs_fini(struct xr_runs *runs)
{
	g_free(runs->start_ns);
	g_free(runs->traced_ns);
	g_clear_pointer(&runs->functions, g_array_unref);
}

struct xr_function_runs *xr_runs_function(struct xr_runs *runs, unsigned index,
					  struct xr_function_names *names, bool muted)
{
	struct xr_function_runs *entry = XR_SLOT(runs->functions, struct xr_function_runs, index);

	if (entry->names)
		return entry;
	entry->names = xr_names_ref(names);
	entry->muted = muted;
	for (int figure = 0; figure < XR_FIGURES; figure++) {
		entry->figures[figure] = g_new(double, runs->count);
		for (unsigned run = 0; run < runs->count; run++)
			entry->figures[figure][run] = xr_figure_is_percentile(figure) ? NAN : 0;
	}
	return entry;
}
