/* plans.c: adds plans to a process's table, which common/value_plan.h describes. */
#include "patcher/patch.h"

#include <errno.h>

static int set_state(struct xr_code *memory, uint64_t entry, uint8_t state)
{
	return memory->write(memory, entry + offsetof(struct xr_plan, head.state), &state, 1);
}

static int add(struct xr_code *memory, uint64_t entry, const struct xr_plan *plan)
{
	const size_t skipped = sizeof(plan->head.state);
	int error = memory->write(memory, entry + skipped, (const uint8_t *)plan + skipped,
				  sizeof(*plan) - skipped);

	/* A thread that sees the state must see the whole plan. Pairs with find_plan(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	return error ? error : set_state(memory, entry, XR_PLAN_ACTIVE);
}

/* A plan that the function has had before gets its old entry. */
static int install(uint64_t table, struct xr_code *memory, const struct xr_plan *plan)
{
	bool is_installed = false;

	for (uint32_t probe = 0; probe < XR_MAX_PLANS; probe++) {
		uint64_t entry = table + xr_plan_slot(plan->head.id, probe) * sizeof(*plan);
		struct xr_plan_head head;
		int error = memory->read(memory, entry, &head, sizeof(head));

		if (error)
			return error;
		if (head.state == XR_PLAN_EMPTY)
			return is_installed ? 0 : add(memory, entry, plan);
		if (head.id != plan->head.id)
			continue;

		uint8_t state = head.hash == plan->head.hash ? XR_PLAN_ACTIVE : XR_PLAN_RETIRED;

		is_installed |= state == XR_PLAN_ACTIVE;
		error = head.state == state ? 0 : set_state(memory, entry, state);
		if (error)
			return error;
	}
	return is_installed ? 0 : -ENOBUFS;
}

int xr_patch_install_plans(uint64_t table, struct xr_code *memory,
			   const struct xr_patch_change *change)
{
	int result = 0;

	for (uint32_t i = 0; i < change->plan_count && (!result || result == -ENOBUFS); i++) {
		int error = install(table, memory, &change->plans[i]);

		result = error ? error : result;
	}
	return result;
}
