/* Callers and callees, and the slices of a window of time, against plain counting. */
#include "analysis/call_graph.h"
#include "analysis/window.h"
#include "script.h"
#include "suite.h"

enum {
	SEEDS = 60,
	STEPS = 1500,
	STEP_NS = 10,
	FUNCTIONS = 4,
	LEVELS = 9,
};

/* One thread's random calls, and its stack during each step. A stack is a string of letters. */
struct walk {
	struct xr_trace *trace;
	char stacks[STEPS + LEVELS + 1][LEVELS + 1];
	unsigned steps;
};

static void walk_at_random(struct walk *walk, guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GString) script = g_string_new(NULL);
	char stack[LEVELS + 1] = "";
	int depth = 0;

	*walk = (struct walk){ 0 };
	while (walk->steps < STEPS || depth) {
		bool enters =
			walk->steps < STEPS && depth < LEVELS && (!depth || g_rand_boolean(random));

		if (enters)
			stack[depth++] = (char)g_rand_int_range(random, 'a', 'a' + FUNCTIONS);
		g_string_append_printf(script, "%s%c%c", script->len ? " " : "", enters ? '+' : '-',
				       stack[depth - 1]);
		if (!enters)
			stack[--depth] = '\0';
		memcpy(walk->stacks[++walk->steps], stack, sizeof(stack));
	}
	walk->trace = script_open(script->str, (struct xr_selection){ 0 });
}

static void check_edge(const struct walk *walk, const struct xr_call_edge *edge)
{
	const char pair[] = { edge->caller ? edge->caller->name[0] : '^', edge->callee->name[0],
			      0 };
	uint64_t total_ns = 0, calls = 0;

	for (unsigned step = 1; step <= walk->steps; step++) {
		g_autofree char *stack = g_strconcat("^", walk->stacks[step], NULL);

		total_ns += strstr(stack, pair) ? STEP_NS : 0;
		calls += g_str_has_suffix(stack, pair) &&
			 strlen(walk->stacks[step]) > strlen(walk->stacks[step - 1]);
	}
	ck_assert_uint_eq(edge->total_ns, total_ns);
	ck_assert_uint_eq(edge->calls, calls);
}

START_TEST(an_edge_counts_each_moment_once_under_recursion)
{
	for (guint32 seed = 0; seed < SEEDS / 4; seed++) {
		struct xr_call_graph *graph = xr_call_graph_new();
		struct walk walk;
		uint64_t calls = 0;

		walk_at_random(&walk, seed);
		ck_assert(xr_call_graph_read(graph, walk.trace, NULL));
		for (unsigned i = 0; i < walk.trace->functions->len; i++) {
			const struct xr_function *function = walk.trace->functions->pdata[i];
			g_autoptr(GPtrArray) callers = xr_call_graph_callers(graph, function);
			g_autoptr(GPtrArray) callees = xr_call_graph_callees(graph, function);

			for (unsigned j = 0; j < callers->len; j++) {
				check_edge(&walk, callers->pdata[j]);
				calls += ((struct xr_call_edge *)callers->pdata[j])->calls;
			}
			for (unsigned j = 0; j < callees->len; j++)
				ck_assert(((struct xr_call_edge *)callees->pdata[j])->caller ==
					  function);
		}
		ck_assert_uint_eq(calls, walk.steps / 2);
		xr_call_graph_free(graph);
		xr_trace_close(walk.trace);
	}
}
END_TEST

/* Each slice lies in its caller, and holds exactly the time for which the stack was that deep. */
static void check_window(const struct walk *walk, const struct xr_window *window)
{
	const GArray *slices = g_array_index(window->threads, struct xr_window_thread, 0).slices;
	const struct xr_slice *path[LEVELS] = { 0 };
	int64_t missing_ns = 0;

	ck_assert_uint_le(slices->len, window->max_slices);
	for (uint64_t step = window->from_ns / STEP_NS; step < window->to_ns / STEP_NS; step++)
		missing_ns += *walk->stacks[step] ? STEP_NS : 0;
	for (unsigned i = 0; i < slices->len; i++) {
		const struct xr_slice *slice = &g_array_index(slices, struct xr_slice, i);
		const struct xr_slice *caller = slice->depth ? path[slice->depth - 1] : NULL;
		uint64_t busy_ns = 0;

		for (uint64_t step = slice->start_ns / STEP_NS; step < slice->end_ns / STEP_NS;
		     step++) {
			char letter = walk->stacks[step][slice->depth];

			busy_ns += letter ? STEP_NS : 0;
			ck_assert(!letter || !slice->function || letter == *slice->function->name);
		}
		ck_assert_uint_eq(slice->busy_ns, busy_ns);
		ck_assert(!slice->depth ||
			  (caller && !caller->is_short && caller->start_ns <= slice->start_ns &&
			   caller->end_ns >= slice->end_ns));
		path[slice->depth] = slice;
		missing_ns -= slice->depth ? 0 : (int64_t)busy_ns;
	}
	ck_assert_int_eq(missing_ns, 0);
}

START_TEST(windows_are_bounded_and_lose_no_time)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		struct xr_window windows[] = {
			{ 1000, 9000, .max_slices = 20 + seed },
			{ 5000, 14000 + 10 * seed, .max_slices = STEPS },
			{ 6000 + 10 * seed, 7000, .max_slices = 30 },
		};
		struct walk walk;

		walk_at_random(&walk, seed);
		ck_assert(xr_windows_read(windows, G_N_ELEMENTS(windows), walk.trace, NULL));
		for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
			check_window(&walk, &windows[i]);
			xr_window_fini(&windows[i]);
		}
		xr_trace_close(walk.trace);
	}
}
END_TEST

START_TEST(a_window_shows_gaps_and_calls_without_an_entry)
{
	struct xr_trace *trace = script_open("+b -b -a gap:4 +c -c", (struct xr_selection){ 0 });
	struct xr_window window = { 0, 1000, .max_slices = 10 };
	g_autoptr(GString) text = g_string_new(NULL);

	ck_assert(xr_windows_read(&window, 1, trace, NULL));

	const GArray *slices = g_array_index(window.threads, struct xr_window_thread, 0).slices;

	for (unsigned i = 0; i < slices->len; i++) {
		const struct xr_slice *slice = &g_array_index(slices, struct xr_slice, i);

		g_string_append_printf(text, "%s%u ", slice->calls ? slice->function->name : "gap",
				       slice->depth);
	}
	ck_assert_str_eq(text->str, "a0 b1 gap0 c0 ");
	xr_window_fini(&window);
	xr_trace_close(trace);
}
END_TEST

XR_SUITE(exploring, an_edge_counts_each_moment_once_under_recursion,
	 windows_are_bounded_and_lose_no_time, a_window_shows_gaps_and_calls_without_an_entry)
