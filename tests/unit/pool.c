/* The library's block pool, on a segment in anonymous memory. The tests play the threads, by
 * passing a state of their own for each, and the collector. */
#include "suite.h"

#include "preload/event/pool.h"
#include "preload/event/sys.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	BUFFER_BYTES = 1 << 20,
	RACERS = 4,
	ROUNDS = 20000,
	DEAD_TID = INT32_MAX, /* above the kernel's limit */
};

static struct xr_segment *const segment = &xr_process.segment;

static void map_segment(void)
{
	void *base =
		mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(base, MAP_FAILED);
	xr_segment_lay_out(segment, base, BUFFER_BYTES, 0);
	segment->header->wake_at_sequence = UINT64_MAX;
	xr_process.pid = (uint32_t)getpid();
	xr_process.attachment = XR_ATTACHED;
}

static struct xr_thread_state new_thread(uint32_t tid)
{
	return (struct xr_thread_state){ .index = XR_NO_BLOCK,
					 .label = { .thread = ++xr_process.threads, .tid = tid } };
}

/* Closes the thread's block, opens another, and writes one event to it. */
static bool next_block(struct xr_thread_state *thread)
{
	if (thread->block)
		xr_pool_close(thread);
	if (!xr_pool_take(thread))
		return false;
	xr_pool_open(thread);
	thread->block->cursor += XR_CURSOR_EVENT;
	return true;
}

static void fill_blocks(struct xr_thread_state *thread, uint32_t count)
{
	while (count--)
		ck_assert(next_block(thread));
}

static uint32_t blocks_of(const struct xr_thread_state *thread)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < xr_process.blocks_used; i++)
		count += segment->blocks[i].label.thread == thread->label.thread;
	return count;
}

static void drain(uint32_t index)
{
	segment->blocks[index].released = xr_cursor_events(segment->blocks[index].cursor);
	*xr_drained_word(segment, index) |= UINT64_C(1) << index % 64;
}

START_TEST(a_drained_block_is_taken_before_an_unused_one)
{
	map_segment();

	struct xr_thread_state thread = new_thread(xr_process.pid);

	fill_blocks(&thread, 3);
	drain(1);
	ck_assert(next_block(&thread));
	ck_assert_uint_eq(thread.index, 1);
	ck_assert_uint_eq(segment->header->blocks_used, 3);
	ck_assert_uint_eq(thread.block->label.base, 1);
	ck_assert_uint_eq(thread.block->label.thread_events, 3);
	ck_assert_uint_eq(xr_state_sequence(thread.block->state), 4);
}
END_TEST

START_TEST(a_false_drained_bit_costs_no_events)
{
	map_segment();

	struct xr_thread_state thread = new_thread(xr_process.pid);

	fill_blocks(&thread, 3);
	*xr_drained_word(segment, 0) = UINT64_MAX;
	ck_assert(next_block(&thread));
	ck_assert_uint_eq(thread.index, 3);
}
END_TEST

START_TEST(a_lone_thread_overwrites_its_oldest_block)
{
	map_segment();

	struct xr_thread_state thread = new_thread(xr_process.pid);

	for (uint32_t i = 0; i < 5 * segment->block_count; i++) {
		ck_assert(next_block(&thread));
		ck_assert_uint_eq(thread.index, i % segment->block_count);
	}
}
END_TEST

START_TEST(a_busy_thread_spares_a_quiet_one_and_shares_with_a_busy_one)
{
	map_segment();

	struct xr_thread_state quiet = new_thread(xr_process.pid);
	struct xr_thread_state first = new_thread(xr_process.pid);
	struct xr_thread_state second = new_thread(xr_process.pid);

	fill_blocks(&quiet, 3);
	fill_blocks(&first, 10 * segment->block_count);
	fill_blocks(&second, 10 * segment->block_count);
	ck_assert_uint_eq(blocks_of(&quiet), 3);
	ck_assert_int_le(abs((int)blocks_of(&first) - (int)blocks_of(&second)), 4);
}
END_TEST

START_TEST(an_open_block_is_taken_only_from_a_dead_thread)
{
	map_segment();
	for (uint32_t i = 0; i < segment->block_count; i++) {
		struct xr_thread_state thread = new_thread(i == 7 ? DEAD_TID : xr_process.pid);

		ck_assert(next_block(&thread));
	}

	struct xr_thread_state heir = new_thread(xr_process.pid);
	struct xr_thread_state late = new_thread(xr_process.pid);

	ck_assert(next_block(&heir));
	ck_assert_uint_eq(heir.index, 7);
	ck_assert(!next_block(&late));
}
END_TEST

START_TEST(the_worker_is_woken_once_at_the_sequence_number_that_it_chose)
{
	map_segment();

	struct xr_thread_state thread = new_thread(xr_process.pid);

	segment->header->wake_at_sequence = 3;
	fill_blocks(&thread, 2);
	ck_assert_uint_eq(segment->header->wakeup, 0);
	fill_blocks(&thread, 1);
	ck_assert_uint_eq(segment->header->wakeup, 1);
	fill_blocks(&thread, 2);
	ck_assert_uint_eq(segment->header->wakeup, 1);
}
END_TEST

static void *drain_for_a_waiter(void *unused)
{
	while (!segment->header->waiters)
		usleep(100);
	drain(5);
	segment->header->progress++;
	xr_sys_wake(&segment->header->progress);
	return unused;
}

START_TEST(a_thread_waits_for_the_collector_but_not_twice_for_a_stalled_one)
{
	pthread_t collector;

	map_segment();
	xr_config.waits = true;

	struct xr_thread_state thread = new_thread(xr_process.pid);

	fill_blocks(&thread, segment->block_count);
	ck_assert_int_eq(pthread_create(&collector, NULL, drain_for_a_waiter, NULL), 0);
	ck_assert(next_block(&thread));
	pthread_join(collector, NULL);
	ck_assert_uint_eq(thread.index, 5);

	/* Each wait wakes the worker. */
	uint32_t wakeups = segment->header->wakeup;

	fill_blocks(&thread, 10);
	ck_assert_uint_eq(segment->header->wakeup, wakeups + 1);
}
END_TEST

static void *race(void *clashes)
{
	static _Atomic uint32_t owners[BUFFER_BYTES / XR_BLOCK_BYTES];
	struct xr_thread_state thread = new_thread((uint32_t)gettid());

	for (int i = 0; i < ROUNDS; i++) {
		if (!next_block(&thread))
			continue;
		*(_Atomic uint32_t *)clashes += owners[thread.index]++;
		if (i % 64 == 0)
			sched_yield();
		owners[thread.index]--;
	}
	return NULL;
}

START_TEST(racing_threads_never_share_a_block_and_every_event_is_counted)
{
	pthread_t threads[RACERS];
	_Atomic uint32_t clashes = 0;
	uint64_t events = 0;

	map_segment();
	for (int i = 0; i < RACERS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, race, &clashes), 0);
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);
	for (uint32_t i = 0; i < segment->block_count; i++)
		events += xr_cursor_events(segment->blocks[i].cursor);
	ck_assert_uint_eq(clashes, 0);
	ck_assert_uint_eq(events, (uint64_t)RACERS * ROUNDS);
}
END_TEST

XR_SUITE(pool, a_drained_block_is_taken_before_an_unused_one, a_false_drained_bit_costs_no_events,
	 a_lone_thread_overwrites_its_oldest_block,
	 a_busy_thread_spares_a_quiet_one_and_shares_with_a_busy_one,
	 an_open_block_is_taken_only_from_a_dead_thread,
	 the_worker_is_woken_once_at_the_sequence_number_that_it_chose,
	 a_thread_waits_for_the_collector_but_not_twice_for_a_stalled_one,
	 racing_threads_never_share_a_block_and_every_event_is_counted)
