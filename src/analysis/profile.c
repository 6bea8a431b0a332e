#include "analysis/profile.h"

/* A function is hot and short if it meets all three limits. */
enum {
	SHORT_CALL_NS = 1000, /* its mean call is shorter than this */
	HOT_CALLS = 1000,     /* it has at least this many calls */
	HOT_ONE_IN = 1000,    /* it has at least one in this many of all calls */
};

/* Most traces have neither a schedule nor fibers, so this is allocated only when needed. */
struct xr_stats_states {
	struct xr_time_split split; /* of the calls in processes that have a schedule */
	uint64_t suspended_ns;
};

static struct xr_stats_states *states_of(struct xr_stats *stats)
{
	if (!stats->states)
		stats->states = g_new0(struct xr_stats_states, 1);
	return stats->states;
}

void xr_profile_grow(struct xr_profile *profile, uint32_t index)
{
	uint32_t count = index + index / 16 + 16;

	profile->stats = g_renew(struct xr_stats, profile->stats, count);
	memset(profile->stats + profile->count, 0,
	       (count - profile->count) * sizeof(*profile->stats));
	profile->count = count;
}

static uint64_t limit_at(unsigned index)
{
	return XR_HISTOGRAM_BUDGET >> (XR_PROFILE_LIMITS - 1 - index);
}

static uint64_t exact_limit(const struct xr_profile *profile)
{
	return XR_HISTOGRAM_BUDGET >> profile->halvings;
}

/* A histogram that exceeds one limit needs room for as many values again, up to the next. */
static unsigned halvings_to_fit(const struct xr_profile *profile, uint64_t budget)
{
	uint64_t values = 0;
	unsigned index = 0;

	while (index + 1 < XR_PROFILE_LIMITS &&
	       (values += profile->exceeding[index] * limit_at(index)) <= budget)
		index++;
	return XR_PROFILE_LIMITS - 1 - index;
}

/* Once the values do not all fit, storing many more of the hot functions' would only waste time. */
static void choose_limit(struct xr_profile *profile)
{
	if (halvings_to_fit(profile, XR_HISTOGRAM_BUDGET))
		profile->halvings = halvings_to_fit(profile, XR_HISTOGRAM_BUDGET / 8);
}

static void apply_limit(struct xr_profile *profile)
{
	for (uint32_t i = 0; i < profile->count; i++)
		if (profile->stats[i].durations.count > exact_limit(profile))
			xr_histogram_use_buckets(&profile->stats[i].durations);
}

void xr_profile_add_duration(struct xr_profile *profile, struct xr_stats *stats,
			     uint64_t duration_ns)
{
	struct xr_histogram *durations = &stats->durations;
	const unsigned halvings = profile->halvings;

	if (xr_histogram_try_add(durations, duration_ns))
		return;
	for (unsigned i = 0; xr_histogram_is_exact(durations) && i < XR_PROFILE_LIMITS; i++)
		if (durations->count == limit_at(i)) {
			profile->exceeding[i]++;
			choose_limit(profile);
		}
	if (profile->halvings != halvings)
		apply_limit(profile);
	if (durations->count >= exact_limit(profile))
		xr_histogram_use_buckets(durations);
	xr_histogram_add(durations, duration_ns, &(size_t){ SIZE_MAX });
}

/* Chooses the limit for the two profiles together. */
static void join_limits(struct xr_profile *profile, const struct xr_profile *other)
{
	memset(profile->exceeding, 0, sizeof(profile->exceeding));
	for (uint32_t i = 0; i < profile->count; i++) {
		uint64_t count = profile->stats[i].durations.count +
				 (i < other->count ? other->stats[i].durations.count : 0);

		for (unsigned k = 0; k < XR_PROFILE_LIMITS && count > limit_at(k); k++)
			profile->exceeding[k]++;
	}
	choose_limit(profile);
}

void xr_profile_join(void *data, void *forked, const struct xr_trace *trace G_GNUC_UNUSED)
{
	struct xr_profile *profile = data, *other = forked;

	if (other->count > profile->count)
		xr_profile_grow(profile, other->count - 1);
	join_limits(profile, other);
	for (size_t index = 0; index < other->count; index++) {
		const struct xr_stats *from = &other->stats[index];

		if (!from->function)
			continue;

		struct xr_stats *stats = xr_profile_stats(profile, from->function);

		stats->calls += from->calls;
		stats->total_ns += from->total_ns;
		stats->self_ns += from->self_ns;
		stats->unfinished_calls += from->unfinished_calls;
		stats->calls_without_entry += from->calls_without_entry;
		if (from->states) {
			xr_time_split_add(&states_of(stats)->split, &from->states->split);
			stats->states->suspended_ns += from->states->suspended_ns;
		}
		if (stats->durations.count + from->durations.count > exact_limit(profile))
			xr_histogram_use_buckets(&stats->durations);
		xr_histogram_merge(&stats->durations, &from->durations);
	}
	apply_limit(profile);
	xr_profile_fini(other);
	g_free(other);
}

void xr_profile_reset(void *data)
{
	xr_profile_fini(data);
	*(struct xr_profile *)data = (struct xr_profile){ 0 };
}

static __attribute__((noinline)) void
add_any_exit(struct xr_profile *profile, const struct xr_thread *thread, const struct xr_call *call)
{
	struct xr_stats *stats = xr_profile_stats(profile, call->function);
	uint64_t duration_ns = xr_call_duration_ns(call);

	stats->self_ns += call->self_ns;
	stats->total_ns += call->flags & XR_CALL_RECURSIVE ? 0 : duration_ns;
	if (!(call->flags & XR_CALL_RECURSIVE) && thread->process->schedule) {
		const struct xr_time_split split =
			xr_schedule_split(thread, call->start_ns, call->end_ns);

		xr_time_split_add(&states_of(stats)->split, &split);
	}
	if (G_LIKELY(!(call->flags & XR_CALL_PARTIAL))) {
		stats->calls++;
		xr_profile_add_duration(profile, stats, duration_ns);
		return;
	}
	if ((call->flags & (XR_CALL_RESUMED | XR_CALL_RECURSIVE | XR_CALL_ABANDONED)) ==
	    XR_CALL_RESUMED) {
		stats->total_ns += call->suspended_ns;
		states_of(stats)->suspended_ns += call->suspended_ns;
	}
	if (call->flags & XR_CALL_COMPLETED)
		xr_profile_add_duration(profile, stats, call->end_ns - call->entered_ns);
	stats->calls += !(call->flags & XR_CALL_REOPENED);
	stats->calls_without_entry +=
		(call->flags & (XR_CALL_REOPENED | XR_CALL_RESUMED)) == XR_CALL_REOPENED;
	stats->unfinished_calls += !!(call->flags & XR_CALL_UNFINISHED);
}

/* The common case calls no function, and so saves no registers. */
void xr_profile_add_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const uint64_t duration_ns = xr_call_duration_ns(call);
	const uint64_t total_ns = call->flags & XR_CALL_RECURSIVE ? 0 : duration_ns;
	struct xr_stats *stats =
		G_UNLIKELY(call->flags & XR_CALL_PARTIAL || thread->process->schedule)
			? NULL
			: xr_profile_try_add_duration(data, call->function_index, duration_ns);

	if (!stats) {
		add_any_exit(data, thread, call);
		return;
	}
	stats->calls++;
	stats->self_ns += call->self_ns;
	stats->total_ns += total_ns;
}

void xr_profile_add_stray_exit(void *data, struct xr_thread *thread G_GNUC_UNUSED,
			       const struct xr_call *call)
{
	xr_profile_stats(data, call->function)->calls_without_entry++;
}

static void *fork_profile(void *data G_GNUC_UNUSED, unsigned helpers G_GNUC_UNUSED)
{
	return g_new0(struct xr_profile, 1);
}

static void carry_call(void *data, struct xr_thread *thread G_GNUC_UNUSED, struct xr_call *call)
{
	xr_profile_stats(data, call->function)->self_ns += call->self_ns;
}

bool xr_profile_read(struct xr_profile *profile, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_sharing sharing = { fork_profile, carry_call, xr_profile_join,
							.reset = xr_profile_reset };
	static const struct xr_call_visitor visitor = { .exit = xr_profile_add_exit,
							.stray_exit = xr_profile_add_stray_exit,
							.sharing = &sharing };

	return xr_calls_read(trace, &visitor, profile, error);
}

GPtrArray *xr_profile_rows(const struct xr_profile *profile)
{
	GPtrArray *rows = g_ptr_array_new();

	for (uint32_t i = 0; i < profile->count; i++)
		if (profile->stats[i].function)
			g_ptr_array_add(rows, &profile->stats[i]);
	return rows;
}

void xr_profile_find_hot_short(const struct xr_profile *profile, GPtrArray *functions)
{
	g_autoptr(GPtrArray) rows = xr_profile_rows(profile);
	g_autoptr(GPtrArray) hot = g_ptr_array_new();
	uint64_t min_calls = xr_stats_sum(rows, XR_METRIC_CALLS) / HOT_ONE_IN;

	for (unsigned i = 0; i < rows->len; i++) {
		struct xr_stats *stats = rows->pdata[i];

		if (stats->calls >= MAX(HOT_CALLS, min_calls) &&
		    stats->total_ns / stats->calls < SHORT_CALL_NS)
			g_ptr_array_add(hot, stats);
	}
	xr_stats_sort(hot, XR_METRIC_CALLS);
	for (unsigned i = 0; i < hot->len; i++)
		g_ptr_array_add(functions, (void *)((struct xr_stats *)hot->pdata[i])->function);
}

void xr_profile_fini(struct xr_profile *profile)
{
	for (uint32_t i = 0; i < profile->count; i++) {
		xr_histogram_fini(&profile->stats[i].durations);
		g_free(profile->stats[i].states);
	}
	g_free(profile->stats);
}

struct xr_time_split xr_stats_split(const struct xr_stats *stats)
{
	struct xr_stats_states all = stats->states ? *stats->states : (struct xr_stats_states){ 0 };
	uint64_t *ns = all.split.ns;

	ns[XR_TIME_UNKNOWN] = stats->total_ns - all.suspended_ns - ns[XR_TIME_COMPUTING] -
			      ns[XR_TIME_BLOCKED] - ns[XR_TIME_PREEMPTED];
	return all.split;
}

uint64_t xr_stats_value(struct xr_stats *stats, enum xr_metric metric)
{
	if (metric == XR_METRIC_P50 || metric == XR_METRIC_P99)
		return xr_histogram_percentile(&stats->durations,
					       metric == XR_METRIC_P50 ? 50 : 99);
	if (metric == XR_METRIC_SELF || metric == XR_METRIC_TOTAL)
		return metric == XR_METRIC_SELF ? stats->self_ns : stats->total_ns;
	if (metric == XR_METRIC_CPU)
		return xr_stats_split(stats).ns[XR_TIME_COMPUTING];
	if (metric == XR_METRIC_BLOCKED || metric == XR_METRIC_PREEMPTED)
		return xr_stats_split(stats)
			.ns[metric == XR_METRIC_BLOCKED ? XR_TIME_BLOCKED : XR_TIME_PREEMPTED];
	return metric == XR_METRIC_CALLS ? stats->calls : stats->durations.max;
}

uint64_t xr_stats_sum(const GPtrArray *rows, enum xr_metric metric)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < rows->len; i++)
		sum += xr_stats_value(rows->pdata[i], metric);
	return sum;
}

bool xr_stats_know_cpu_time(const GPtrArray *rows)
{
	uint64_t unknown_ns = 0;

	for (unsigned i = 0; i < rows->len; i++)
		unknown_ns += xr_stats_split(rows->pdata[i]).ns[XR_TIME_UNKNOWN];
	return unknown_ns <= xr_stats_sum(rows, XR_METRIC_TOTAL) / 100;
}

struct ranked_stats {
	uint64_t value;
	struct xr_stats *stats;
};

static int largest_first(const void *left, const void *right)
{
	const struct ranked_stats *a = left, *b = right;

	return (a->value < b->value) - (a->value > b->value);
}

/* A percentile takes a walk over a histogram, so each value is worked out only once. */
void xr_stats_sort(GPtrArray *rows, enum xr_metric metric)
{
	g_autoptr(GArray) ranked =
		g_array_sized_new(FALSE, FALSE, sizeof(struct ranked_stats), rows->len);

	for (unsigned i = 0; i < rows->len; i++) {
		struct ranked_stats row = { xr_stats_value(rows->pdata[i], metric),
					    rows->pdata[i] };

		g_array_append_val(ranked, row);
	}
	g_array_sort(ranked, largest_first);
	for (unsigned i = 0; i < rows->len; i++)
		rows->pdata[i] = g_array_index(ranked, struct ranked_stats, i).stats;
}

static int by_name(const void *left, const void *right)
{
	const struct xr_stats *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->function->label, b->function->label);
}

void xr_stats_sort_by_name(GPtrArray *rows)
{
	g_ptr_array_sort(rows, by_name);
}

double xr_tracer_share(const struct xr_trace *trace)
{
	double tracer_ns = 0, span_ns = 0;

	for (unsigned i = 0; i < trace->processes->len; i++) {
		const struct xr_process *process = trace->processes->pdata[i];
		double event_ns = (double)process->numbers[XR_PROCESS_EVENT_PS] / 1000;

		if (!process->selected || event_ns == 0)
			continue;
		tracer_ns += event_ns * ((double)process->counts.events +
					 (double)process->counts.filtered_events);
		for (unsigned j = 0; j < process->threads->len; j++) {
			const struct xr_thread *thread = process->threads->pdata[j];

			span_ns +=
				thread->events ? (double)(thread->last_ns - thread->first_ns) : 0;
		}
	}
	return span_ns > 0 ? MIN(tracer_ns / span_ns, 1) : 0;
}
