#include "preload/event/state.h"

#include "common/ticks.h"
#include "common/units.h"
#include "preload/event/cpu.h"

struct xr_config xr_config;
struct xr_cpu_facts xr_cpu;
struct xr_process_state xr_process;
struct xr_selection_copy xr_selection_copy;
XR_THREAD_LOCAL struct xr_thread_state xr_thread = { .fast_generation = XR_NO_GENERATION,
						     .generation = XR_NO_GENERATION };

_Atomic xr_handler xr_handlers[XR_HANDLER_KINDS] = {
	[XR_HANDLE_CALL] = xr_handler_ring,
	[XR_HANDLE_ARGUMENT] = xr_handler_like_calls,
	[XR_HANDLE_CUSTOM_EVENT] = xr_handler_ring,
	[XR_HANDLE_TYPED_EVENT] = xr_handler_ring,
};

void xr_handler_ring(void)
{
}

void xr_handler_like_calls(void)
{
}

uint64_t xr_now(void)
{
	struct timespec now;

	if (!xr_config.clock_gettime)
		return xr_tsc();
	xr_config.clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * XR_NS_PER_S + (uint64_t)now.tv_nsec;
}
