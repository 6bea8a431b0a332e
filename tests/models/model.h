/* model.h: what the Relacy models share. Relacy runs a few threads many times, and lets each load
 * return any value that the C11 memory model allows. So it finds the faults of a weakly ordered
 * processor on any machine.
 *
 * A model names each of its barriers. `MODEL BARRIER` runs it with that barrier relaxed, which must
 * fail: that shows that the barrier is needed, and that the model can tell. */
#ifndef XR_TESTS_MODELS_MODEL_H
#define XR_TESTS_MODELS_MODEL_H

#include <cstdint>
#include <cstring>
#include <relacy/relacy.hpp>

static const char *removed_barrier = "";

/* The order that the product gives this operation, unless it is the one to remove. */
static inline rl::memory_order barrier(const char *name, rl::memory_order order)
{
	return strcmp(name, removed_barrier) == 0 ? rl::mo_relaxed : order;
}

static inline void fence(const char *name, rl::memory_order order)
{
	if (barrier(name, order) != rl::mo_relaxed)
		rl::atomic_thread_fence(order, $);
}

/* Returns whether every run was right. The runs are the same each time. */
template <typename Model> static bool holds(unsigned runs)
{
	rl::test_params parameters;

	parameters.iteration_count = runs;
	return rl::simulate<Model>(parameters);
}

#endif
