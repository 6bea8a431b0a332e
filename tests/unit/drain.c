#include "suite.h"

#include "fake_segment.h"

enum {
	SEEDS = 12,
	THREADS = 3,
	ROUNDS = 40,
	MOST_DEPTH = 12
};

struct program {
	struct fake fake;
	GRand *random;
	struct fake_thread threads[THREADS];
	uint32_t stacks[THREADS][MOST_DEPTH];
	unsigned depths[THREADS];
	uint64_t emitted;
	uint64_t calls;
};

struct seen {
	uint64_t calls;
	uint64_t shortest;
	uint64_t deepest;
};

static void start(struct program *program, unsigned seed, const char *options)
{
	*program = (struct program){ .random = g_rand_new_with_seed(seed) };
	fake_open(&program->fake, options);
	for (unsigned i = 0; i < THREADS; i++)
		program->threads[i] =
			(struct fake_thread){ { .thread = i + 1, .tid = 100 + i }, .tsc = 1000 };
}

static void stop(struct program *program)
{
	fake_close(&program->fake);
	g_rand_free(program->random);
}

static void step(struct program *program, unsigned thread, bool enters)
{
	unsigned *depth = &program->depths[thread];
	uint32_t *stack = program->stacks[thread];
	uint32_t word;

	if (enters) {
		stack[(*depth)++] =
			(uint32_t)g_rand_int_range(program->random, 1, FAKE_FUNCTIONS + 1);
		word = xr_fdr_word(stack[*depth - 1], XR_FDR_ENTER);
	} else {
		word = xr_fdr_word(stack[--*depth], g_rand_boolean(program->random)
							    ? XR_FDR_EXIT
							    : XR_FDR_TAIL_EXIT);
	}
	fake_emit(&program->fake, &program->threads[thread], word,
		  (uint32_t)g_rand_int_range(program->random, 1, 100));
	program->emitted++;
	program->calls += enters;
}

static void run(struct program *program, int most_events)
{
	for (int left = g_rand_int_range(program->random, 0, most_events); left; left--) {
		unsigned thread = (unsigned)g_rand_int_range(program->random, 0, THREADS);
		unsigned depth = program->depths[thread];

		step(program, thread,
		     depth == 0 || (depth < MOST_DEPTH && g_rand_boolean(program->random)));
	}
}

static void on_call(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct seen *seen = data;

	seen->calls++;
	seen->shortest = MIN(seen->shortest, xr_call_duration_ns(call));
	seen->deepest = MAX(seen->deepest, call->depth + 1);
}

/* Collectors come and go, and with many events a round the blocks are overwritten. */
static struct xr_counts collect(struct program *program, int most_events, int restart_percent,
				struct seen *seen)
{
	static struct fake_collector collector;

	*seen = (struct seen){ .shortest = UINT64_MAX };
	ck_assert(fake_collector_open(&collector, &program->fake, g_rand_boolean(program->random)));
	for (int round = 0; round < ROUNDS; round++) {
		run(program, most_events);
		ck_assert_int_eq(xr_drain_run(&collector.drain, XR_DRAIN_STREAM, NULL), 0);
		if (g_rand_int_range(program->random, 0, 100) >= restart_percent)
			continue;
		/* It dies in the middle of a write. */
		if (collector.drain.part.fd >= 0)
			ck_assert_int_eq(pwrite(collector.drain.part.fd, "torn", 4,
						(off_t)collector.drain.part.length),
					 4);
		fake_collector_close(&collector);
		ck_assert(fake_collector_open(&collector, &program->fake,
					      g_rand_boolean(program->random)));
	}
	for (unsigned thread = 0; thread < THREADS; thread++) {
		while (program->depths[thread])
			step(program, thread, false);
	}
	ck_assert_int_eq(xr_drain_run(&collector.drain, XR_DRAIN_FINAL, NULL), 0);
	fake_collector_close(&collector);

	struct xr_counts counts =
		fake_read_back(&program->fake, &(struct xr_call_visitor){ .exit = on_call }, seen);

	ck_assert_uint_eq(counts.events + counts.lost_events + counts.filtered_events,
			  program->emitted);
	return counts;
}

START_TEST(every_call_is_whole_across_parts_and_restarts)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct program program;
		struct seen seen;

		start(&program, seed, "");

		struct xr_counts counts = collect(&program, 2000, 20, &seen);

		ck_assert_uint_eq(counts.lost_events + counts.unfinished_calls +
					  counts.calls_without_entry,
				  0);
		ck_assert_uint_eq(seen.calls, program.calls);
		stop(&program);
	}
}
END_TEST

START_TEST(what_is_overwritten_is_counted)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct program program;
		struct seen seen;

		start(&program, seed, seed % 2 ? "min_duration=300ns" : "");
		ck_assert_uint_gt(collect(&program, 20000, 20, &seen).lost_events, 0);
		stop(&program);
	}
}
END_TEST

START_TEST(filters_leave_only_long_and_shallow_calls)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct program program;
		struct seen seen;

		start(&program, seed, "min_duration=300ns max_depth=5");

		struct xr_counts counts = collect(&program, 2000, 0, &seen);

		ck_assert_uint_eq(counts.lost_events + counts.unfinished_calls +
					  counts.calls_without_entry,
				  0);
		ck_assert_uint_ge(seen.shortest, 300);
		ck_assert_uint_eq(seen.deepest, 5);
		stop(&program);
	}
}
END_TEST

START_TEST(a_block_that_was_being_claimed_at_death_is_counted)
{
	static struct fake_collector collector;
	struct program program;

	start(&program, 1, "");
	for (int i = 0; i < 10; i++)
		step(&program, 0, true);
	program.threads[0].block->state =
		xr_state(++program.fake.segment.header->sequence, XR_BLOCK_CLAIMED);
	program.fake.segment.header->dropped = 5;
	ck_assert(fake_collector_open(&collector, &program.fake, false));
	ck_assert_int_eq(xr_drain_run(&collector.drain, XR_DRAIN_FINAL, NULL), 0);
	fake_collector_close(&collector);
	ck_assert_uint_eq(
		fake_read_back(&program.fake, &(struct xr_call_visitor){ 0 }, NULL).lost_events,
		15);
	stop(&program);
}
END_TEST

XR_SUITE(drain, every_call_is_whole_across_parts_and_restarts, what_is_overwritten_is_counted,
	 filters_leave_only_long_and_shallow_calls,
	 a_block_that_was_being_claimed_at_death_is_counted)
