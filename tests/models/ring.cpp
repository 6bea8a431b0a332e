/* ring [BARRIER]: a model of one thread that writes events to a segment's blocks, and of the worker
 * that drains them. Each function stands for the product's function of the same name, in
 * preload/event/pool.c, tracee/blocks.c or collector/worker/drain.c. Change them together.
 *
 * The worker must read each event as it was written, once and in order. The events that it reads
 * and those that it counts as lost must add up to those that were written. */
#include "model.h"

enum {
	BLOCKS = 2,
	BLOCK_EVENTS = 2,
	EVENTS = 12,
	PASSES = 3
};

enum phase {
	CLAIMED,
	OPEN,
	CLOSED,
	PHASES
};

/* Memory that the worker may read while it is overwritten, and checks afterwards. */
struct racy_word {
	rl::atomic<int> word;

	void set(int value)
	{
		word.store(value, rl::mo_relaxed, $);
	}

	int get()
	{
		return word.load(rl::mo_relaxed, $);
	}
};

/* Memory that is never read and written at once. Relacy reports it if it is. */
struct plain_word {
	rl::var<int> word;

	void set(int value)
	{
		word($) = value;
	}

	int get()
	{
		return word($);
	}
};

/* A cursor holds the count of all the events ever written to its block, and the block's length. */
static int cursor_of(int events, int length)
{
	return events * 256 + length;
}

template <typename Word, bool overwrites> struct ring : rl::test_suite<ring<Word, overwrites>, 2> {
	struct block {
		rl::atomic<int> state; /* sequence number * PHASES + phase */
		rl::atomic<int> cursor;
		rl::atomic<int> released;
		Word base;
		Word data[BLOCK_EVENTS];
	} blocks[BLOCKS];
	rl::atomic<int> sequence;

	/* The thread's own. */
	int open_index = -1, last_index = BLOCKS - 1, dropped = 0;

	/* The worker's own. */
	int positions[BLOCKS] = {};
	int read = 0, lost = 0, last_event = 0;

	void before()
	{
		sequence($) = 0;
		for (block &each : blocks) {
			each.state($) = CLOSED;
			each.cursor($) = 0;
			each.released($) = 0;
			each.base.set(0);
			for (Word &word : each.data)
				word.set(0);
		}
	}

	bool xr_block_is_drained(block &it)
	{
		return it.released.load(rl::mo_relaxed, $) ==
		       it.cursor.load(rl::mo_relaxed, $) / 256;
	}

	int claim(block &it)
	{
		int number = sequence.fetch_add(1, barrier("sequence-add", rl::mo_seq_cst), $) + 1;

		it.state.exchange(number * PHASES + CLAIMED, rl::mo_acq_rel, $);
		fence("claim", rl::mo_acq_rel);
		return number;
	}

	void xr_pool_open(block &it, int number)
	{
		int base = it.cursor.load(rl::mo_relaxed, $) / 256;

		it.base.set(base);
		it.cursor.store(cursor_of(base, 0), rl::mo_relaxed, $);
		it.state.store(number * PHASES + OPEN, barrier("open", rl::mo_release), $);
	}

	void xr_pool_close(block &it)
	{
		it.state.store(it.state.load(rl::mo_relaxed, $) - OPEN + CLOSED, rl::mo_release, $);
		open_index = -1;
	}

	void xr_pool_take()
	{
		int index = (last_index + 1) % BLOCKS;

		if (!overwrites && !xr_block_is_drained(blocks[index]))
			return;
		xr_pool_open(blocks[index], claim(blocks[index]));
		open_index = last_index = index;
	}

	void xr_emit(int event)
	{
		if (open_index < 0)
			xr_pool_take();
		if (open_index < 0) {
			dropped++;
			return;
		}

		block &it = blocks[open_index];
		int cursor = it.cursor.load(rl::mo_relaxed, $);

		it.data[cursor % 256].set(event);
		it.cursor.store(cursor + cursor_of(1, 1), barrier("commit", rl::mo_release), $);
		if (cursor % 256 + 1 == BLOCK_EVENTS)
			xr_pool_close(it);
	}

	/* Sets numbers[i] to block i's sequence number if it has unread events, and otherwise to 0.
	 */
	void xr_blocks_scan(int numbers[BLOCKS])
	{
		int newest = sequence.load(barrier("sequence-load", rl::mo_seq_cst), $);

		for (int i = 0; i < BLOCKS; i++) {
			/* Not named: with one writer, no run has failed without this acquire. */
			int state = blocks[i].state.load(rl::mo_acquire, $);
			int cursor = blocks[i].cursor.load(rl::mo_relaxed, $);
			bool is_unread = state % PHASES != CLAIMED && state / PHASES <= newest &&
					 cursor / 256 > positions[i];

			numbers[i] = is_unread ? state / PHASES : 0;
		}
	}

	void xr_blocks_read(int index, int number)
	{
		block &it = blocks[index];
		int cursor = it.cursor.load(barrier("cursor", rl::mo_acquire), $);
		int base = it.base.get(), end = cursor / 256, length = cursor % 256;
		int copy[BLOCK_EVENTS] = {};

		for (int i = 0; i < length; i++)
			copy[i] = it.data[i].get();
		fence("recheck", rl::mo_acquire);
		if (it.state.load(rl::mo_relaxed, $) / PHASES != number || end <= positions[index])
			return;
		RL_ASSERT(end - base == length);
		lost += base > positions[index] ? base - positions[index] : 0;
		for (int i = 0; i < length; i++) {
			if (base + i < positions[index])
				continue;
			RL_ASSERT(copy[i] > last_event);
			RL_ASSERT(!overwrites || copy[i] == (number - 1) * BLOCK_EVENTS + i + 1);
			last_event = copy[i];
			read++;
		}
		positions[index] = end;
		it.released.store(end, barrier("release", rl::mo_release), $);
	}

	void xr_drain_run()
	{
		int numbers[BLOCKS];

		xr_blocks_scan(numbers);

		int first = numbers[0] < numbers[1] ? 0 : 1;

		for (int i = 0; i < BLOCKS; i++) {
			if (numbers[first ^ i])
				xr_blocks_read(first ^ i, numbers[first ^ i]);
		}
	}

	void thread(unsigned index)
	{
		for (int event = 1; index == 0 && event <= EVENTS; event++)
			xr_emit(event);
		for (int pass = 0; index == 1 && pass < PASSES; pass++)
			xr_drain_run();
	}

	/* The process has ended, and the kernel has told the worker. */
	void after()
	{
		xr_drain_run();
		RL_ASSERT(read + lost + dropped == EVENTS);
		RL_ASSERT(overwrites || lost == 0);
	}
};

int main(int argc, char **argv)
{
	const unsigned runs = 50000;

	removed_barrier = argc > 1 ? argv[1] : "";
	return !holds<ring<plain_word, false>>(runs) || !holds<ring<racy_word, true>>(runs);
}
