/* Random programs with jumps, and with fibers that change thread, go through the collector and the
 * reader. Each function's times must come out exactly as the program spent them. */
#include "suite.h"

#include "fake_segment.h"

enum {
	SEEDS = 20,
	ROUNDS = 60,
	MOST_STEPS = 400,
	THREADS = 3,
	STACKS = THREADS + 5, /* the threads' own, then the fibers' */
	STACK_SP = (16 << 10) >> XR_SP_SHIFT,
	FRAME_SP = 8,
	MOST_DEPTH = 10,
};

struct model_stack {
	uint32_t depth;
	uint32_t ids[MOST_DEPTH];
	uint64_t entered[MOST_DEPTH];
	bool is_running;
};

struct times {
	uint64_t calls;
	uint64_t self;
	uint64_t returned; /* the sum of the durations of the calls that did */
};

struct model {
	struct fake fake;
	GRand *random;
	uint64_t now;
	struct fake_thread threads[THREADS];
	uint32_t current[THREADS];
	struct model_stack stacks[STACKS];
	struct times times[FAKE_FUNCTIONS + 1];
};

static uint32_t below(struct model *model, uint32_t limit)
{
	return (uint32_t)g_rand_int_range(model->random, 0, (int)limit);
}

/* The stacks lie side by side. */
static uint32_t sp_at(uint32_t stack, uint32_t depth)
{
	return (stack + 2) * STACK_SP - (depth + 1) * FRAME_SP;
}

/* Records something that the thread's innermost call does, or the exit of that call. */
static void emit(struct model *model, uint32_t index, uint32_t word, bool is_exit)
{
	struct fake_thread *thread = &model->threads[index];
	const struct model_stack *stack = &model->stacks[model->current[index]];

	model->now += 1 + below(model, 100);
	if (stack->depth)
		model->times[stack->ids[stack->depth - 1]].self += model->now - thread->tsc;
	thread->sp = sp_at(model->current[index], stack->depth - is_exit);
	fake_emit(&model->fake, thread, word, (uint32_t)(model->now - thread->tsc));
}

static void enter(struct model *model, uint32_t thread)
{
	struct model_stack *stack = &model->stacks[model->current[thread]];
	uint32_t id = 1 + below(model, 6);

	emit(model, thread, xr_fdr_word(id, XR_FDR_ENTER), false);
	stack->entered[stack->depth] = model->now;
	stack->ids[stack->depth++] = id;
	model->times[id].calls++;
}

static void leave(struct model *model, uint32_t thread)
{
	struct model_stack *stack = &model->stacks[model->current[thread]];
	uint32_t id = stack->ids[stack->depth - 1];

	emit(model, thread, xr_fdr_word(id, XR_FDR_EXIT), true);
	model->times[id].returned += model->now - stack->entered[--stack->depth];
}

static void jump(struct model *model, uint32_t thread)
{
	struct model_stack *stack = &model->stacks[model->current[thread]];
	uint32_t depth = below(model, stack->depth + 1);

	model->threads[thread].target = sp_at(model->current[thread], depth);
	emit(model, thread, xr_long_word(XR_LONG_JUMP, 0), false);
	stack->depth = depth;
}

static void switch_to(struct model *model, uint32_t thread, uint32_t stack)
{
	if (model->stacks[stack].is_running || (stack < THREADS && stack != thread))
		return;
	model->threads[thread].target = sp_at(stack, model->stacks[stack].depth);
	emit(model, thread, xr_long_word(XR_LONG_SWITCH, 0), false);
	model->stacks[model->current[thread]].is_running = false;
	model->stacks[stack].is_running = true;
	model->current[thread] = stack;
}

static void step(struct model *model)
{
	uint32_t thread = below(model, THREADS);
	uint32_t depth = model->stacks[model->current[thread]].depth;
	uint32_t choice = below(model, 20);

	if (choice == 0)
		jump(model, thread);
	else if (choice < 5)
		switch_to(model, thread, below(model, STACKS));
	else if (depth == 0 || (depth < MOST_DEPTH && choice < 14))
		enter(model, thread);
	else
		leave(model, thread);
}

static void finish_calls(struct model *model)
{
	for (uint32_t thread = 0; thread < THREADS; thread++)
		switch_to(model, thread, thread);
	for (uint32_t stack = 0; stack < STACKS; stack++) {
		uint32_t thread = stack % THREADS;

		switch_to(model, thread, stack);
		while (model->stacks[stack].depth)
			leave(model, thread);
	}
}

static void add_slice(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	struct times *times = (struct times *)data + call->id;

	times->calls += !(call->flags & XR_CALL_REOPENED);
	times->self += call->self_ns;
	if (xr_call_is_timed(call))
		times->returned += call->end_ns - xr_call_entered_ns(call);
}

static void check_seed(unsigned seed)
{
	static struct fake_collector collector;
	struct model model = { .random = g_rand_new_with_seed(seed), .now = 1000 };
	struct times read[FAKE_FUNCTIONS + 1] = { 0 };

	/* This filter leaves nothing out, but makes the collector hold entries back. */
	fake_open(&model.fake, seed % 2 ? "min_duration=1ns" : "");
	for (uint32_t i = 0; i < THREADS; i++) {
		model.threads[i] =
			(struct fake_thread){ { .thread = i + 1,
						.tid = 100 + i,
						.own_stack = { (i + 1) * STACK_SP, STACK_SP } },
					      .tsc = model.now };
		model.current[i] = i;
		model.stacks[i].is_running = true;
	}
	ck_assert(fake_collector_open(&collector, &model.fake, false));
	for (int round = 0; round < ROUNDS; round++) {
		for (uint32_t left = below(&model, MOST_STEPS); left; left--)
			step(&model);
		ck_assert_int_eq(xr_drain_run(&collector.drain, XR_DRAIN_STREAM, NULL), 0);
	}
	finish_calls(&model);
	ck_assert_int_eq(xr_drain_run(&collector.drain, XR_DRAIN_FINAL, NULL), 0);
	fake_collector_close(&collector);

	struct xr_counts counts =
		fake_read_back(&model.fake, &(struct xr_call_visitor){ .exit = add_slice }, read);

	ck_assert_uint_eq(counts.lost_events + counts.calls_without_entry + counts.uncertain_ns, 0);
	ck_assert_uint_gt(counts.unfinished_calls, 0);
	for (int id = 1; id <= FAKE_FUNCTIONS; id++) {
		ck_assert_uint_eq(read[id].calls, model.times[id].calls);
		ck_assert_uint_eq(read[id].self, model.times[id].self);
		ck_assert_uint_eq(read[id].returned, model.times[id].returned);
	}
	fake_close(&model.fake);
	g_rand_free(model.random);
}

START_TEST(times_are_exact_through_jumps_and_fibers_that_change_thread)
{
	for (unsigned seed = 0; seed < SEEDS; seed++)
		check_seed(seed);
}
END_TEST

static void emit_nonsense(struct model *model, uint64_t *events)
{
	struct fake_thread *thread = &model->threads[below(model, THREADS)];
	uint32_t choice = below(model, 8);
	uint32_t word = choice < 6 ? xr_fdr_word(1 + below(model, 3),
						 choice < 4 ? XR_FDR_ENTER : XR_FDR_EXIT)
				   : xr_long_word(choice == 6 ? XR_LONG_JUMP : XR_LONG_SWITCH, 0);

	/* Some are 0, and some wrap around. */
	thread->sp = below(model, STACKS) * STACK_SP - below(model, 4) * FRAME_SP;
	thread->target = below(model, STACKS) * STACK_SP - below(model, 4) * FRAME_SP;
	fake_emit(&model->fake, thread, word, below(model, 2000));
	*events += choice < 6;
}

START_TEST(any_stack_pointers_leave_every_event_counted)
{
	static const char *const options[] = { "", "min_duration=1us", "max_depth=1" };
	static struct fake_collector collector;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct model model = { .random = g_rand_new_with_seed(seed) };
		uint64_t events = 0;

		fake_open(&model.fake, options[seed % G_N_ELEMENTS(options)]);
		for (uint32_t i = 0; i < THREADS; i++)
			model.threads[i].label =
				(struct xr_block_label){ .thread = i + 1,
							 .tid = 100 + i,
							 .own_stack = { i * STACK_SP, STACK_SP },
							 .signal_stack = { 5 * STACK_SP,
									   i * STACK_SP } };
		ck_assert(fake_collector_open(&collector, &model.fake, false));
		for (int round = 1; round <= ROUNDS; round++) {
			for (uint32_t left = below(&model, MOST_STEPS); left; left--)
				emit_nonsense(&model, &events);
			ck_assert_int_eq(
				xr_drain_run(&collector.drain,
					     round < ROUNDS ? XR_DRAIN_STREAM : XR_DRAIN_FINAL,
					     NULL),
				0);
		}
		fake_collector_close(&collector);

		struct xr_counts counts =
			fake_read_back(&model.fake, &(struct xr_call_visitor){ 0 }, NULL);

		ck_assert_uint_eq(counts.events + counts.filtered_events, events);
		fake_close(&model.fake);
		g_rand_free(model.random);
	}
}
END_TEST

XR_SUITE(call_stacks, any_stack_pointers_leave_every_event_counted,
	 times_are_exact_through_jumps_and_fibers_that_change_thread)
