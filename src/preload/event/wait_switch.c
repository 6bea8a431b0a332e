#include "preload/event/wait_switch.h"

#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <errno.h>

enum {
	LOADER_STACK_BYTES = 64 << 10,
};

bool xr_waits_are_wanted(void)
{
	return !xr_wait_set_is_empty(&xr_selection_copy.selection.waits);
}

/* The loader calls libc's string functions. If the program has its own with sleds, their events
 * must not be written from this stack. */
static void call_loader(void)
{
	struct xr_thread_state *thread = &xr_thread;
	struct xr_vector_state state;
	bool was_paused = thread->paused;

	xr_vectors_save(&state);

	int saved_errno = errno;

	thread->fast_generation = thread->generation = XR_NO_GENERATION;
	thread->paused = true;
	xr_config.switch_waits();
	thread->paused = was_paused;
	errno = saved_errno;
	xr_vectors_restore(&state);
}

static bool locks_to_switch(void)
{
	uint32_t holder = 0;

	/* Either a thread that has seen the new selection finds the lock free, or the lock's holder
	 * sees that selection after it unlocks. Each of the two runs this fence. */
	atomic_thread_fence(memory_order_seq_cst);
	return xr_config.waits_redirected != xr_waits_are_wanted() &&
	       atomic_compare_exchange_strong(&xr_process.loader, &holder,
					      (uint32_t)xr_sys(gettid));
}

void xr_waits_follow_selection(void)
{
	/* The thread's own may be tiny. The loader lock guards this one. */
	static _Alignas(64) uint8_t stack[LOADER_STACK_BYTES];

	while (locks_to_switch()) {
		/* The loader then does nothing, and the last dlclose() makes the switch. */
		bool is_put_off = xr_process.closes_under_way;

		xr_call_on_stack(call_loader, stack + sizeof(stack));
		atomic_store(&xr_process.loader, 0);
		if (is_put_off)
			break;
	}
}
