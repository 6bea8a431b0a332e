#include "preload/event/relatives.h"

#include "preload/event/sys.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum {
	FEW_CHILDREN = 32
};

struct losses {
	_Atomic uint64_t events;
	_Atomic uint32_t pid;
	_Atomic int error;
	_Atomic uint64_t children;
};

static struct losses *_Atomic shared;

void xr_relatives_init(void)
{
	if (shared)
		return;

	long page = xr_sys(mmap, 0, sizeof(struct losses), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page >= 0)
		shared = (struct losses *)page;
}

bool xr_relatives_count_child(void)
{
	struct losses *losses = shared;

	/* Relaxed: the count orders nothing. */
	return losses && atomic_fetch_add_explicit(&losses->children, 1, memory_order_relaxed) >=
				 FEW_CHILDREN;
}

void xr_relatives_count_loss(uint32_t pid, int error)
{
	struct losses *losses = shared;

	if (!losses)
		return;
	atomic_store_explicit(&losses->pid, pid, memory_order_relaxed);
	atomic_store_explicit(&losses->error, error, memory_order_relaxed);
	/* Release: the two above. Pairs with the exchange below. */
	atomic_fetch_add_explicit(&losses->events, 1, memory_order_release);
}

uint64_t xr_relatives_take_losses(uint32_t *pid, int *error)
{
	struct losses *losses = shared;

	/* Relaxed: a later call takes what this one misses. */
	if (!losses || !atomic_load_explicit(&losses->events, memory_order_relaxed))
		return 0;

	uint64_t events = atomic_exchange_explicit(&losses->events, 0, memory_order_acquire);

	*pid = atomic_load_explicit(&losses->pid, memory_order_relaxed);
	*error = atomic_load_explicit(&losses->error, memory_order_relaxed);
	return events;
}
