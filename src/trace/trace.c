#include "trace/trace.h"

#include "common/units.h"
#include "trace/resolution.h"
#include "trace/series.h"
#include "util/cores.h"
#include "util/paged_array.h"

/* Each thread of a pass keeps its own sums and durations. A reader should stay within 64 MB. */
enum {
	ALL_THREADS_BYTES = 44 << 20,
	THREAD_BYTES = 6 << 20,
	THREAD_BYTES_PER_FUNCTION = 2 << 10,
	FEWEST_THREADS = 2, /* however many functions there are */
};

static void free_thread(void *pointer)
{
	struct xr_thread *thread = pointer;

	g_free(thread->name);
	g_free(thread);
}

static void free_module(void *pointer)
{
	struct xr_module *module = pointer;

	g_free(module->path);
	g_free(module->build_id);
	g_free(module);
}

static void free_process(void *pointer)
{
	struct xr_process *process = pointer;

	g_ptr_array_unref(process->threads);
	g_ptr_array_unref(process->modules);
	g_ptr_array_unref(process->warnings);
	g_array_unref(process->patches);
	g_array_unref(process->triggers);
	g_array_unref(process->clocks);
	g_hash_table_unref(process->functions_by_id);
	g_hash_table_unref(process->threads_by_tid);
	g_clear_pointer(&process->variables, g_hash_table_unref);
	g_clear_pointer(&process->signatures, g_hash_table_unref);
	g_clear_pointer(&process->counters, g_hash_table_unref);
	if (process->schedule) {
		xr_paged_array_free(process->schedule->known);
		g_hash_table_unref(process->schedule->threads);
		g_free(process->schedule);
	}
	g_free(process);
}

static void set_time_base(struct xr_process *process, const struct xr_series *series)
{
	const struct xr_trace *trace = process->trace;
	uint64_t rate = process->ticks_per_second ? process->ticks_per_second : XR_NS_PER_S;

	if (trace->options.in_ticks) {
		process->scale = UINT64_C(1) << 32;
		return;
	}
	process->scale = MAX(((XR_NS_PER_S << 32) + rate / 2) / rate, 1);
	process->base_tsc = series->first_tsc;
	if (series->has_notes) {
		/* Find the counter's value at the trace's origin. If the counter started after
		 * that, use 0, and make up the difference in base_ns. */
		uint64_t start_tsc = series->numbers[XR_PROCESS_START_TSC];
		uint64_t start_ns = series->numbers[XR_PROCESS_START_NS] - trace->origin_ns;
		unsigned __int128 ticks = (unsigned __int128)start_ns * rate / XR_NS_PER_S;

		process->base_tsc = ticks < start_tsc ? start_tsc - (uint64_t)ticks : 0;

		uint64_t covered_ns = xr_process_ns(process, start_tsc);

		process->base_ns = start_ns - MIN(start_ns, covered_ns);
	}
}

struct xr_process *xr_trace_add_process(struct xr_trace *trace, struct xr_series *series,
					uint32_t pid)
{
	struct xr_process *process = g_new(struct xr_process, 1);
	unsigned last = series->logs->len - 1;

	*process = (struct xr_process){
		.trace = trace,
		.index = trace->processes->len,
		.pid = pid,
		.program = series->program,
		.host = series->host,
		.command_line = series->command_line,
		.options = series->options,
		.ticks_per_second = xr_series_rate(series),
		.logs = series->logs,
		.missing_parts = g_array_index(series->parts, uint64_t, last) - last,
		.state = XR_PART_FINAL,
		.threads = g_ptr_array_new(),
		.modules = g_ptr_array_new_with_free_func(free_module),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.patches = g_array_new(FALSE, FALSE, sizeof(struct xr_patch)),
		.triggers = g_array_new(FALSE, FALSE, sizeof(struct xr_trigger)),
		.clocks = g_array_new(FALSE, FALSE, sizeof(struct xr_clock)),
		.functions_by_id = g_hash_table_new(NULL, NULL),
		.threads_by_tid = g_hash_table_new(NULL, NULL),
	};
	memcpy(process->numbers, series->numbers, sizeof(process->numbers));
	process->selected =
		xr_selection_accepts(trace->options.selection.processes, pid, process->program);
	set_time_base(process, series);
	if (process->selected)
		xr_resolution_add(&trace->table, process->numbers[XR_PROCESS_STEP_TICKS],
				  process->ticks_per_second, trace->options.in_ticks);
	g_ptr_array_add(trace->processes, process);
	g_hash_table_insert(series->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

void xr_trace_select_thread(struct xr_thread *thread)
{
	const struct xr_selection *selection = &thread->process->trace->options.selection;

	thread->name_matched |= xr_selection_accepts(selection->threads, thread->tid, thread->name);
	thread->selected = (thread->name_matched || selection->every_thread) &&
			   thread->process->selected &&
			   (!selection->thread || selection->thread == thread);
}

struct xr_thread *xr_process_add_thread(struct xr_process *process, uint32_t tid)
{
	struct xr_trace *trace = process->trace;
	struct xr_thread *thread = g_new0(struct xr_thread, 1);

	thread->process = process;
	thread->index = trace->threads->len;
	thread->tid = tid;
	thread->name = g_strdup("");
	xr_trace_select_thread(thread);
	g_ptr_array_add(trace->threads, thread);
	g_ptr_array_add(process->threads, thread);
	return thread;
}

static void choose_units(struct xr_trace *trace)
{
	const struct xr_selection *selection = &trace->options.selection;

	trace->units_per_second = XR_NS_PER_S;
	if (selection->from_ns || selection->to_ns || selection->min_duration_ns ||
	    !xr_series_share_rate(trace->series))
		trace->options.in_ticks = false;
	if (trace->options.in_ticks && trace->series->len)
		trace->units_per_second = xr_series_rate(trace->series->pdata[0]);
}

struct xr_trace *xr_trace_open(GPtrArray *series, const struct xr_trace_options *options)
{
	struct xr_trace *trace = g_new0(struct xr_trace, 1);

	trace->options = *options;
	trace->series = series;
	choose_units(trace);
	trace->processes = g_ptr_array_new_with_free_func(free_process);
	trace->threads = g_ptr_array_new_with_free_func(free_thread);
	xr_function_table_init(&trace->table, options->by_id);
	trace->functions = trace->table.functions;
	trace->page_file = xr_page_file_new();
	trace->warnings = g_ptr_array_new_with_free_func(g_free);
	trace->id_lists = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL);
	for (unsigned i = 0; i < series->len; i++) {
		struct xr_series *one = series->pdata[i];

		if (!one->has_notes)
			continue;
		if (trace->processes->len == 0)
			trace->origin_ns = one->numbers[XR_PROCESS_START_NS];
		xr_trace_add_process(trace, one, (uint32_t)one->numbers[XR_PROCESS_PID]);
	}
	return trace;
}

void xr_trace_close(struct xr_trace *trace)
{
	if (!trace)
		return;
	g_hash_table_unref(trace->id_lists);
	g_ptr_array_unref(trace->warnings);
	xr_function_table_fini(&trace->table);
	g_ptr_array_unref(trace->threads);
	g_ptr_array_unref(trace->processes);
	g_ptr_array_unref(trace->series);
	xr_page_file_free(trace->page_file);
	g_free(trace);
}

unsigned xr_trace_cores(const struct xr_trace *trace)
{
	if (trace->options.cores)
		return trace->options.cores;

	const size_t thread_bytes =
		THREAD_BYTES + (size_t)THREAD_BYTES_PER_FUNCTION * trace->functions->len;
	const unsigned fitting = (unsigned)MAX(ALL_THREADS_BYTES / thread_bytes, FEWEST_THREADS);

	return MIN(xr_cores(), fitting);
}

void xr_trace_warn(struct xr_trace *trace, char *warning)
{
	if (warning &&
	    !g_ptr_array_find_with_equal_func(trace->warnings, warning, g_str_equal, NULL))
		g_ptr_array_add(trace->warnings, warning);
	else
		g_free(warning);
}

struct xr_function *xr_process_find_function(const struct xr_process *process, uint32_t id)
{
	return g_hash_table_lookup(process->functions_by_id, GUINT_TO_POINTER(id));
}
