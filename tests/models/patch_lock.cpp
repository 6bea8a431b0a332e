/* patch_lock [BARRIER]: two patchers switch a module's sleds while the program unloads the module.
 * The lock is the product's own patcher/lock.h, with its atomic operations given to Relacy.
 *
 * No patcher may write to a module that is unmapped, and each holder of the lock must see all that
 * the last one wrote. */
#include "model.h"

static rl::atomic<uint64_t> *modelled(uint64_t *lock)
{
	return reinterpret_cast<rl::atomic<uint64_t> *>(lock);
}

#define _STDATOMIC_H
#define _GLIBCXX_STDATOMIC_H
#define __CLANG_STDATOMIC_H
#define _Atomic
#define atomic_load(lock) modelled(lock)->load(barrier("take", rl::mo_seq_cst), $)
#define atomic_store(lock, value) modelled(lock)->store(value, barrier("give", rl::mo_seq_cst), $)
#define atomic_compare_exchange_strong(lock, seen, value)                                          \
	modelled(lock)->compare_exchange_strong(*(seen), value, barrier("take", rl::mo_seq_cst), $)
#include "patcher/lock.h"

struct patch_lock : rl::test_suite<patch_lock, 3> {
	rl::atomic<uint64_t> word;
	/* Relacy reports any two uses of these that the lock does not order. */
	rl::var<int> selection, applied;
	rl::var<bool> is_loaded, is_mapped;
	int switches = 0;

	uint64_t *lock()
	{
		return reinterpret_cast<uint64_t *>(&word);
	}

	void take(uint32_t self)
	{
		while (!xr_patch_lock_try(lock(), self))
			rl::yield(1, $);
	}

	void before()
	{
		word($) = 0;
		selection($) = 0;
		applied($) = 0;
		is_loaded($) = true;
		is_mapped($) = true;
	}

	void patcher(uint32_t tid)
	{
		take(tid);
		selection($) += 1;
		if (is_loaded($)) {
			RL_ASSERT(is_mapped($));
			applied($) = selection($).load();
			switches++;
		}
		xr_patch_lock_release(lock());
	}

	/* The library marks the module under the lock. The dynamic linker unmaps it afterwards. */
	void program()
	{
		take(XR_PATCH_LOCK_PROGRAM);
		is_loaded($) = false;
		xr_patch_lock_release(lock());
		is_mapped($) = false;
	}

	void thread(unsigned index)
	{
		if (index == 0)
			program();
		else
			patcher(index);
	}

	void after()
	{
		RL_ASSERT(selection($) == 2);
		RL_ASSERT(applied($) == switches);
	}
};

int main(int argc, char **argv)
{
	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<patch_lock>(50000);
}
