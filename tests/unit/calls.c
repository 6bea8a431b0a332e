#include "script.h"
#include "suite.h"

#include "analysis/profile.h"
#include "trace/series.h"

static const struct xr_selection everything;

static void expect_selected(struct xr_selection selection, const char *script, const char *calls)
{
	struct xr_trace *trace = script_open(script, selection);

	ck_assert_str_eq(script_transcript(trace), calls);
	ck_assert_str_eq(script_transcript(trace), calls);
	xr_trace_close(trace);
}

/* A depth that nothing reaches takes the general path, and no selector takes the fast one. */
static void expect(const char *script, const char *calls)
{
	expect_selected(everything, script, calls);
	expect_selected((struct xr_selection){ .max_depth = 1000 }, script, calls);
}

static GPtrArray *only(const char *pattern)
{
	static GPtrArray *patterns;

	if (!patterns)
		patterns = g_ptr_array_new();
	g_ptr_array_set_size(patterns, 0);
	g_ptr_array_add(patterns, (char *)pattern);
	return patterns;
}

static const struct xr_stats *stats_of(const struct xr_profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->count; i++)
		if (profile->stats[i].function &&
		    strcmp(profile->stats[i].function->name, name) == 0)
			return &profile->stats[i];
	ck_abort_msg("%s is not in the profile", name);
	return NULL;
}

static struct xr_trace *open_files(const char *const *paths)
{
	return xr_trace_open(script_series(paths), &(struct xr_trace_options){ 0 });
}

START_TEST(calls_nest_and_threads_stay_apart)
{
	expect("+a +b -b +b -b -a", "a( b( 10) b( 10) 50)");
	expect("+a thread:2 +a -a thread:1 -a", "a( 30) | a( 10)");
}
END_TEST

START_TEST(a_tail_call_is_its_callers_sibling)
{
	expect("+a +b ^b +c -c -a", "a( b( 10 tail) c( 10) 50)");
}
END_TEST

START_TEST(exits_out_of_order_leave_sensible_stacks)
{
	expect("+a +b +c -a", "a( b( c( 10 unwound) 20 unwound) 30)");
	expect("+m +r +y -r +r -y -r -m", "m( r( y( 10 unwound) 20) r( ?y 20) 70)");
	expect("-b +c -c -a", "?b c( 10) ?a");
	expect("+a +b -b +c", "a( b( 10) c( 0 open) 30 open)");
}
END_TEST

START_TEST(no_call_spans_a_gap)
{
	expect("+a +b gap:7 -b +c -c", "a( b( 0 gap) 10 gap) gap:7 ?b c( 10)");
	expect("+a thread:2 +b junk -b thread:1 -a", "a( 0 gap) gap:0 ?a | b( 0 gap) gap:0 ?b");
}
END_TEST

START_TEST(a_function_that_is_switched_off_takes_no_later_calls_under_it)
{
	expect("+a +b mute:b +c -c -a", "a( b( 0 unpatched) c( 10) 40)");
	expect("+a +b +c mute:b +d -d -c +e -e -a", "a( b( c( d( 10) 30) 40 unpatched) e( 10) 80)");
	expect("+a +b off:b -b -a", "a( b( 10) 30)");
	expect("+a +b off:ba +b +c -c -b", "a( b( 0 unpatched) 10 unpatched) b( c( 10) 30)");
}
END_TEST

static void keep_duration(void *duration_ns, struct xr_thread *thread, const struct xr_call *call)
{
	(void)thread;
	*(uint64_t *)duration_ns = xr_call_duration_ns(call);
}

static uint64_t stray_duration_ns(const char *script)
{
	struct xr_trace *trace = script_open(script, everything);
	uint64_t duration_ns = UINT64_MAX;

	ck_assert(xr_calls_read(trace, &(struct xr_call_visitor){ .stray_exit = keep_duration },
				&duration_ns, NULL));
	xr_trace_close(trace);
	return duration_ns;
}

START_TEST(an_exit_during_a_switch_is_not_taken_for_a_long_call)
{
	ck_assert_uint_eq(stray_duration_ns("+b -b -a"), 20);
	ck_assert_uint_eq(stray_duration_ns("off-soon:b +b -b -a"), 20);
	ck_assert_uint_eq(stray_duration_ns("off-soon:ab +b -b -a"), 0);
	ck_assert_uint_eq(stray_duration_ns("off-soon:b off-soon:a +b -b -a"), 0);
}
END_TEST

START_TEST(a_tid_that_is_used_again_starts_a_new_stack)
{
	expect("serial:0 +a serial:1 +b -b", "a( 0 open) | b( 10)");

	struct xr_trace *trace = script_open("serial:0 +a serial:1 -a", everything);

	ck_assert_str_eq(script_transcript(trace), "a( 0 open) | ?a");
	script_transcript(trace);
	ck_assert_uint_eq(trace->threads->len, 2);
	xr_trace_close(trace);
}
END_TEST

START_TEST(parts_are_one_stream_and_each_stands_alone)
{
	const char *first = script_write("+a +b", (struct script_process){ .part = 0 });
	const char *second = script_write("part:2 +a +b -b", (struct script_process){ .part = 1 });
	const char *third =
		script_write("part:1 +a +c -c -a", (struct script_process){ .part = 2 });
	struct xr_trace *trace = open_files((const char *[]){ third, first, second, first, NULL });

	ck_assert_str_eq(script_transcript(trace), "a( b( 510) c( 10) 1030)");
	ck_assert_uint_eq(trace->counts.events, 6);
	xr_trace_close(trace);

	trace = open_files((const char *[]){ first, third, NULL });
	ck_assert_str_eq(script_transcript(trace),
			 "a( b( 0 gap) 10 gap) gap:0 a( c( 10) 20 reopened)");
	ck_assert_uint_eq(((struct xr_process *)trace->processes->pdata[0])->missing_parts, 1);
	xr_trace_close(trace);
	expect("found:2 +a +b -b -a", "a( b( 0 reopened) 10 reopened)");
	expect("found:2 +a +b found:1 +a part:1 +a -a", "a( 0 reopened)");
}
END_TEST

START_TEST(selectors_choose_calls)
{
	const char *script = "+a +b +c -c -b +c -c -a";

	expect_selected((struct xr_selection){ .max_depth = 2 }, script, "a( b( 30) c( 10) 70)");
	expect_selected((struct xr_selection){ .min_duration_ns = 30 }, script, "a( b( 30) 70)");
	expect_selected((struct xr_selection){ .functions = only("[bc]") }, script,
			"b( c( 10) 30) c( 10)");
	expect_selected((struct xr_selection){ .under = only("b") }, script, "b( c( 10) 30)");
	expect_selected((struct xr_selection){ .skipped = only("b"), .max_depth = 2 }, script,
			"a( c( 10) c( 10) 70)");
	expect_selected((struct xr_selection){ .from_ns = 45, .to_ns = 65 }, script,
			"a( b( 5 reopened) c( 5 clipped) 20 reopened clipped)");
	expect_selected((struct xr_selection){ .under = only("b") }, "+a +b +a +a -a -a -b -a",
			"b( a( a( 10 recursive) 30) 50)");
}
END_TEST

START_TEST(a_thread_is_chosen_by_a_name_that_it_gets_late)
{
	const char *script = "+a -a thread:2 +b -b name:worker +c -c name:idle";

	expect_selected((struct xr_selection){ .threads = only("work*") }, script, "b( 10) c( 10)");
	expect_selected((struct xr_selection){ .threads = only("1") }, script, "a( 10)");
}
END_TEST

START_TEST(an_annotation_keeps_a_short_call)
{
	expect_selected((struct xr_selection){ .min_duration_ns = 1000 }, "+a +b -b +c say:x -c -a",
			"a( c( c:x 20) 60)");
	expect("say:x", ":x");
}
END_TEST

START_TEST(recursion_counts_once_and_self_times_add_up)
{
	struct xr_trace *trace = script_open("+a +b +a -a -b -a +a", everything);
	struct xr_profile profile = { 0 };

	ck_assert(xr_profile_read(&profile, trace, NULL));
	ck_assert_uint_eq(stats_of(&profile, "a")->calls, 3);
	ck_assert_uint_eq(stats_of(&profile, "a")->durations.count, 2);
	ck_assert_uint_eq(stats_of(&profile, "a")->total_ns, 50);
	ck_assert_uint_eq(stats_of(&profile, "a")->self_ns, 30);
	ck_assert_uint_eq(stats_of(&profile, "b")->self_ns, 20);
	ck_assert_uint_eq(trace->counts.unfinished_calls, 1);
	xr_profile_fini(&profile);
	xr_trace_close(trace);
}
END_TEST

START_TEST(functions_merge_by_name_across_processes)
{
	const char *paths[] = {
		script_write("+a -a", (struct script_process){ .key = 1 }),
		script_write("+a -a", (struct script_process){ 2, .first_id = 1 << 24 }), NULL
	};
	struct xr_trace *trace = open_files(paths);
	struct xr_profile profile = { 0 };

	ck_assert(xr_profile_read(&profile, trace, NULL));
	ck_assert_uint_eq(stats_of(&profile, "a")->calls, 2);
	xr_profile_fini(&profile);
	xr_trace_close(trace);
}
END_TEST

START_TEST(notes_reach_the_trace_once_however_often_it_is_read)
{
	struct xr_trace *trace =
		script_open("+a gap:5 mute:b trigger:a warn:careful -a", everything);
	const struct xr_process *process = trace->processes->pdata[0];

	script_transcript(trace);
	script_transcript(trace);
	ck_assert_uint_eq(trace->counts.events, 2);
	ck_assert_uint_eq(trace->counts.lost_events, 5);
	ck_assert(xr_process_find_function(process, 2)->muted);
	ck_assert_uint_eq(process->patches->len, 1);
	ck_assert_uint_eq(process->triggers->len, 1);
	ck_assert_str_eq(g_array_index(process->triggers, struct xr_trigger, 0).function->name,
			 "a");
	ck_assert_uint_eq(process->warnings->len, 1);
	xr_trace_close(trace);
}
END_TEST

START_TEST(the_newest_run_draws_in_parents_and_children)
{
	uint64_t now_ns = (uint64_t)g_get_real_time() * 1000;
	/* key, run, pid, ppid */
	const struct script_process processes[] = {
		{ 1, 1, 10, 1, .start_ns = now_ns - 5 },  { 2, 2, 20, 1, .start_ns = now_ns - 4 },
		{ 3, 2, 21, 9, .start_ns = now_ns - 3 },  { 4, 4, 40, 1, .start_ns = now_ns - 2 },
		{ 5, 5, 50, 20, .start_ns = now_ns - 1 },
	};
	const char *paths[G_N_ELEMENTS(processes) + 1] = { NULL };
	const uint64_t kept[] = { 20, 21, 50 };

	for (size_t i = 0; i < G_N_ELEMENTS(processes); i++)
		paths[i] = script_write("+a", processes[i]);

	g_autoptr(GPtrArray) series = script_series(paths);

	xr_series_keep_newest_run(series);
	ck_assert_uint_eq(series->len, G_N_ELEMENTS(kept));
	for (unsigned i = 0; i < series->len; i++)
		ck_assert_uint_eq(((struct xr_series *)series->pdata[i])->numbers[XR_PROCESS_PID],
				  kept[i]);
}
END_TEST

START_TEST(past_the_limit_the_oldest_open_calls_are_dropped_with_a_warning)
{
	for (size_t depth = XR_MAX_STACK_DEPTH; depth <= XR_MAX_STACK_DEPTH + 1; depth++) {
		g_autofree uint8_t *bytes = g_malloc(8 * depth + 128);
		const struct xr_log_header header = { XR_FDR_VERSION, .type = XR_LOG_FDR };
		uint8_t *block = mempcpy(bytes, &header, sizeof(header));
		uint8_t *at = xr_fdr_begin_block(block, 1, 1, 1, 0, 0);
		g_autoptr(GError) error = NULL;

		for (size_t i = 0; i < depth; i++)
			at = xr_fdr_put_function(at, xr_fdr_word(1, XR_FDR_ENTER), 1);
		xr_fdr_end_block(block, at);

		struct xr_trace *trace = open_files(
			(const char *[]){ script_file(bytes, (size_t)(at - bytes)), NULL });

		ck_assert(xr_calls_read(trace, &(struct xr_call_visitor){ 0 }, NULL, &error));
		ck_assert_uint_eq(trace->counts.unfinished_calls, depth);
		ck_assert_uint_eq(trace->warnings->len, depth > XR_MAX_STACK_DEPTH);
		xr_trace_close(trace);
	}
}
END_TEST

static void add_up(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	*(int64_t *)data += (int64_t)(call->self_ns + call->hidden_ns) -
			    (call->depth ? 0 : (int64_t)xr_call_duration_ns(call));
}

static void expect_same_calls(const char *script, const char *other_script)
{
	const struct xr_selection selections[] = {
		everything,
		{ .max_depth = 2 },
		{ .skipped = only("b") },
		{ .under = only("b") },
		{ .min_duration_ns = 30 },
		{ .from_ns = 155, .to_ns = 305 },
		{ .from_ns = 55, .to_ns = 405, .functions = only("b"), .min_duration_ns = 20 },
	};
	struct xr_trace *trace = script_open(script, everything);
	struct xr_trace *other = script_open(other_script, everything);

	for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
		trace->options.selection = other->options.selection = selections[i];

		g_autofree char *expected = g_strdup(script_transcript(other));

		ck_assert_str_eq(script_transcript(trace), expected);
	}
	xr_trace_close(trace);
	xr_trace_close(other);
}

START_TEST(any_events_give_the_same_calls_by_either_path_and_add_up)
{
	static const char *const words[] = { "+a",    "+b",    "+c",	   "+a",       "+b",
					     "+c",    "-a",    "-b",	   "-c",       "^b",
					     "-a",    "-c",    "thread:1", "thread:2", "say:x",
					     "gap:1", "mute:b" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 100; round++) {
		g_autoptr(GString) script = g_string_new("thread:1 +a");
		/* The first event after a switch of threads takes the slow path. */
		g_autoptr(GString) broken_up = g_string_new(script->str);
		const char *thread = "thread:1";
		int64_t surplus = 0;

		for (int i = 0; i < 60; i++) {
			const char *word = words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))];

			thread = g_str_has_prefix(word, "thread:") ? word : thread;
			g_string_append_printf(script, " %s", word);
			g_string_append_printf(broken_up, " %s %s", word, thread);
		}
		expect_same_calls(script->str, broken_up->str);

		struct xr_trace *trace = script_open(script->str, everything);

		trace->options.selection = (struct xr_selection){ .from_ns = 55,
								  .to_ns = 405,
								  .skipped = only("b"),
								  .min_duration_ns = 20,
								  .max_depth = 3 };
		ck_assert(xr_calls_read(trace, &(struct xr_call_visitor){ .exit = add_up },
					&surplus, NULL));
		ck_assert_int_eq(surplus, 0);
		xr_trace_close(trace);
	}
}
END_TEST

XR_SUITE(calls, calls_nest_and_threads_stay_apart, a_tail_call_is_its_callers_sibling,
	 exits_out_of_order_leave_sensible_stacks, no_call_spans_a_gap,
	 a_function_that_is_switched_off_takes_no_later_calls_under_it,
	 an_exit_during_a_switch_is_not_taken_for_a_long_call,
	 a_tid_that_is_used_again_starts_a_new_stack, parts_are_one_stream_and_each_stands_alone,
	 selectors_choose_calls, a_thread_is_chosen_by_a_name_that_it_gets_late,
	 an_annotation_keeps_a_short_call, recursion_counts_once_and_self_times_add_up,
	 functions_merge_by_name_across_processes,
	 notes_reach_the_trace_once_however_often_it_is_read,
	 the_newest_run_draws_in_parents_and_children,
	 past_the_limit_the_oldest_open_calls_are_dropped_with_a_warning,
	 any_events_give_the_same_calls_by_either_path_and_add_up)
