/* Every answer must be the same with and without an index, and on any number of cores.
 * XR_SEEDS=N tries N random traces for that. */
#include "suite.h"

#include "analysis/last.h"
#include "analysis/profile.h"
#include "answers.h"
#include "format/index.h"
#include "random_trace.h"
#include "script.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
	SEEDS = 32,
};

struct files {
	const char *paths[RANDOM_PARTS + 1];
};

static struct files write_files(const struct random_trace *trace, bool with_index)
{
	struct files files = { 0 };

	for (unsigned i = 0; i < RANDOM_PARTS; i++)
		files.paths[i] =
			script_file(trace->indexed[i]->data,
				    with_index ? trace->indexed[i]->len : trace->plain_bytes[i]);
	return files;
}

static void close_files(const struct files *files)
{
	for (unsigned i = 0; i < RANDOM_PARTS; i++)
		close((int)g_ascii_strtoll(strrchr(files->paths[i], '/') + 1, NULL, 10));
}

static char *ask(const struct files *files, struct xr_trace_options options, enum question question)
{
	struct xr_trace *trace = xr_trace_open(script_series(files->paths), &options);
	char *text = answer(trace, question);

	xr_trace_close(trace);
	return text;
}

static void expect_same_text(const char *expected, const char *found, const char *what)
{
	size_t line = 0, at = 0;

	for (; expected[at] && expected[at] == found[at]; at++)
		line = expected[at] == '\n' ? at + 1 : line;
	ck_assert_msg(expected[at] == found[at], "%s: expected\n%.200s\nbut found\n%.200s", what,
		      expected + line, found + line);
}

static void expect_same_answers(const struct random_trace *trace, struct xr_trace_options options,
				unsigned seed)
{
	const struct files plain = write_files(trace, false), indexed = write_files(trace, true);

	for (enum question question = 0; question < QUESTIONS; question++) {
		g_autofree char *expected = ask(&plain, options, question);

		for (options.cores = 1; options.cores <= 3; options.cores += 2) {
			g_autofree char *found = ask(&indexed, options, question);
			g_autofree char *what = g_strdup_printf("seed %u, question %d, %u cores",
								seed, question, options.cores);

			expect_same_text(expected, found, what);
		}
	}
	close_files(&plain);
	close_files(&indexed);
}

static GPtrArray *sometimes(GRand *random, GPtrArray *patterns, const char *pattern)
{
	g_ptr_array_add(patterns, (char *)pattern);
	return g_rand_int_range(random, 0, 5) ? NULL : patterns;
}

static uint64_t sometimes_up_to(GRand *random, int one_in, uint64_t limit)
{
	return g_rand_int_range(random, 0, one_in) ? 0 : 1 + g_rand_int(random) % limit;
}

static unsigned count_seeds(void)
{
	const char *seeds = getenv("XR_SEEDS");

	return seeds ? (unsigned)g_ascii_strtoull(seeds, NULL, 10) : SEEDS;
}

START_TEST(an_id_list_holds_exactly_its_slots)
{
	static const uint32_t slots[] = { 0, 254, 255, 510, 766, 767, 40000, XR_ID_SLOTS - 1 };
	g_autofree struct xr_id_set *set = g_new(struct xr_id_set, 1);

	for (unsigned chosen = 0; chosen < 1 << G_N_ELEMENTS(slots); chosen++) {
		g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		struct xr_id_list list;

		memset(set, 0, sizeof(*set));
		for (unsigned i = 0; i < G_N_ELEMENTS(slots); i++) {
			set->has[slots[i]] = chosen >> i & 1;
			if (set->has[slots[i]])
				g_array_prepend_val(listed, slots[i]);
		}

		g_autoptr(GBytes) bytes = xr_id_list_encode(listed);

		list.bytes = g_bytes_get_data(bytes, &list.size_bytes);
		ck_assert(xr_id_list_is_within(list, set));
		for (unsigned i = 0; i < G_N_ELEMENTS(slots); i++) {
			set->has[slots[i]] = false;
			ck_assert_int_eq(xr_id_list_is_within(list, set), !(chosen >> i & 1));
			set->has[slots[i]] = chosen >> i & 1;
		}
	}
	ck_assert(!xr_id_list_is_within((struct xr_id_list){ 0 }, set));
}
END_TEST

START_TEST(no_answer_depends_on_the_index_or_the_cores)
{
	for (unsigned seed = 0; seed < count_seeds(); seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GPtrArray) threads = g_ptr_array_new(), functions = g_ptr_array_new();
		g_autoptr(GPtrArray) under = g_ptr_array_new(), skipped = g_ptr_array_new();
		struct xr_trace_options options = { .max_stacks =
							    sometimes_up_to(random, 5, 3000) };
		struct xr_selection *selection = &options.selection;
		struct random_trace trace;

		random_trace_init(&trace, seed, g_rand_int(random) % (1 << RANDOM_FEATURES));
		expect_same_answers(&trace, options, seed);
		selection->from_ns = sometimes_up_to(random, 2, trace.length_ns);
		if (g_rand_boolean(random))
			selection->to_ns = selection->from_ns +
					   sometimes_up_to(random, 1, trace.length_ns / 2);
		selection->threads = sometimes(random, threads, "t1");
		selection->functions = sometimes(random, functions, "[acg]");
		selection->under = sometimes(random, under, "b");
		selection->skipped = sometimes(random, skipped, "[ad]");
		selection->min_duration_ns = sometimes_up_to(random, 5, 3000);
		selection->max_depth = sometimes_up_to(random, 5, 5);
		expect_same_answers(&trace, options, seed);
		random_trace_fini(&trace);
	}
}
END_TEST

/* The index is then a note that readers skip, or damage after the last event. */
START_TEST(an_index_that_is_cut_or_damaged_is_ignored)
{
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct random_trace trace;

		random_trace_init(&trace, seed, 0);

		const struct files whole = write_files(&trace, false);
		GByteArray *last = trace.indexed[RANDOM_PARTS - 1];
		const size_t start = trace.plain_bytes[RANDOM_PARTS - 1] + 128;

		if (seed % 2)
			last->data[start + g_rand_int(random) % (last->len - start)] ^=
				(uint8_t)(1 << seed / 2 % 8);
		else
			g_byte_array_set_size(last, last->len - 1 - seed);

		const struct files damaged = write_files(&trace, true);
		struct xr_trace_options options = { { .to_ns = trace.length_ns / 8 }, .cores = 2 };
		g_autofree char *expected = ask(&whole, options, ASK_PROFILE);
		g_autofree char *found = ask(&damaged, options, ASK_PROFILE);

		if (seed % 2 == 0) {
			ck_assert_ptr_nonnull(strstr(found, "is cut or damaged"));
			*strstr(found, "counts") = *strstr(expected, "counts") = '\0';
		}
		expect_same_text(expected, found, "damaged index");
		close_files(&whole);
		close_files(&damaged);
		random_trace_fini(&trace);
	}
}
END_TEST

/* Changes some bytes of the part's index, and gives it the checksum that fits them. */
static void falsify_index(struct random_trace *trace, unsigned part, GRand *random)
{
	const GByteArray *file = trace->indexed[part];
	const size_t start =
		trace->plain_bytes[part] + XR_FDR_PREAMBLE_BYTES + XR_FDR_METADATA_BYTES;
	struct xr_index_trailer trailer;
	struct xr_note note;

	ck_assert_int_eq(xr_note_parse(file->data + start, file->len - start, &note), 0);

	const size_t size_bytes = note.tail_bytes - sizeof(trailer);
	uint8_t *tail = file->data + file->len - note.tail_bytes;

	for (int changes = g_rand_int_range(random, 1, 20); changes; changes--)
		tail[g_rand_int(random) % size_bytes] ^= (uint8_t)(1 << g_rand_int(random) % 8);
	memcpy(&trailer, tail + size_bytes, sizeof(trailer));
	ck_assert_uint_ne(trailer.crc, crc32_z(0, tail, size_bytes));
	trailer.crc = (uint32_t)crc32_z(0, tail, size_bytes);
	memcpy(tail + size_bytes, &trailer, sizeof(trailer));
}

/* Its answers can be as wrong as those from false events, but each pass must end and succeed. */
START_TEST(a_false_index_with_a_good_checksum_does_no_harm)
{
	for (unsigned seed = 0; seed < count_seeds(); seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct xr_trace_options options = { .cores = 3 };
		struct random_trace trace;

		random_trace_init(&trace, seed, g_rand_int(random) % RANDOM_COMPRESSED);
		for (unsigned part = 0; part < RANDOM_PARTS; part++)
			falsify_index(&trace, part, random);
		options.selection.from_ns = sometimes_up_to(random, 2, trace.length_ns);

		const struct files files = write_files(&trace, true);

		for (enum question question = 0; question < QUESTIONS; question++) {
			g_autofree char *found = ask(&files, options, question);

			ck_assert_ptr_nonnull(strstr(found, "counts"));
		}
		close_files(&files);
		random_trace_fini(&trace);
	}
}
END_TEST

/* Overwrites the middle of the first part, which its index does not know. */
static void damage_middle(struct random_trace *trace)
{
	memset(trace->indexed[0]->data + trace->plain_bytes[0] / 2, 0xff, 200);
}

START_TEST(helpers_that_meet_damage_leave_the_work_to_the_pass)
{
	for (unsigned seed = 0; seed < SEEDS / 4; seed++) {
		struct random_trace trace;

		random_trace_init(&trace, seed, RANDOM_UNWINDING);
		damage_middle(&trace);

		const struct files plain = write_files(&trace, false),
				   indexed = write_files(&trace, true);

		for (enum question question = ASK_PROFILE; question <= ASK_TREE; question++) {
			g_autofree char *expected =
				ask(&plain, (struct xr_trace_options){ 0 }, question);
			g_autofree char *found =
				ask(&indexed, (struct xr_trace_options){ .cores = 3 }, question);

			ck_assert_ptr_nonnull(strstr(found, "damaged"));
			expect_same_text(expected, found, "damaged chunk");
		}
		close_files(&plain);
		close_files(&indexed);
		random_trace_fini(&trace);
	}
}
END_TEST

START_TEST(a_window_and_the_last_calls_are_found_without_reading_the_rest)
{
	struct random_trace trace;

	random_trace_init(&trace, 1, RANDOM_UNWINDING | RANDOM_FIBERS | RANDOM_VALUES);

	const struct files whole = write_files(&trace, false);
	const struct xr_trace_options late = { { .from_ns = trace.length_ns * 9 / 10 },
					       .cores = 1 };

	memset(trace.indexed[0]->data + trace.plain_bytes[0] / 5, 0xff, 200);

	const struct files damaged = write_files(&trace, true);
	g_autofree char *window = ask(&whole, late, ASK_CALLBACKS);
	g_autofree char *last = ask(&whole, (struct xr_trace_options){ 0 }, ASK_LAST);
	g_autofree char *found_window = ask(&damaged, late, ASK_CALLBACKS);
	g_autofree char *found_last = ask(&damaged, (struct xr_trace_options){ 0 }, ASK_LAST);

	expect_same_text(window, found_window, "window");
	expect_same_text(last, found_last, "last");
	random_trace_fini(&trace);
}
END_TEST

START_TEST(last_knows_the_time_after_tail_calls_in_the_chunks_that_it_skips)
{
	struct random_trace random;
	struct xr_profile profile = { 0 };

	random_trace_init(&random, 1, RANDOM_UNWINDING | RANDOM_VALUES | RANDOM_RATES);

	const struct files files = write_files(&random, true);
	struct xr_trace *trace =
		xr_trace_open(script_series(files.paths), &(struct xr_trace_options){ 0 });

	ck_assert(xr_profile_read(&profile, trace, NULL));

	const struct xr_function *function = trace->functions->pdata[0];
	const uint64_t after_tail_ns = function->after_tail_ns;

	ck_assert_uint_gt(after_tail_ns, 0);
	g_array_unref(xr_endings_read(trace, 4, NULL));
	ck_assert_uint_eq(function->after_tail_ns, after_tail_ns);
	xr_profile_fini(&profile);
	xr_trace_close(trace);
	close_files(&files);
	random_trace_fini(&random);
}
END_TEST

struct tally {
	uint64_t calls;
	unsigned joins;
	unsigned resets;
};

static void count_call(void *tally, struct xr_thread *thread G_GNUC_UNUSED,
		       struct xr_call *call G_GNUC_UNUSED)
{
	((struct tally *)tally)->calls++;
}

static void *fork_tally(void *tally G_GNUC_UNUSED, unsigned helpers G_GNUC_UNUSED)
{
	return g_new0(struct tally, 1);
}

static void join_tally(void *data, void *forked, const struct xr_trace *trace G_GNUC_UNUSED)
{
	struct tally *tally = data;

	tally->calls += ((struct tally *)forked)->calls;
	tally->joins++;
	g_free(forked);
}

static void reset_tally(void *tally)
{
	((struct tally *)tally)->resets++;
}

static bool wants_none(void *tally G_GNUC_UNUSED, const struct xr_function *function G_GNUC_UNUSED)
{
	return false;
}

static struct tally count_calls(const struct files *files, struct xr_call_visitor visitor,
				unsigned cores)
{
	struct xr_trace *trace = xr_trace_open(script_series(files->paths),
					       &(struct xr_trace_options){ .cores = cores });
	struct tally tally = { 0 };

	visitor.exit = count_call;
	ck_assert(xr_calls_read(trace, &visitor, &tally, NULL));
	xr_trace_close(trace);
	return tally;
}

/* Falling back to one thread would pass the first test too. */
START_TEST(helpers_do_the_work_on_a_sound_trace)
{
	static const struct xr_call_sharing sharing = { fork_tally, .join = join_tally,
							.reset = reset_tally };

	for (unsigned seed = 0; seed < SEEDS / 4; seed++) {
		struct random_trace trace;

		random_trace_init(&trace, seed,
				  RANDOM_UNWINDING | RANDOM_LOSSES | RANDOM_WAITS | RANDOM_VALUES |
					  RANDOM_NEW_THREADS | (seed % 2 ? RANDOM_COMPRESSED : 0));

		const struct files files = write_files(&trace, true);
		const struct tally alone = count_calls(&files, (struct xr_call_visitor){ 0 }, 3);
		const struct tally shared =
			count_calls(&files, (struct xr_call_visitor){ .sharing = &sharing }, 3);

		ck_assert_uint_eq(shared.joins, 2);
		ck_assert_uint_eq(shared.resets, 0);
		ck_assert_uint_eq(shared.calls, alone.calls);
		ck_assert_uint_lt(
			count_calls(&files, (struct xr_call_visitor){ .wants = wants_none }, 3)
				.calls,
			alone.calls * 3 / 4);
		close_files(&files);
		random_trace_fini(&trace);
	}
}
END_TEST

static bool wants_c(void *tally G_GNUC_UNUSED, const struct xr_function *function)
{
	return strcmp(function->name, "c") == 0;
}

/* So would reading every chunk. */
START_TEST(chunks_without_a_wanted_call_are_not_read)
{
	const struct xr_call_visitor around = { .wants = wants_c, .wants_callees = true };
	uint64_t all_calls = 0, read_calls = 0;

	for (unsigned seed = 0; seed < SEEDS / 4; seed++) {
		struct random_trace trace;

		random_trace_init(&trace, seed,
				  RANDOM_RARE | RANDOM_RATES | RANDOM_UNWINDING | RANDOM_VALUES);

		const struct files files = write_files(&trace, true);

		all_calls += count_calls(&files, (struct xr_call_visitor){ 0 }, 1).calls;
		read_calls += count_calls(&files, around, 1).calls;
		expect_same_answers(&trace, (struct xr_trace_options){ 0 }, seed);
		close_files(&files);
		random_trace_fini(&trace);
	}
	ck_assert_uint_lt(read_calls, all_calls * 3 / 4);
}
END_TEST

/* Function i has 100 * 2^i calls, so the larger ones exceed the budget. */
START_TEST(which_percentiles_are_exact_does_not_depend_on_the_order_of_calls)
{
	struct xr_function functions[15];
	struct xr_profile whole = { 0 }, half = { 0 }, *other = g_new0(struct xr_profile, 1);

	for (uint32_t i = 0; i < G_N_ELEMENTS(functions); i++)
		functions[i] = (struct xr_function){ .index = i };
	for (uint32_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		const uint32_t reversed = G_N_ELEMENTS(functions) - 1 - i;

		for (uint64_t k = 0; k < UINT64_C(100) << i; k++)
			xr_profile_add_duration(&whole, xr_profile_stats(&whole, &functions[i]), k);
		for (uint64_t k = 0; k < UINT64_C(100) << reversed; k++) {
			struct xr_profile *profile = k % 3 ? &half : other;

			xr_profile_add_duration(profile,
						xr_profile_stats(profile, &functions[reversed]), k);
		}
	}
	xr_profile_join(&half, other, NULL);
	for (uint32_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		ck_assert_int_eq(xr_histogram_is_exact(&whole.stats[i].durations), i < 7);
		ck_assert_int_eq(xr_histogram_is_exact(&half.stats[i].durations), i < 7);
		for (enum xr_metric metric = XR_METRIC_P50; metric <= XR_METRIC_MAX; metric++)
			ck_assert_uint_eq(xr_stats_value(&half.stats[i], metric),
					  xr_stats_value(&whole.stats[i], metric));
	}
	xr_profile_fini(&whole);
	xr_profile_fini(&half);
}
END_TEST

XR_SUITE(index, an_id_list_holds_exactly_its_slots, no_answer_depends_on_the_index_or_the_cores,
	 an_index_that_is_cut_or_damaged_is_ignored,
	 a_false_index_with_a_good_checksum_does_no_harm,
	 helpers_that_meet_damage_leave_the_work_to_the_pass,
	 a_window_and_the_last_calls_are_found_without_reading_the_rest,
	 last_knows_the_time_after_tail_calls_in_the_chunks_that_it_skips,
	 helpers_do_the_work_on_a_sound_trace, chunks_without_a_wanted_call_are_not_read,
	 which_percentiles_are_exact_does_not_depend_on_the_order_of_calls)
