/* Unless a comment says otherwise, atomics here are relaxed because they are hints or counters. */
#include "preload/event/pool.h"

#include "preload/event/growth.h"
#include "preload/event/session.h"
#include "preload/event/sys.h"

#include <errno.h>

#define load_relaxed(word) atomic_load_explicit(word, memory_order_relaxed)
#define store_relaxed(word, value) atomic_store_explicit(word, value, memory_order_relaxed)
#define add_relaxed(word, amount) atomic_fetch_add_explicit(word, amount, memory_order_relaxed)

enum {
	WAIT_MS = 1000,
	REGROW_MS = 100,
	SWEEP_MS = 10,
	SWEEP_THREADS = 32,
	SWEEP_BLOCKS = 4096,
	CHEAP_SWEEP_BLOCKS = 64,
	MAX_OWN_REUSES = 64,
	LATEST_SLOTS = 8192,
	BLOCKS_FOR_EACH_THREAD = 2, /* one to write, and one for the collector to read */
	SHORT_BLOCK_ROOM = XR_BLOCK_ROOM - (XR_BLOCK_BYTES - XR_PAGE_BYTES),
};

static const struct xr_segment *const segment = &xr_process.segment;

/* A hash table of each thread's latest block, as thread << 32 | block number. The difference from
 * an older block's number tells how many blocks the thread has. If two threads share a slot, the
 * one that opened a block less recently seems to have none. */
static _Atomic uint64_t latest[LATEST_SLOTS];

static uint32_t blocks_used(void)
{
	/* Acquire: those blocks have pages. Pairs with the exchange in take_new(). */
	return atomic_load_explicit(&xr_process.blocks_used, memory_order_acquire);
}

static uint64_t state_of(uint32_t index)
{
	/* Acquire: the label belongs to this state. Pairs with the store in xr_pool_open(). */
	return atomic_load_explicit(&segment->blocks[index].state, memory_order_acquire);
}

static bool claim(struct xr_thread_state *thread, uint32_t index, uint64_t state)
{
	struct xr_block *block = &segment->blocks[index];
	/* Sequentially consistent: a collector that has seen this sequence number also sees the
	 * thread's earlier blocks closed, and one that copied any of our bytes sees the state
	 * change. Both pair with xr_blocks_scan() and xr_blocks_read(). */
	uint64_t sequence = atomic_fetch_add(&segment->header->sequence, 1) + 1;

	if (!atomic_compare_exchange_strong(&block->state, &state,
					    xr_state(sequence, XR_BLOCK_CLAIMED)))
		return false;
	/* The exchange alone does not order our later stores to the block. They must come after the
	 * new state, for the check in xr_blocks_read(), and after the worker's copying, of which
	 * xr_block_is_drained() has told us. */
	atomic_thread_fence(memory_order_acq_rel);
	add_relaxed(&xr_process.blocks_open, 1);
	store_relaxed(&block->previous, thread->index);
	store_relaxed(&block->next, XR_NO_BLOCK);
	store_relaxed(&block->orphaned, 0);
	if (thread->index != XR_NO_BLOCK &&
	    segment->blocks[thread->index].label.thread == thread->label.thread)
		store_relaxed(&segment->blocks[thread->index].next, index);
	thread->index = index;
	thread->block = block;
	thread->data = xr_growth_block_data(index);
	return true;
}

static bool take_drained(struct xr_thread_state *thread)
{
	uint32_t used = blocks_used();

	for (uint32_t first = 0; first < used; first += 64) {
		_Atomic uint64_t *word = xr_drained_word(segment, first);

		for (uint64_t bits; (bits = load_relaxed(word));) {
			uint32_t index = first + (uint32_t)__builtin_ctzll(bits);
			uint64_t bit = bits & -bits;

			if (!(atomic_fetch_and(word, ~bit) & bit) || index >= blocks_used())
				continue;

			uint64_t state = state_of(index);

			if (xr_state_phase(state) == XR_BLOCK_CLOSED &&
			    xr_block_is_drained(&segment->blocks[index]) &&
			    claim(thread, index, state))
				return true;
		}
	}
	return false;
}

/* The buffer grows past its base size once the threads want more than half of that. */
static uint32_t blocks_allowed(void)
{
	uint64_t wanted = segment->base_blocks / 2 +
			  (uint64_t)BLOCKS_FOR_EACH_THREAD * load_relaxed(&xr_process.blocks_open);

	return wanted < segment->base_blocks   ? segment->base_blocks
	       : wanted < segment->block_count ? (uint32_t)wanted
					       : segment->block_count;
}

static bool is_short(uint32_t index)
{
	/* Acquire: the rest has pages. Pairs with the store in xr_pool_room(). */
	return index == 0 &&
	       atomic_load_explicit(&xr_process.first_block_is_short, memory_order_acquire);
}

/* Gives a new block its pages. Returns 0, or why that is impossible. Blocks are added in order, so
 * a descriptor that does not begin a page shares one with an earlier descriptor or drained word. */
static enum xr_loss_cause reserve(uint32_t index)
{
	struct xr_block *block = &segment->blocks[index];
	uint8_t *data = xr_growth_block_data(index);

	if (!data)
		return XR_LOSS_NO_ADDRESSES;
	if ((index % 64 == 0 &&
	     xr_session_reserve(xr_drained_word(segment, index), sizeof(uint64_t))) ||
	    ((uintptr_t)block % XR_PAGE_BYTES == 0 && xr_session_reserve(block, sizeof(*block))) ||
	    xr_session_reserve(data, is_short(index) ? XR_PAGE_BYTES : XR_BLOCK_BYTES))
		return XR_LOSS_NO_SPACE;
	return 0;
}

uint32_t xr_pool_room(const struct xr_thread_state *thread, uint32_t wanted_bytes)
{
	if (!is_short(thread->index))
		return XR_BLOCK_ROOM;
	if (wanted_bytes <= SHORT_BLOCK_ROOM)
		return SHORT_BLOCK_ROOM;
	if (xr_session_reserve(thread->data, XR_BLOCK_BYTES)) {
		xr_session_blame(XR_LOSS_NO_SPACE);
		return SHORT_BLOCK_ROOM;
	}
	atomic_store_explicit(&xr_process.first_block_is_short, false, memory_order_release);
	return XR_BLOCK_ROOM;
}

/* An event is about to be lost. If the buffer is smaller than it should be, that is the cause. */
static void blame(enum xr_loss_cause cause)
{
	enum xr_loss_cause no_growth = load_relaxed(&xr_process.why_no_growth);

	xr_session_blame(no_growth && blocks_used() < blocks_allowed() ? no_growth : cause);
}

static bool take_new(struct xr_thread_state *thread)
{
	for (uint32_t index; (index = blocks_used()) < blocks_allowed();) {
		uint64_t full_until_ns = load_relaxed(&xr_process.full_until_ns);

		if (full_until_ns && xr_sys_clock_ns(CLOCK_MONOTONIC) < full_until_ns)
			return false;

		enum xr_loss_cause failure = reserve(index);

		if (failure) {
			if (!atomic_exchange(&xr_process.why_no_growth, failure))
				xr_session_warn(xr_loss_next_message(&(uint32_t){ failure }));
			store_relaxed(&xr_process.full_until_ns,
				      xr_sys_clock_ns(CLOCK_MONOTONIC) + REGROW_MS * XR_NS_PER_MS);
			return false;
		}
		if (!atomic_compare_exchange_strong(&xr_process.blocks_used, &index, index + 1))
			continue;
		for (uint32_t published = load_relaxed(&segment->header->blocks_used);
		     published <= index;) {
			if (atomic_compare_exchange_weak(&segment->header->blocks_used, &published,
							 index + 1))
				break;
		}
		if (claim(thread, index, xr_state(0, XR_BLOCK_CLAIMED)))
			return true;
	}
	return false;
}

/* A candidate for overwriting: one thread's oldest block, and how many newer ones it has. */
struct victim {
	uint32_t index;
	uint32_t newer;
	uint64_t state;
};

static uint32_t newer_blocks_of(const struct xr_block *block)
{
	uint32_t thread = block->label.thread;
	uint64_t newest = load_relaxed(&latest[thread % LATEST_SLOTS]);

	return newest >> 32 == thread ? (uint32_t)newest - block->label.number : 0;
}

/* Prefers the thread with the most blocks. All dead threads together count as one. */
static struct victim choose_victim(struct xr_thread_state *thread)
{
	struct victim own = { XR_NO_BLOCK, 0, 0 };
	struct victim other = own;
	struct victim dead = own;
	uint32_t used = blocks_used();

	for (uint32_t index = 0; index < used; index++) {
		struct xr_block *block = &segment->blocks[index];
		struct victim this = { index, 0, state_of(index) };

		if (xr_state_phase(this.state) != XR_BLOCK_CLOSED)
			continue;
		if (xr_block_is_drained(block))
			return this;
		if (load_relaxed(&block->orphaned)) {
			this.newer = ++dead.newer;
			if (dead.index == XR_NO_BLOCK || this.state < dead.state)
				dead = this;
			continue;
		}

		struct victim *best = block->label.thread == thread->label.thread ? &own : &other;

		this.newer = newer_blocks_of(block);
		if (best->index == XR_NO_BLOCK || this.newer > best->newer)
			*best = this;
	}
	if (other.index == XR_NO_BLOCK || dead.newer > other.newer)
		other = dead;
	if (own.index == XR_NO_BLOCK || (other.index != XR_NO_BLOCK && other.newer > own.newer + 2))
		return other;
	/* This thread has the most blocks, so it may reuse several of its own without a search. */
	thread->own_reuses = own.newer / 2 < MAX_OWN_REUSES ? own.newer / 2 : MAX_OWN_REUSES;
	return own;
}

static bool take_oldest(struct xr_thread_state *thread)
{
	for (;;) {
		struct victim victim = { thread->oldest, 0, 0 };

		if (thread->own_reuses && victim.index < blocks_used()) {
			thread->own_reuses--;
			victim.state = state_of(victim.index);
		}
		if (xr_state_phase(victim.state) != XR_BLOCK_CLOSED ||
		    segment->blocks[victim.index].label.thread != thread->label.thread) {
			thread->own_reuses = 0;
			victim = choose_victim(thread);
		}
		if (victim.index == XR_NO_BLOCK) {
			blame(XR_LOSS_THREADS);
			return false;
		}
		if (!xr_block_is_drained(&segment->blocks[victim.index]))
			blame(xr_config.waits ? XR_LOSS_STALLED : XR_LOSS_OVERWRITTEN);
		thread->oldest = load_relaxed(&segment->blocks[victim.index].next);
		if (claim(thread, victim.index, victim.state))
			return true;
	}
}

static void mark_orphaned(uint32_t index, uint32_t thread)
{
	while (index < blocks_used() && segment->blocks[index].label.thread == thread &&
	       !atomic_exchange_explicit(&segment->blocks[index].orphaned, 1, memory_order_relaxed))
		index = load_relaxed(&segment->blocks[index].previous);
}

/* Closes the blocks of threads that have ended. No hook is sure to run last in a dying thread, so
 * its block stays open until the kernel says that the thread is gone. */
static void sweep(void)
{
	uint32_t used = blocks_used();
	uint32_t live_threads = 0;

	store_relaxed(&xr_process.threads_at_sweep, load_relaxed(&xr_process.threads));
	for (uint32_t index = 0; index < used; index++) {
		struct xr_block *block = &segment->blocks[index];
		uint64_t state = state_of(index);
		uint32_t thread = block->label.thread;

		if (xr_state_phase(state) != XR_BLOCK_OPEN)
			continue;
		if (xr_sys(tgkill, xr_process.pid, block->label.tid, 0) != -ESRCH) {
			live_threads++;
		} else if (atomic_compare_exchange_strong(
				   &block->state, &state,
				   xr_state(xr_state_sequence(state), XR_BLOCK_CLOSED))) {
			add_relaxed(&xr_process.blocks_open, (uint32_t)-1);
			mark_orphaned(index, thread);
		}
	}
	store_relaxed(&xr_process.live_threads, live_threads);
}

/* A sweep makes a system call for each live thread, so sweeps are about that many new threads
 * apart. */
static bool sweep_is_due(const struct xr_thread_state *thread)
{
	uint32_t new_threads =
		load_relaxed(&xr_process.threads) - load_relaxed(&xr_process.threads_at_sweep);

	return new_threads >= SWEEP_THREADS + load_relaxed(&xr_process.live_threads) / 2 ||
	       thread->label.number % SWEEP_BLOCKS == SWEEP_BLOCKS - 1;
}

static bool any_closed(void)
{
	return load_relaxed(&xr_process.blocks_open) < blocks_used();
}

static bool sweep_when_full(void)
{
	uint64_t now_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);

	if (blocks_used() > CHEAP_SWEEP_BLOCKS &&
	    now_ns - load_relaxed(&xr_process.swept_ns) < SWEEP_MS * XR_NS_PER_MS)
		return false;
	store_relaxed(&xr_process.swept_ns, now_ns);
	sweep();
	return any_closed();
}

/* Returns false if there is no point in waiting. */
static bool wait_for_collector(uint32_t progress)
{
	struct xr_header *header = segment->header;

	if (!xr_config.waits || load_relaxed(&header->mode) == XR_MODE_FLIGHT ||
	    load_relaxed(&xr_process.stalled_at) == progress + UINT64_C(1))
		return false;

	uint64_t deadline_ns = xr_sys_clock_ns(CLOCK_MONOTONIC) + WAIT_MS * XR_NS_PER_MS;

	/* Sequentially consistent: either the worker sees a waiter, or the futex sees its progress.
	 * Pairs with announce_progress() in the collector. */
	atomic_fetch_add(&header->waiters, 1);
	xr_session_wake_worker();
	while (atomic_load(&header->progress) == progress) {
		if (xr_sys_clock_ns(CLOCK_MONOTONIC) >= deadline_ns) {
			store_relaxed(&xr_process.stalled_at, progress + UINT64_C(1));
			break;
		}
		xr_sys_wait(&header->progress, progress, WAIT_MS / 10);
	}
	atomic_fetch_sub(&header->waiters, 1);
	return true;
}

bool xr_pool_take(struct xr_thread_state *thread)
{
	if (sweep_is_due(thread))
		sweep();
	while (!load_relaxed(&xr_process.truncated)) {
		/* Acquire: the drained bits of that progress. Pairs with announce_progress(). */
		uint32_t progress =
			atomic_load_explicit(&segment->header->progress, memory_order_acquire);

		if (take_drained(thread) || take_new(thread))
			return true;
		if (!any_closed() && !sweep_when_full()) {
			blame(XR_LOSS_THREADS);
			return false;
		}
		if (!wait_for_collector(progress))
			return take_oldest(thread);
	}
	return false;
}

void xr_pool_open(struct xr_thread_state *thread)
{
	struct xr_header *header = segment->header;
	struct xr_block *block = thread->block;
	struct xr_block_label *label = &thread->label;
	uint64_t sequence = xr_state_sequence(load_relaxed(&block->state));

	label->base = xr_cursor_events(load_relaxed(&block->cursor));
	label->thread_events = load_relaxed(&thread->events);
	label->number++;
	xr_copy(&block->label, label, sizeof(*label));
	store_relaxed(&block->cursor, label->base * XR_CURSOR_EVENT);
	/* A thread with one block has none to lose. This spares a short-lived child a page fault.
	 */
	if (label->number > 1)
		store_relaxed(&latest[label->thread % LATEST_SLOTS],
			      (uint64_t)label->thread << 32 | label->number);
	/* Release: the label and the cursor. Pairs with xr_blocks_scan(). */
	atomic_store_explicit(&block->state, xr_state(sequence, XR_BLOCK_OPEN),
			      memory_order_release);

	/* Sequentially consistent: either we see the worker's wake_at_sequence, or it sees our
	 * sequence number before it sleeps. Pairs with xr_blocks_sleep(). */
	if (sequence >= atomic_load(&header->wake_at_sequence) &&
	    atomic_exchange(&header->wake_at_sequence, UINT64_MAX) != UINT64_MAX)
		xr_session_wake_worker();
}

void xr_pool_close(struct xr_thread_state *thread)
{
	struct xr_block *block = thread->block;
	uint64_t sequence = xr_state_sequence(load_relaxed(&block->state));

	add_relaxed(&thread->events,
		    xr_cursor_events(load_relaxed(&block->cursor)) - thread->label.base);
	/* Release: we are done with its bytes. Pairs with state_of() and xr_blocks_scan(). */
	atomic_store_explicit(&block->state, xr_state(sequence, XR_BLOCK_CLOSED),
			      memory_order_release);
	add_relaxed(&xr_process.blocks_open, (uint32_t)-1);
	thread->block = NULL;
}
