/* wait_switch [BARRIER]: the two steps by which `waits=on` takes effect in a running program. See
 * preload/event/wait_switch.h. */
#include "model.h"

/* A patcher switches waits on while a thread holds the loader lock. If another thread's event sees
 * the new generation, one of the two must redirect the imports. */
struct switching : rl::test_suite<switching, 3> {
	rl::atomic<int> are_wanted, generation, loader;
	bool event_saw_switch = false, is_redirected = false;

	void before()
	{
		are_wanted($) = 0;
		generation($) = 0;
		loader($) = 1;
	}

	void xr_waits_follow_selection(const char *name)
	{
		fence(name, rl::mo_seq_cst);
		/* A load, because Relacy lets an exchange that fails see only the latest value. */
		if (are_wanted.load(rl::mo_relaxed, $) && !loader.load(rl::mo_relaxed, $))
			is_redirected = true;
	}

	void thread(unsigned index)
	{
		if (index == 0) {
			are_wanted.store(1, rl::mo_relaxed, $);
			fence("write", rl::mo_release);
			generation.store(1, rl::mo_relaxed, $);
		} else if (index == 1) {
			event_saw_switch = generation.load(rl::mo_acquire, $);
			if (event_saw_switch)
				xr_waits_follow_selection("thread");
		} else {
			loader.store(0, rl::mo_release, $);
			xr_waits_follow_selection("holder");
		}
	}

	void after()
	{
		RL_ASSERT(is_redirected || !event_saw_switch);
	}
};

/* The loader points a GOT slot to a thunk, while a thread calls through the slot. The thunk must
 * find its struct xr_redirect filled in. */
struct redirecting : rl::test_suite<redirecting, 2> {
	rl::atomic<int> slot;
	rl::var<int> stub;

	void before()
	{
		slot($) = 0;
		stub($) = 0;
	}

	void thread(unsigned index)
	{
		if (index == 0) {
			stub($) = 1;
			slot.store(1, barrier("slot", rl::mo_release), $);
		} else if (slot.load(rl::mo_relaxed, $)) {
			fence("thunk", rl::mo_acquire);
			RL_ASSERT(stub($) == 1);
		}
	}
};

int main(int argc, char **argv)
{
	const unsigned runs = 20000;

	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<switching>(runs) || !holds<redirecting>(runs);
}
