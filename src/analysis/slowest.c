#include "analysis/slowest.h"

#include "analysis/followers.h"
#include "util/slots.h"

#include <malloc.h>

enum {
	SAMPLE_CALLS = 1024,
	ORDINAL_THREAD_SHIFT = 40,
	MOST_SHARERS = 250, /* with more, trees would be folded to too few stacks to be of use */
	LARGE_SEARCHES = 4, /* of many searches, few are for functions with large trees */
};

struct sampled {
	uint64_t ordinal;
	uint64_t start_ns;
	uint64_t duration_ns;
};

/* The matching call that is open on a thread. */
struct matched_call {
	/* Tells the call from other matching calls, alike in both passes. 0 if none is open. */
	uint64_t ordinal;
	uint32_t depth;
	struct xr_trie *trie;
	struct xr_slow_call *slow;
};

struct search {
	struct xr_slowest *slowest;
	GArray *open;	    /* struct matched_call, by thread */
	GArray *counts;	    /* uint64_t, by thread: its matching calls so far */
	GArray *periods;    /* struct xr_period: of the chosen calls, of all searches */
	unsigned functions; /* that have a matching call */
	uint64_t floor_ns;  /* a shorter call cannot be among the slowest */
	unsigned sharers;   /* how many searches divide the limit on stacks */
	size_t *budget;	    /* for exact durations; all searches share it */
	const struct xr_trace *trace;
	GRand *random;
	GHashTable *chosen;    /* by ordinal: a struct xr_slow_call, or NULL for a typical call */
	GHashTable *suspended; /* struct matched_call, by the call's serial number */
};

static struct xr_population *population_of(const struct search *search,
					   const struct xr_function *function)
{
	return XR_SLOT(search->slowest->populations, struct xr_population,
		       search->slowest->function ? 0 : function->index);
}

static struct matched_call *open_on(const struct search *search, const struct xr_thread *thread)
{
	return XR_SLOT(search->open, struct matched_call, thread->index);
}

static bool is_wanted(const struct search *search, const struct xr_function *function)
{
	if (search->slowest->function)
		return function == search->slowest->function;

	struct xr_population *population = population_of(search, function);

	if (G_UNLIKELY(!population->glob_tested)) {
		population->glob_tested = true;
		population->glob_matches = xr_function_matches(function, search->slowest->glob);
	}
	return population->glob_matches;
}

static bool wants(void *search, const struct xr_function *function)
{
	return is_wanted(search, function);
}

/* Each thread counts by itself, as the passes need not interleave the threads' entries alike. */
static uint64_t next_ordinal(struct search *search, const struct xr_thread *thread)
{
	return ((uint64_t)thread->index << ORDINAL_THREAD_SHIFT) +
	       ++*XR_SLOT(search->counts, uint64_t, thread->index);
}

/* Returns true, and fills in `open`, if the call matches and no matching call is open around it.
 * For a later slice of such a call, it fills in `open` as it was, and returns false. */
static bool open_if_matching(struct search *search, const struct xr_thread *thread,
			     struct matched_call *open, const struct xr_call *call)
{
	if (open->ordinal || !is_wanted(search, call->function))
		return false;

	g_autofree struct matched_call *saved = NULL;

	if (call->flags & XR_CALL_RESUMED)
		g_hash_table_steal_extended(search->suspended, (void *)call->serial, NULL,
					    (void **)&saved);
	*open = saved ? *saved : (struct matched_call){ .ordinal = next_ordinal(search, thread) };
	open->depth = call->depth;
	return !saved;
}

static void close_match(struct search *search, struct matched_call *open,
			const struct xr_call *call)
{
	if (call->flags & XR_CALL_SUSPENDED)
		g_hash_table_insert(search->suspended, (void *)call->serial,
				    g_memdup2(open, sizeof(*open)));
	*open = (struct matched_call){ 0 };
}

static int slowest_first(const void *left, const void *right)
{
	const struct xr_slow_call *a = left, *b = right;

	return (a->call.total_ns < b->call.total_ns) - (a->call.total_ns > b->call.total_ns);
}

static void keep_slowest(struct search *search)
{
	GArray *calls = search->slowest->calls;

	g_array_sort(calls, slowest_first);
	if (calls->len <= search->slowest->count)
		return;
	g_array_set_size(calls, (guint)search->slowest->count);
	search->floor_ns = g_array_index(calls, struct xr_slow_call, calls->len - 1).call.total_ns;
}

/* Reservoir sampling: every call is as likely to be in the sample as any other. */
static void add_to_sample(struct search *search, struct xr_population *population,
			  struct sampled call)
{
	uint64_t place = population->durations.count;

	if (!population->sample)
		population->sample = xr_slots_new(sizeof(call), NULL);
	if (place >= SAMPLE_CALLS)
		place = (uint64_t)(g_rand_double(search->random) * (double)(place + 1));
	if (place < SAMPLE_CALLS)
		*XR_SLOT(population->sample, struct sampled, (guint)place) = call;
	xr_histogram_add(&population->durations, call.duration_ns, search->budget);
}

struct xr_line xr_line_of_whole_call(const struct xr_call *call)
{
	struct xr_line line = xr_line_of_call(call);

	if (!(call->flags & XR_CALL_RESUMED))
		return line;
	line.start_ns = call->entered_ns;
	line.total_ns = line.max_ns = call->end_ns - call->entered_ns -
				      (call->flags & XR_CALL_ABANDONED ? call->suspended_ns : 0);
	line.flags &=
		~(uint32_t)(call->flags & XR_CALL_COMPLETED ? XR_CALL_PARTIAL : XR_CALL_RESUMED);
	return line;
}

static void rank(struct search *search, const struct xr_thread *thread, const struct xr_call *call,
		 uint64_t ordinal)
{
	struct xr_population *population = population_of(search, call->function);
	struct xr_line line = xr_line_of_whole_call(call);
	uint64_t duration_ns = line.total_ns;

	search->functions += !population->function;
	population->function = call->function;
	population->calls += !(call->flags & XR_CALL_REOPENED);
	if (xr_call_is_timed(call))
		add_to_sample(search, population,
			      (struct sampled){ ordinal, line.start_ns, duration_ns });
	if (duration_ns < search->floor_ns || call->flags & XR_CALL_SUSPENDED) {
		xr_line_clear(&line);
		return;
	}

	struct xr_slow_call slow = { thread, line, .ordinal = ordinal };

	g_array_append_val(search->slowest->calls, slow);
	if (search->slowest->calls->len / 2 > search->slowest->count)
		keep_slowest(search);
}

static void rank_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	open_if_matching(data, thread, open_on(data, thread), call);
}

static void rank_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct matched_call *open = open_on(data, thread);

	if (!open->ordinal || open->depth != call->depth)
		return;
	rank(data, thread, call, open->ordinal);
	close_match(data, open, call);
}

static void rank_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	if (!open_on(data, thread)->ordinal && is_wanted(data, call->function))
		rank(data, thread, call, 0);
}

static void merge_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct search *search = data;
	struct matched_call *open = open_on(search, thread);

	if (open_if_matching(search, thread, open, call) &&
	    g_hash_table_lookup_extended(search->chosen, (void *)open->ordinal, NULL,
					 (void **)&open->slow))
		open->trie = open->slow ? open->slow->trie
					: population_of(search, call->function)->typical;
	if (!open->trie)
		return;
	xr_merge_enter(open->trie, thread, call);
	if ((call->flags & (XR_CALL_YIELDED | XR_CALL_ABANDONED)) == XR_CALL_YIELDED &&
	    ((struct xr_node *)call->user)->depth < XR_MERGE_LEVELS) {
		struct xr_branch *wait =
			xr_trie_child(open->trie, (struct xr_node *)call->user, &xr_suspended);

		wait->calls++;
		wait->self_ns += call->suspended_ns;
	}
}

static void keep_lock_wait(struct xr_slow_call *slow, const struct xr_thread *thread,
			   const struct xr_call *call)
{
	struct xr_lock_call wait;

	if (!xr_lock_wait_of(thread, call, &wait))
		return;
	if (!slow->lock)
		slow->lock = xr_lock_cause_new(thread->process->trace);
	xr_paged_array_add(slow->lock->all_waits, &wait);
}

static void keep_values(struct xr_slow_call *slow, const struct xr_call *call)
{
	struct xr_line line = xr_line_of_whole_call(call);
	const struct xr_line *kept = (const struct xr_line *)slow->callees->data;
	unsigned index = 0;

	while (index < slow->callees->len && kept[index].function != call->function)
		index++;

	struct xr_line *longest = XR_SLOT(slow->callees, struct xr_line, index);

	line.calls = ++longest->calls;
	if (line.total_ns >= longest->total_ns) {
		xr_line_clear(longest);
		*longest = line;
	} else {
		xr_line_clear(&line);
	}
}

static void merge_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct matched_call *open = open_on(data, thread);

	if (open->trie) {
		xr_merge_exit(open->trie, thread, call);
		xr_split_tree_add_exit(open->trie, thread, call);
	}
	if (open->slow)
		keep_lock_wait(open->slow, thread, call);
	if (open->slow && open->depth != call->depth &&
	    (call->flags & (XR_CALL_VALUES | XR_CALL_SUSPENDED)) == XR_CALL_VALUES)
		keep_values(open->slow, call);
	if (!open->ordinal || open->depth != call->depth)
		return;
	/* The first pass did not see all the callees. */
	if (open->slow)
		open->slow->call.self_ns = call->self_ns + call->hidden_ns;
	close_match(data, open, call);
}

static void keep_longest_silence(void *data, struct xr_thread *thread,
				 const struct xr_function *function, uint64_t duration_ns)
{
	struct xr_slow_call *slow = open_on(data, thread)->slow;

	if (slow && duration_ns > slow->after_tail_ns) {
		slow->after_tail_ns = duration_ns;
		slow->tail_caller = function;
	}
}

/* Having a callback for stray exits and for markers affects which calls are selected. Both passes
 * must see the same calls, so both have these two. */
static void skip_stray_exit(void *data G_GNUC_UNUSED, struct xr_thread *thread G_GNUC_UNUSED,
			    const struct xr_call *call G_GNUC_UNUSED)
{
}

static void keep_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	struct xr_slow_call *slow = open_on(data, thread)->slow;

	if (slow && slow->marks->len < XR_SLOWEST_MARKS)
		g_ptr_array_add(slow->marks, xr_mark_new(marker));
	else if (slow)
		slow->omitted_marks++;
}

static int quickest_first(const void *left, const void *right)
{
	const struct sampled *a = left, *b = right;

	return (a->duration_ns > b->duration_ns) - (a->duration_ns < b->duration_ns);
}

/* The typical trees share one half of the limit on stacks, and the slow calls the other. */
static struct xr_trie *new_tree(const struct search *search, unsigned trees)
{
	return xr_split_tree_new(search->trace, 2 * MIN(trees * search->sharers, MOST_SHARERS));
}

static void want_period(struct search *search, uint64_t start_ns, uint64_t duration_ns)
{
	g_array_append_vals(search->periods,
			    &(struct xr_period){ start_ns, start_ns + duration_ns }, 1);
}

/* The slowest call of all is never typical, even where there are only two. */
static void choose_typical(struct search *search, struct xr_population *population)
{
	g_autoptr(GArray) sample = g_steal_pointer(&population->sample);

	population->has_slow_call = true;
	population->typical = new_tree(search, MIN(search->functions, search->slowest->calls->len));
	if (!sample)
		return;
	g_array_sort(sample, quickest_first);
	for (unsigned i = sample->len / 4; i < sample->len - (sample->len + 3) / 4; i++) {
		const struct sampled *call = &g_array_index(sample, struct sampled, i);
		void *key = (void *)call->ordinal;
		struct xr_slow_call *slow = g_hash_table_lookup(search->chosen, key);

		if (slow)
			slow->is_typical = true;
		else
			g_hash_table_insert(search->chosen, key, NULL);
		population->typical_calls++;
		want_period(search, call->start_ns, call->duration_ns);
	}
}

static void choose(struct search *search)
{
	GArray *calls = search->slowest->calls;

	keep_slowest(search);
	for (unsigned i = 0; i < calls->len; i++) {
		struct xr_slow_call *slow = &g_array_index(calls, struct xr_slow_call, i);

		slow->trie = new_tree(search, calls->len);
		slow->callees = xr_lines_new();
		slow->marks = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(search->chosen, (void *)slow->ordinal, slow);
		want_period(search, slow->call.start_ns, slow->call.total_ns);
	}
	for (unsigned i = 0; i < calls->len; i++) {
		struct xr_population *population = population_of(
			search, g_array_index(calls, struct xr_slow_call, i).call.function);

		if (!population->has_slow_call)
			choose_typical(search, population);
	}
}

static void explain(const struct search *search, struct xr_trace *trace)
{
	const GArray *calls = search->slowest->calls, *populations = search->slowest->populations;
	struct xr_slow_call *slow = (struct xr_slow_call *)calls->data;
	struct xr_population *all = (struct xr_population *)populations->data;

	for (unsigned i = 0; i < calls->len; i++) {
		slow[i].population = population_of(search, slow[i].call.function);
		/* With few calls, a slow call can also be in the middle half. */
		if (slow[i].is_typical)
			xr_merge_add(slow[i].population->typical, slow[i].trie, trace);
		xr_merge_note_folding(slow[i].trie, trace);
	}
	for (unsigned i = 0; i < populations->len; i++)
		if (all[i].typical) {
			xr_merge_finish(all[i].typical);
			xr_merge_note_folding(all[i].typical, trace);
		}
	for (unsigned i = 0; i < calls->len; i++) {
		xr_slow_call_explain(&slow[i], search->slowest->min_ppm);
		g_clear_pointer(&slow[i].trie, xr_trie_free);
	}
	for (unsigned i = 0; i < populations->len; i++)
		g_clear_pointer(&all[i].typical, xr_trie_free);
}

static bool explain_locks(const struct xr_slowest *each, unsigned count, struct xr_trace *trace,
			  GError **error)
{
	g_autoptr(GPtrArray) waiters = g_ptr_array_new(), causes = g_ptr_array_new();

	for (const struct xr_slowest *slowest = each; slowest < each + count; slowest++)
		for (unsigned i = 0; i < slowest->calls->len; i++) {
			struct xr_slow_call *slow =
				&g_array_index(slowest->calls, struct xr_slow_call, i);

			if (slow->lock) {
				g_ptr_array_add(waiters, slow);
				g_ptr_array_add(causes, slow->lock);
			}
		}
	if (!xr_lock_causes_read(causes, trace, error))
		return false;
	for (unsigned i = 0; i < waiters->len; i++)
		xr_slow_call_weigh_lock(waiters->pdata[i]);
	return true;
}

static void clear_call(void *slot)
{
	struct xr_slow_call *slow = slot;

	xr_line_clear(&slow->call);
	g_clear_pointer(&slow->lines, g_array_unref);
	g_clear_pointer(&slow->callees, g_array_unref);
	g_clear_pointer(&slow->marks, g_ptr_array_unref);
	xr_trie_free(slow->trie);
	xr_lock_cause_free(slow->lock);
}

static void clear_population(void *slot)
{
	struct xr_population *population = slot;

	xr_histogram_fini(&population->durations);
	g_clear_pointer(&population->sample, g_array_unref);
	xr_trie_free(population->typical);
}

static void search_init(struct search *search, struct xr_slowest *slowest, unsigned searches,
			GArray *periods, size_t *budget, const struct xr_trace *trace)
{
	*search = (struct search){
		slowest,
		xr_slots_new(sizeof(struct matched_call), NULL),
		xr_slots_new(sizeof(uint64_t), NULL),
		periods,
		.sharers = MIN(searches, LARGE_SEARCHES),
		.budget = budget,
		.trace = trace,
		.random = g_rand_new_with_seed(1),
		.chosen = g_hash_table_new(NULL, NULL),
		.suspended = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	slowest->calls = xr_slots_new(sizeof(struct xr_slow_call), clear_call);
	slowest->populations = xr_slots_new(sizeof(struct xr_population), clear_population);
}

static void search_fini(struct search *search)
{
	g_array_unref(search->open);
	g_array_unref(search->counts);
	g_rand_free(search->random);
	g_hash_table_unref(search->chosen);
	g_hash_table_unref(search->suspended);
}

static bool is_merging(void *data, const struct xr_thread *thread)
{
	return open_on(data, thread)->trie != NULL;
}

static bool read_pass(struct search *searches, unsigned count,
		      const struct xr_call_visitor *visitor, struct xr_trace *trace, GError **error)
{
	if (count == 1)
		return xr_calls_read(trace, visitor, searches, error);

	g_autofree struct xr_follower *list = g_new(struct xr_follower, count);

	for (unsigned i = 0; i < count; i++)
		list[i] = (struct xr_follower){ searches[i].slowest->function, &searches[i] };
	return xr_followers_read(&(struct xr_followers){ list, count, visitor, is_merging }, trace,
				 error);
}

bool xr_slowest_read_each(struct xr_slowest *each, unsigned count, struct xr_trace *trace,
			  GError **error)
{
	static const struct xr_call_visitor ranking = { rank_entry, rank_exit, rank_stray_exit,
							.marker = keep_marker, .wants = wants };
	g_autoptr(GArray) periods = xr_slots_new(sizeof(struct xr_period), NULL);
	const struct xr_call_visitor merging = { merge_entry,
						 merge_exit,
						 skip_stray_exit,
						 .marker = keep_marker,
						 .after_tail = keep_longest_silence,
						 .wants = wants,
						 .wanted_periods = periods };
	g_autofree struct search *searches = g_new(struct search, count);
	size_t budget = XR_HISTOGRAM_BUDGET;
	bool found = false;

	for (unsigned i = 0; i < count; i++)
		search_init(&searches[i], &each[i], count, periods, &budget, trace);

	bool good = read_pass(searches, count, &ranking, trace, error);

	for (unsigned i = 0; good && i < count; i++) {
		choose(&searches[i]);
		g_array_set_size(searches[i].counts, 0);
		g_hash_table_remove_all(searches[i].suspended);
		found |= each[i].calls->len > 0;
	}
	malloc_trim(0); /* the trees cannot reuse what helper threads have freed */
	good = good && (!found || read_pass(searches, count, &merging, trace, error));
	for (unsigned i = 0; i < count; i++) {
		if (good)
			explain(&searches[i], trace);
		search_fini(&searches[i]);
	}
	return good && explain_locks(each, count, trace, error);
}

bool xr_slowest_read(struct xr_slowest *slowest, struct xr_trace *trace, GError **error)
{
	return xr_slowest_read_each(slowest, 1, trace, error);
}

void xr_slowest_fini(struct xr_slowest *slowest)
{
	g_clear_pointer(&slowest->calls, g_array_unref);
	g_clear_pointer(&slowest->populations, g_array_unref);
}
