#include "trace/resolution.h"

#include "common/units.h"

/* Recording a call takes about this long, so a smaller step adds no error that matters. */
static const double least_coarse_step_ns = 19.5;

double xr_process_step_ns(const struct xr_process *process)
{
	if (!process->ticks_per_second)
		return 0;
	return (double)process->numbers[XR_PROCESS_STEP_TICKS] * XR_NS_PER_S /
	       (double)process->ticks_per_second;
}

double xr_trace_step_ns(const struct xr_trace *trace)
{
	return trace->table.clock_step_ns;
}

static uint64_t coarse_below_ns(double step_ns)
{
	/* The limit keeps the step of a damaged trace within range. */
	return step_ns < least_coarse_step_ns
		       ? 0
		       : (uint64_t)(MIN(step_ns, 1e15) * XR_COARSE_STEPS + 0.5);
}

uint64_t xr_trace_coarse_below_ns(const struct xr_trace *trace)
{
	return trace->table.coarse_below_ns;
}

bool xr_function_is_coarse(const struct xr_function *function, uint64_t duration_ns)
{
	return function->table && duration_ns < function->table->coarse_below_ns;
}

void xr_resolution_add_process(const struct xr_process *process)
{
	struct xr_function_table *table = &process->trace->table;

	if (!process->selected)
		return;
	table->clock_step_ns = MAX(table->clock_step_ns, xr_process_step_ns(process));
	if (!process->trace->options.in_ticks)
		table->coarse_below_ns = coarse_below_ns(table->clock_step_ns);
}
