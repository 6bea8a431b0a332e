#include "analysis/locks.h"

/* The key of both tables: a process and an address, or a list of stacks and a node. */
struct pair_key {
	const void *owner;
	uint64_t item;
};

static guint hash_pair(const void *key)
{
	const struct pair_key *pair = key;

	return (guint)(xr_trie_hash(pair->owner, (void *)pair->item) >> 32);
}

static gboolean is_same_pair(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct pair_key)) == 0;
}

static void free_lock(void *pointer)
{
	struct xr_lock *lock = pointer;

	g_ptr_array_unref(lock->waiters);
	g_ptr_array_unref(lock->holders);
	g_free(lock);
}

static struct xr_lock *lock_of(struct xr_locks *locks, const struct xr_lock_call *wait)
{
	const struct pair_key key = { wait->thread->process, wait->address };
	struct xr_lock *lock = g_hash_table_lookup(locks->by_address, &key);

	if (lock)
		return lock;
	lock = g_new(struct xr_lock, 1);
	*lock = (struct xr_lock){ wait->thread->process, wait->address, wait->type,
				  .waiters = g_ptr_array_new_with_free_func(g_free),
				  .holders = g_ptr_array_new_with_free_func(g_free) };
	g_hash_table_insert(locks->by_address, g_memdup2(&key, sizeof(key)), lock);
	g_ptr_array_add(locks->locks, lock);
	return lock;
}

static void add_share(struct xr_locks *locks, GPtrArray *stacks, const struct xr_node *node,
		      uint64_t wait_ns)
{
	const struct pair_key key = { stacks, (uintptr_t)node };
	struct xr_lock_stack *share = g_hash_table_lookup(locks->shares, &key);

	if (!share) {
		share = g_new0(struct xr_lock_stack, 1);
		share->node = node;
		g_hash_table_insert(locks->shares, g_memdup2(&key, sizeof(key)), share);
		g_ptr_array_add(stacks, share);
	}
	share->waits++;
	share->wait_ns += wait_ns;
}

struct lock_being_summed {
	struct xr_locks *locks;
	struct xr_lock *lock;
};

static void add_hold(void *data, const struct xr_hold *hold)
{
	const struct lock_being_summed *sum = data;

	if (hold->release.thread)
		add_share(sum->locks, sum->lock->holders, hold->release.stack,
			  hold->end_ns - hold->start_ns);
	else
		sum->lock->unknown_ns += hold->end_ns - hold->start_ns;
}

static void add_wait(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_locks *locks = data;
	const struct xr_node *callers = xr_contention_exit(&locks->contention, thread, call);
	struct xr_lock_call wait;

	if (!xr_lock_wait_of(thread, call, &wait))
		return;

	struct xr_lock *lock = lock_of(locks, &wait);
	uint64_t wait_ns = wait.end_ns - wait.start_ns;

	lock->waits++;
	lock->open_waits += wait.is_open;
	lock->wait_ns += wait_ns;
	lock->max_ns = MAX(lock->max_ns, wait_ns);
	add_share(locks, lock->waiters, callers, wait_ns);
	lock->waking_ns += xr_contention_holds(&locks->contention, &wait, add_hold,
					       &(struct lock_being_summed){ locks, lock });
}

static int longest_lock_first(const void *left, const void *right)
{
	const struct xr_lock *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

static int longest_stack_first(const void *left, const void *right)
{
	const struct xr_lock_stack *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

bool xr_locks_read(struct xr_locks *locks, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = add_wait };

	xr_contention_init(&locks->contention);
	locks->locks = g_ptr_array_new_with_free_func(free_lock);
	locks->by_address = g_hash_table_new_full(hash_pair, is_same_pair, g_free, NULL);
	locks->shares = g_hash_table_new_full(hash_pair, is_same_pair, g_free, NULL);
	if (!xr_contention_read(&locks->contention, trace, error) ||
	    !xr_calls_read(trace, &visitor, locks, error))
		return false;
	g_ptr_array_sort(locks->locks, longest_lock_first);
	for (unsigned i = 0; i < locks->locks->len; i++) {
		struct xr_lock *lock = locks->locks->pdata[i];

		g_ptr_array_sort(lock->waiters, longest_stack_first);
		g_ptr_array_sort(lock->holders, longest_stack_first);
	}
	return true;
}

void xr_locks_fini(struct xr_locks *locks)
{
	xr_contention_fini(&locks->contention);
	g_clear_pointer(&locks->locks, g_ptr_array_unref);
	g_clear_pointer(&locks->by_address, g_hash_table_unref);
	g_clear_pointer(&locks->shares, g_hash_table_unref);
}
