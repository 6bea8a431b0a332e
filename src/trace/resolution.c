#include "trace/resolution.h"

#include "common/units.h"

/* Recording a call takes about this long, so a smaller step adds no error that matters. */
static const double least_coarse_step_ns = 19.5;

double xr_resolution_step_ns(const struct xr_function_table *table)
{
	return table->clock_step_ns;
}

static uint64_t coarse_below_ns(double step_ns)
{
	/* The limit keeps the step of a damaged trace within range. */
	return step_ns < least_coarse_step_ns
		       ? 0
		       : (uint64_t)(MIN(step_ns, 1e15) * XR_COARSE_STEPS + 0.5);
}

uint64_t xr_resolution_coarse_below_ns(const struct xr_function_table *table)
{
	return table->coarse_below_ns;
}

bool xr_function_is_coarse(const struct xr_function *function, uint64_t duration_ns)
{
	return function->table && duration_ns < function->table->coarse_below_ns;
}

void xr_resolution_add(struct xr_function_table *table, uint64_t step_ticks,
		       uint64_t ticks_per_second, bool in_ticks)
{
	double step_ns =
		ticks_per_second ? (double)step_ticks * XR_NS_PER_S / (double)ticks_per_second : 0;

	table->clock_step_ns = MAX(table->clock_step_ns, step_ns);
	if (!in_ticks)
		table->coarse_below_ns = coarse_below_ns(table->clock_step_ns);
}
