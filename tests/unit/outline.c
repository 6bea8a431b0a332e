/* Random call trees: however they are folded, merged or pruned, no call and no time goes astray. */
#include "analysis/merge.h"
#include "suite.h"
#include "trace/series.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SEEDS = 100,
	STEPS = 400,
	LEVELS = 5,
};

static struct xr_trace *open_random_trace(guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	int fd = memfd_create("trace", MFD_CLOEXEC), stack[LEVELS], depth = 0, tsc = 0;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	GPtrArray *logs = g_ptr_array_new();

	dprintf(fd, "header: { version: 3, type: 0, constant-tsc: true, nonstop-tsc: true, "
		    "cycle-frequency: 1000000000 }\nrecords:\n");
	for (int step = 0; step < STEPS; step++) {
		bool enters = depth == 0 || (depth < LEVELS && g_rand_int_range(random, 0, 5) < 2);

		if (enters)
			stack[depth++] = g_rand_int_range(random, 1, 2 + (int)seed % 3);
		dprintf(fd,
			"  - { type: 0, func-id: %d, cpu: 0, thread: 1, kind: function-%s, tsc: %d "
			"}\n",
			stack[depth - 1], enters ? "enter" : "exit",
			tsc += g_rand_int_range(random, 1, 100));
		depth -= !enters;
	}
	g_ptr_array_add(logs, xr_log_open(path, XR_FORMAT_YAML, NULL));
	ck_assert_ptr_nonnull(logs->pdata[0]);
	return xr_trace_open(xr_series_group(logs), &(struct xr_trace_options){ 0 });
}

/* Takes each line off the branch of its stack. */
static void subtract(struct xr_trie *trie, const GArray *lines)
{
	struct xr_node *path[LEVELS + 1] = { trie->root };

	for (unsigned i = 0; i < lines->len; i++) {
		const struct xr_line *line = &g_array_index(lines, struct xr_line, i);
		struct xr_branch *branch = xr_trie_child(trie, path[line->depth], line->function);

		branch->calls -= line->calls;
		branch->total_ns -= line->total_ns;
		branch->self_ns -= line->self_ns;
		path[line->depth + 1] = &branch->node;
	}
}

START_TEST(folded_lines_add_up_to_the_merged_tree)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		struct xr_trace *trace = open_random_trace(seed);
		struct xr_outline outline = { .fold = true };
		struct xr_trie *trie = xr_merge_new();

		ck_assert(xr_outline_read(&outline, trace, NULL) &&
			  xr_merge_read(trie, trace, NULL));
		ck_assert_uint_lt(outline.lines, STEPS / 2);
		subtract(trie, xr_outline_lines(&outline, trace->threads->pdata[0]));
		for (unsigned i = 1; i < trie->nodes->len; i++) {
			const struct xr_branch *left = trie->nodes->pdata[i];

			ck_assert_msg(!left->calls && !left->total_ns && !left->self_ns, "seed %u",
				      seed);
		}
		xr_trie_free(trie);
		xr_outline_fini(&outline);
		xr_trace_close(trace);
	}
}
END_TEST

static unsigned count_calls_of(const GArray *lines, uint64_t least_ns)
{
	unsigned count = 0;

	for (unsigned i = 0; i < lines->len; i++) {
		const struct xr_line *line = &g_array_index(lines, struct xr_line, i);

		count += line->function && line->total_ns >= least_ns;
	}
	return count;
}

START_TEST(pruning_keeps_exactly_the_calls_that_reach_the_cutoff)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		struct xr_trace *trace = open_random_trace(seed);
		struct xr_outline outline = { 0 };
		uint64_t cutoff_ns = 5 * seed;

		ck_assert(xr_outline_read(&outline, trace, NULL));

		GArray *lines = xr_outline_lines(&outline, trace->threads->pdata[0]);
		unsigned expected = count_calls_of(lines, cutoff_ns);

		xr_lines_prune(lines, cutoff_ns);
		ck_assert_uint_eq(count_calls_of(lines, 0), expected);
		ck_assert_uint_eq(count_calls_of(lines, cutoff_ns), expected);
		xr_outline_fini(&outline);
		xr_trace_close(trace);
	}
}
END_TEST

XR_SUITE(outline, folded_lines_add_up_to_the_merged_tree,
	 pruning_keeps_exactly_the_calls_that_reach_the_cutoff)
