/* object_list [BARRIER]: one thread changes the list of objects under the loader lock, and another
 * reads it with no lock, as in xr_loader_lock() and xr_object_is_known().
 *
 * The reader must not accept a list that is half changed. */
#include "model.h"

struct object_list : rl::test_suite<object_list, 2> {
	rl::atomic<int> loader, loader_locks;
	rl::atomic<int> fields[2];

	void before()
	{
		loader($) = 0;
		loader_locks($) = 0;
		for (auto &field : fields)
			field($) = 0;
	}

	void change()
	{
		loader.exchange(1, rl::mo_acq_rel, $);
		loader_locks.fetch_add(1, rl::mo_acq_rel, $);
		fence("count", rl::mo_release);
		for (auto &field : fields)
			field.store(1, rl::mo_relaxed, $);
		loader.store(0, barrier("unlock", rl::mo_release), $);
	}

	void xr_object_is_known()
	{
		int before = loader_locks.load(barrier("look", rl::mo_acquire), $);

		if (loader.load(barrier("look", rl::mo_acquire), $))
			return;

		int first = fields[0].load(rl::mo_relaxed, $);
		int second = fields[1].load(rl::mo_relaxed, $);

		fence("recheck", rl::mo_acquire);
		if (loader_locks.load(rl::mo_relaxed, $) == before)
			RL_ASSERT(first == second);
	}

	void thread(unsigned index)
	{
		if (index == 0)
			change();
		else
			xr_object_is_known();
	}
};

int main(int argc, char **argv)
{
	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<object_list>(20000);
}
