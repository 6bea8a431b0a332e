/* A visitor with `durations` must get the same calls as one with only `exit`. */
#include "suite.h"

#include "random_trace.h"
#include "script.h"

enum {
	SEEDS = 48,
	FUNCTIONS = 26,
};

struct duration_sums {
	uint64_t quick_calls; /* that came through `durations` */
	struct {
		uint64_t calls;
		uint64_t total_ns;
		uint64_t squares;
		uint64_t after_tail_ns;
	} functions[FUNCTIONS];
	struct xr_counts counts;
};

static void add_duration(struct duration_sums *sums, const struct xr_function *function,
			 uint64_t duration_ns)
{
	const int letter = function->name[0] - 'a';

	sums->functions[letter].calls++;
	sums->functions[letter].total_ns += duration_ns;
	sums->functions[letter].squares += duration_ns * duration_ns;
}

static void take_exit(void *sums, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	if (xr_call_is_timed(call))
		add_duration(sums, call->function, call->end_ns - xr_call_entered_ns(call));
}

static void take_durations(void *data, struct xr_thread *thread, const struct xr_duration *calls,
			   size_t count)
{
	struct duration_sums *sums = data;

	sums->quick_calls += count;
	for (size_t i = 0; i < count; i++)
		add_duration(sums,
			     thread->process->trace->functions->pdata[calls[i].function_index],
			     calls[i].duration_ns);
}

static struct duration_sums add_up(struct xr_trace *trace, bool with_durations)
{
	const struct xr_call_visitor visitor = { .exit = take_exit,
						 .durations =
							 with_durations ? take_durations : NULL };
	struct duration_sums sums = { 0 };

	ck_assert(xr_calls_read(trace, &visitor, &sums, NULL));
	for (unsigned i = 0; i < trace->functions->len; i++) {
		const struct xr_function *function = trace->functions->pdata[i];

		sums.functions[function->name[0] - 'a'].after_tail_ns = function->after_tail_ns;
	}
	sums.counts = trace->counts;
	return sums;
}

/* Closes the trace. Returns how many calls came through `durations`. */
static uint64_t expect_same_calls(struct xr_trace *trace)
{
	const struct duration_sums expected = add_up(trace, false), found = add_up(trace, true);

	ck_assert_mem_eq(found.functions, expected.functions, sizeof(found.functions));
	ck_assert_mem_eq(&found.counts, &expected.counts, sizeof(found.counts));
	xr_trace_close(trace);
	return found.quick_calls;
}

START_TEST(random_traces_give_the_same_calls)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		struct random_trace trace;

		random_trace_init(&trace, seed, g_rand_int(random) % RANDOM_COMPRESSED);

		const char *const paths[] = {
			script_file(trace.indexed[0]->data, trace.plain_bytes[0]), NULL
		};
		const struct xr_trace_options options = { .in_ticks = seed % 2 };

		ck_assert_uint_gt(expect_same_calls(xr_trace_open(script_series(paths), &options)),
				  0);
		random_trace_fini(&trace);
	}
}
END_TEST

/* The fast path holds only so many open entries. */
START_TEST(deep_recursions_give_the_same_calls)
{
	for (unsigned depth = 500; depth < 1700; depth += 37) {
		g_autoptr(GString) script = g_string_new("+a");

		for (unsigned i = 0; i < 2 * depth; i++)
			g_string_append(script, i < depth ? " +b" : i % 100 ? " -b" : " +c ^c -b");
		ck_assert_uint_gt(
			expect_same_calls(script_open(script->str, (struct xr_selection){ 0 })), 0);
	}
}
END_TEST

XR_SUITE(durations, random_traces_give_the_same_calls, deep_recursions_give_the_same_calls)
