/* two_slots [BARRIER]: a writer fills two slots in turn and counts them, and a reader copies the
 * valid one. The commits work so, in publish() in collector/worker/drain.c and xr_view_commit(). So
 * does the selection, in publish() in tracee/patcher.c and read_selection().
 *
 * A copy that the reader accepts must be whole, and be the one that its number stands for. */
#include "model.h"

enum {
	WORDS = 2,
	WRITES = 3
};

struct two_slots : rl::test_suite<two_slots, 2> {
	rl::atomic<int> number;
	rl::atomic<int> slots[2][WORDS];

	void before()
	{
		number($) = 0;
		for (auto &slot : slots)
			for (auto &word : slot)
				word($) = 0;
	}

	void publish(int next)
	{
		fence("overwrite", rl::mo_release);
		for (auto &word : slots[next % 2])
			word.store(next, rl::mo_relaxed, $);
		number.store(next, barrier("publish", rl::mo_release), $);
	}

	void read()
	{
		int seen = number.load(barrier("number", rl::mo_acquire), $);
		int copy[WORDS];

		for (int i = 0; i < WORDS; i++)
			copy[i] = slots[seen % 2][i].load(rl::mo_relaxed, $);
		fence("recheck", rl::mo_acquire);
		if (number.load(rl::mo_relaxed, $) == seen)
			RL_ASSERT(copy[0] == seen && copy[1] == seen);
	}

	void thread(unsigned index)
	{
		for (int next = 1; index == 0 && next <= WRITES; next++)
			publish(next);
		if (index == 1)
			read();
	}
};

int main(int argc, char **argv)
{
	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<two_slots>(20000);
}
