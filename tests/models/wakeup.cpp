/* wakeup [BARRIER]: a thread allocates the block that the worker is about to sleep for, as in
 * xr_pool_open() and xr_blocks_sleep(). The worker must not sleep unless the thread wakes it. */
#include "model.h"

enum {
	NEVER = 1000
};

struct wakeup : rl::test_suite<wakeup, 2> {
	rl::atomic<int> sequence, wake_at_sequence;
	bool wakes = false, sleeps = false;

	void before()
	{
		sequence($) = 0;
		wake_at_sequence($) = NEVER;
	}

	void thread(unsigned index)
	{
		if (index == 0) {
			rl::memory_order order = barrier("thread", rl::mo_seq_cst);
			int number = sequence.fetch_add(1, order, $) + 1;

			wakes = number >= wake_at_sequence.load(order, $);
		} else {
			rl::memory_order order = barrier("worker", rl::mo_seq_cst);

			wake_at_sequence.store(1, order, $);
			sleeps = sequence.load(order, $) < 1;
		}
	}

	void after()
	{
		RL_ASSERT(wakes || !sleeps);
	}
};

int main(int argc, char **argv)
{
	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<wakeup>(10000);
}
