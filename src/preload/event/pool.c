/* Unless a comment says otherwise, atomics here are relaxed because they are hints or counters. */
#include "preload/event/pool.h"

#include "preload/event/session.h"
#include "preload/event/sys.h"

#include <errno.h>

#define peek(word) atomic_load_explicit(word, memory_order_relaxed)
#define poke(word, value) atomic_store_explicit(word, value, memory_order_relaxed)
#define bump(word, amount) atomic_fetch_add_explicit(word, amount, memory_order_relaxed)

enum {
	PATIENCE_MS = 1000,
	REGROW_MS = 100,
	SWEEP_MS = 10,
	SWEEP_THREADS = 32,
	SWEEP_BLOCKS = 4096,
	CHEAP_SWEEP = 64,
	MOST_CREDIT = 64,
	HOLDERS = 8192,
};

static const struct xr_segment *const segment = &xr_process.segment;

/* Each thread's latest block: thread << 32 | number. A block's distance from it says how many its
 * thread holds. Where two threads collide, the quieter one seems to hold none. */
static _Atomic uint64_t latest[HOLDERS];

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
	/* Sequentially consistent: a collector that has seen this sequence also sees the thread's
	 * earlier blocks closed, and one that copied any of our bytes sees the state change.
	 * Both pair with xr_blocks_scan() and xr_blocks_read(). */
	uint64_t sequence = atomic_fetch_add(&segment->header->sequence, 1) + 1;

	if (!atomic_compare_exchange_strong(&block->state, &state,
					    xr_state(sequence, XR_BLOCK_CLAIMED)))
		return false;
	bump(&xr_process.blocks_open, 1);
	poke(&block->previous, thread->index);
	poke(&block->next, XR_NO_BLOCK);
	poke(&block->orphaned, 0);
	if (thread->index != XR_NO_BLOCK &&
	    segment->blocks[thread->index].label.thread == thread->label.thread)
		poke(&segment->blocks[thread->index].next, index);
	thread->index = index;
	thread->block = block;
	thread->data = xr_block_data(segment, index);
	return true;
}

static bool take_drained(struct xr_thread_state *thread)
{
	uint32_t used = blocks_used();

	for (uint32_t word = 0; word * 64 < used; word++) {
		for (uint64_t bits; (bits = peek(&segment->drained[word]));) {
			uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(bits);
			uint64_t bit = bits & -bits;

			if (!(atomic_fetch_and(&segment->drained[word], ~bit) & bit) ||
			    index >= blocks_used())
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

static bool take_new(struct xr_thread_state *thread)
{
	for (uint32_t index; (index = blocks_used()) < segment->block_count;) {
		uint64_t full_until_ns = peek(&xr_process.full_until_ns);

		if (full_until_ns && xr_sys_clock_ns(CLOCK_MONOTONIC) < full_until_ns)
			return false;
		if (xr_session_reserve(&segment->blocks[index], sizeof(struct xr_block)) ||
		    xr_session_reserve(xr_block_data(segment, index), XR_BLOCK_BYTES)) {
			xr_session_note_full();
			poke(&xr_process.full_until_ns,
			     xr_sys_clock_ns(CLOCK_MONOTONIC) + REGROW_MS * XR_NS_PER_MS);
			return false;
		}
		if (!atomic_compare_exchange_strong(&xr_process.blocks_used, &index, index + 1))
			continue;
		for (uint32_t shown = peek(&segment->header->blocks_used); shown <= index;) {
			if (atomic_compare_exchange_weak(&segment->header->blocks_used, &shown,
							 index + 1))
				break;
		}
		if (claim(thread, index, xr_state(0, XR_BLOCK_CLAIMED)))
			return true;
	}
	return false;
}

/* What may be overwritten: of one holder, its oldest block and how many come after that. */
struct victim {
	uint32_t index;
	uint32_t depth;
	uint64_t state;
};

static uint32_t depth_of(const struct xr_block *block)
{
	uint32_t thread = block->label.thread;
	uint64_t newest = peek(&latest[thread % HOLDERS]);

	return newest >> 32 == thread ? (uint32_t)newest - block->label.number : 0;
}

/* All dead threads together count as one holder. */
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
		if (peek(&block->orphaned)) {
			this.depth = ++dead.depth;
			if (dead.index == XR_NO_BLOCK || this.state < dead.state)
				dead = this;
			continue;
		}

		struct victim *best = block->label.thread == thread->label.thread ? &own : &other;

		this.depth = depth_of(block);
		if (best->index == XR_NO_BLOCK || this.depth > best->depth)
			*best = this;
	}
	if (other.index == XR_NO_BLOCK || dead.depth > other.depth)
		other = dead;
	if (own.index == XR_NO_BLOCK || (other.index != XR_NO_BLOCK && other.depth > own.depth + 2))
		return other;
	/* The largest holder turns its own ring for a while without looking around. */
	thread->credit = own.depth / 2 < MOST_CREDIT ? own.depth / 2 : MOST_CREDIT;
	return own;
}

static bool take_oldest(struct xr_thread_state *thread)
{
	for (;;) {
		struct victim victim = { thread->oldest, 0, 0 };

		if (thread->credit && victim.index < blocks_used()) {
			thread->credit--;
			victim.state = state_of(victim.index);
		}
		if (xr_state_phase(victim.state) != XR_BLOCK_CLOSED ||
		    segment->blocks[victim.index].label.thread != thread->label.thread) {
			thread->credit = 0;
			victim = choose_victim(thread);
		}
		if (victim.index == XR_NO_BLOCK)
			return false;
		thread->oldest = peek(&segment->blocks[victim.index].next);
		if (claim(thread, victim.index, victim.state))
			return true;
	}
}

static void orphan(uint32_t index, uint32_t thread)
{
	while (index < blocks_used() && segment->blocks[index].label.thread == thread &&
	       !atomic_exchange_explicit(&segment->blocks[index].orphaned, 1, memory_order_relaxed))
		index = peek(&segment->blocks[index].previous);
}

/* No hook runs last in a dying thread, so its block stays open until the kernel says it is gone. */
static void sweep(void)
{
	uint32_t used = blocks_used();
	uint32_t survivors = 0;

	poke(&xr_process.swept_at_thread, peek(&xr_process.threads));
	for (uint32_t index = 0; index < used; index++) {
		struct xr_block *block = &segment->blocks[index];
		uint64_t state = state_of(index);
		uint32_t thread = block->label.thread;

		if (xr_state_phase(state) != XR_BLOCK_OPEN)
			continue;
		if (xr_sys(tgkill, xr_process.pid, block->label.tid, 0) != -ESRCH) {
			survivors++;
		} else if (atomic_compare_exchange_strong(
				   &block->state, &state,
				   xr_state(xr_state_sequence(state), XR_BLOCK_CLOSED))) {
			bump(&xr_process.blocks_open, (uint32_t)-1);
			orphan(index, thread);
		}
	}
	poke(&xr_process.survivors, survivors);
}

/* Spaced so that a sweep's cost is shared by about as many new threads as it probes. */
static bool sweep_is_due(const struct xr_thread_state *thread)
{
	uint32_t newcomers = peek(&xr_process.threads) - peek(&xr_process.swept_at_thread);

	return newcomers >= SWEEP_THREADS + peek(&xr_process.survivors) / 2 ||
	       thread->label.number % SWEEP_BLOCKS == SWEEP_BLOCKS - 1;
}

static bool any_closed(void)
{
	return peek(&xr_process.blocks_open) < blocks_used();
}

static bool sweep_in_need(void)
{
	uint64_t now_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);

	if (blocks_used() > CHEAP_SWEEP &&
	    now_ns - peek(&xr_process.swept_ns) < SWEEP_MS * XR_NS_PER_MS)
		return false;
	poke(&xr_process.swept_ns, now_ns);
	sweep();
	return any_closed();
}

/* Returns false if there is no point in waiting. */
static bool wait_for_collector(uint32_t progress)
{
	struct xr_header *header = segment->header;

	if (!xr_config.waits || peek(&header->mode) == XR_MODE_FLIGHT ||
	    peek(&xr_process.stalled) == progress + UINT64_C(1))
		return false;

	uint64_t deadline_ns = xr_sys_clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * XR_NS_PER_MS;

	/* Sequentially consistent: either the worker sees a waiter, or the futex sees its progress.
	 * Pairs with announce_progress() in the collector. */
	atomic_fetch_add(&header->waiters, 1);
	xr_session_wake_worker();
	while (atomic_load(&header->progress) == progress) {
		if (xr_sys_clock_ns(CLOCK_MONOTONIC) >= deadline_ns) {
			poke(&xr_process.stalled, progress + UINT64_C(1));
			break;
		}
		xr_sys_wait(&header->progress, progress, PATIENCE_MS / 10);
	}
	atomic_fetch_sub(&header->waiters, 1);
	return true;
}

bool xr_pool_take(struct xr_thread_state *thread)
{
	if (sweep_is_due(thread))
		sweep();
	while (!peek(&xr_process.truncated)) {
		/* Acquire: the drained bits of that progress. Pairs with announce_progress(). */
		uint32_t progress =
			atomic_load_explicit(&segment->header->progress, memory_order_acquire);

		if (take_drained(thread) || take_new(thread))
			return true;
		if (!any_closed() && !sweep_in_need())
			return false;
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
	uint64_t sequence = xr_state_sequence(peek(&block->state));

	label->base = xr_cursor_events(peek(&block->cursor));
	label->thread_events = peek(&thread->events);
	label->number++;
	xr_copy(&block->label, label, sizeof(*label));
	poke(&block->cursor, label->base * XR_CURSOR_EVENT);
	poke(&latest[label->thread % HOLDERS], (uint64_t)label->thread << 32 | label->number);
	/* Release: the label and the cursor. Pairs with xr_blocks_scan(). */
	atomic_store_explicit(&block->state, xr_state(sequence, XR_BLOCK_OPEN),
			      memory_order_release);

	/* Sequentially consistent: either we see the worker's wish, or it sees our sequence before
	 * it sleeps. Pairs with xr_blocks_sleep(). */
	if (sequence >= atomic_load(&header->wake_at_sequence) &&
	    atomic_exchange(&header->wake_at_sequence, UINT64_MAX) != UINT64_MAX)
		xr_session_wake_worker();
}

void xr_pool_close(struct xr_thread_state *thread)
{
	struct xr_block *block = thread->block;
	uint64_t sequence = xr_state_sequence(peek(&block->state));

	bump(&thread->events, xr_cursor_events(peek(&block->cursor)) - thread->label.base);
	/* Release: we are done with its bytes. Pairs with state_of() and xr_blocks_scan(). */
	atomic_store_explicit(&block->state, xr_state(sequence, XR_BLOCK_CLOSED),
			      memory_order_release);
	bump(&xr_process.blocks_open, (uint32_t)-1);
	thread->block = NULL;
}
