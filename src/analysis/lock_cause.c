#include "analysis/lock_cause.h"

#include "trace/variables.h"

enum {
	FRAMES_WITHOUT_RELEASE = 3, /* of a path, where no release shows where it should start */
};

/* A hold of the chosen holder. */
struct held_span {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t before_ns; /* the length of all earlier spans */
};

/* The search for what one cause's holder was doing. */
struct holder_query {
	struct xr_lock_cause *cause;
	const struct xr_process *process;
	const struct xr_node *release_stack; /* of its longest hold; may be NULL */
	struct xr_paged_array *spans;	     /* struct held_span */
	uint64_t exact_ns;		     /* of the spans */
	uint64_t longest_ns;
	uint64_t others_end_ns; /* of the latest hold of any other thread */
	GHashTable *times;	/* from a stack's node to the nanoseconds within the spans */
};

struct holder_search {
	struct xr_contention contention;
	GArray *queries;
};

struct xr_lock_cause *xr_lock_cause_new(const struct xr_trace *trace)
{
	struct xr_lock_cause *cause = g_new0(struct xr_lock_cause, 1);

	cause->all_waits = xr_paged_array_new(trace->page_file, sizeof(struct xr_lock_call), 0);
	cause->path = g_ptr_array_new();
	return cause;
}

void xr_lock_cause_free(struct xr_lock_cause *cause)
{
	if (!cause)
		return;
	xr_paged_array_free(cause->all_waits);
	g_ptr_array_unref(cause->path);
	g_free(cause->name);
	g_free(cause);
}

/* Adds to the key's sum in a table of nanoseconds, and returns the new sum. */
static uint64_t add_time(GHashTable *times, const void *key, uint64_t duration_ns)
{
	uint64_t sum_ns = (uintptr_t)g_hash_table_lookup(times, key) + duration_ns;

	g_hash_table_insert(times, (void *)key, (void *)sum_ns);
	return sum_ns;
}

static struct xr_lock_call wait_at(const struct xr_lock_cause *cause, uint64_t index)
{
	return XR_PAGED_AT(cause->all_waits, struct xr_lock_call, index);
}

static void choose_lock(struct xr_lock_cause *cause)
{
	g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);

	for (uint64_t i = 0; i < xr_paged_array_length(cause->all_waits); i++) {
		const struct xr_lock_call wait = wait_at(cause, i);
		uint64_t sum_ns =
			add_time(times, (void *)wait.address, wait.end_ns - wait.start_ns);

		if (sum_ns < cause->wait_ns)
			continue;
		cause->wait_ns = sum_ns;
		cause->address = wait.address;
		cause->type = wait.type;
	}
}

/* Passes on the holds of all the waits for the chosen lock. Sets `waits` and `waking_ns`. */
static void visit_holds(struct xr_lock_cause *cause, const struct xr_contention *contention,
			xr_hold_sink *take, void *data)
{
	cause->waits = cause->waking_ns = 0;
	for (uint64_t i = 0; i < xr_paged_array_length(cause->all_waits); i++) {
		const struct xr_lock_call wait = wait_at(cause, i);

		if (wait.address != cause->address)
			continue;
		cause->waits++;
		cause->waking_ns += xr_contention_holds(contention, &wait, take, data);
	}
}

struct holder_tally {
	struct xr_lock_cause *cause;
	GHashTable *times; /* by tid */
	uint64_t longest_ns;
};

static void tally_hold(void *data, const struct xr_hold *hold)
{
	struct holder_tally *tally = data;

	if (!hold->tid)
		return;

	uint64_t sum_ns =
		add_time(tally->times, GUINT_TO_POINTER(hold->tid), hold->end_ns - hold->start_ns);

	if (sum_ns >= tally->longest_ns) {
		tally->longest_ns = sum_ns;
		tally->cause->holder_tid = hold->tid;
	}
}

/* Chooses the thread that kept the lock for longest after the previous unlock. */
static void choose_holder(struct xr_lock_cause *cause, const struct xr_contention *contention)
{
	g_autoptr(GHashTable) times = g_hash_table_new(NULL, NULL);
	struct holder_tally tally = { cause, times, 0 };

	visit_holds(cause, contention, tally_hold, &tally);
	cause->other_holders = g_hash_table_size(times) - (cause->holder_tid != 0);
}

/* The time before `counted_ns` is left out, so that holds which overlap are counted once. */
static uint64_t earliest_start(const struct xr_hold *hold, uint64_t counted_ns)
{
	return CLAMP(counted_ns, hold->earliest_ns, hold->start_ns);
}

static void keep_holders_span(struct holder_query *query, const struct xr_hold *hold)
{
	const struct held_span *last = xr_paged_array_last(query->spans);
	const struct held_span span = { earliest_start(hold, last ? last->end_ns : 0), hold->end_ns,
					query->cause->held_ns };
	const uint64_t duration_ns = span.end_ns - span.start_ns;

	xr_paged_array_add(query->spans, &span);
	query->cause->held_ns += duration_ns;
	query->exact_ns += hold->is_exact ? duration_ns : 0;
	if (duration_ns >= query->longest_ns) {
		query->longest_ns = duration_ns;
		query->cause->saw_release = hold->release.thread;
		query->release_stack = hold->release.stack;
	}
}

static void time_hold(void *data, const struct xr_hold *hold)
{
	struct holder_query *query = data;

	if (hold->tid == query->cause->holder_tid) {
		keep_holders_span(query, hold);
	} else if (hold->tid) {
		query->cause->others_held_ns +=
			hold->end_ns - earliest_start(hold, query->others_end_ns);
		query->others_end_ns = hold->end_ns;
	}
}

/* A few short holds that are not exact do not make the answer inexact. */
static struct holder_query make_query(struct xr_lock_cause *cause,
				      const struct xr_contention *contention)
{
	struct holder_query query = { cause, wait_at(cause, 0).thread->process,
				      .spans = xr_paged_array_new(contention->page_file,
								  sizeof(struct held_span), 1),
				      .times = g_hash_table_new(NULL, NULL) };

	if (cause->holder_tid)
		visit_holds(cause, contention, time_hold, &query);
	cause->is_exact = query.exact_ns >= cause->held_ns - cause->held_ns / 10;
	return query;
}

static void clear_query(void *slot)
{
	struct holder_query *query = slot;

	xr_paged_array_free(query->spans);
	g_hash_table_unref(query->times);
}

/* How much of the spans lies before that time. */
static uint64_t held_until(const struct xr_paged_array *spans, uint64_t time_ns)
{
	const uint64_t count = xr_paged_array_count_below(spans, &time_ns);

	if (count == 0)
		return 0;

	const struct held_span *span = xr_paged_array_at(spans, count - 1);

	return span->before_ns + MIN(time_ns, span->end_ns) - span->start_ns;
}

static void time_holders_call(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct holder_search *search = data;
	uint64_t end_ns = call->flags & XR_CALL_OPEN ? UINT64_MAX : call->end_ns;

	for (unsigned i = 0; i < search->queries->len; i++) {
		const struct holder_query *query =
			&g_array_index(search->queries, struct holder_query, i);

		if (query->cause->holder_tid != thread->tid || query->process != thread->process)
			continue;

		uint64_t overlap_ns =
			held_until(query->spans, end_ns) - held_until(query->spans, call->start_ns);

		if (overlap_ns)
			add_time(query->times, xr_contention_stack(&search->contention, call),
				 overlap_ns);
	}
}

static const struct xr_node *common_caller(const struct xr_node *a, const struct xr_node *b)
{
	while (a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a;
}

/* A hold with no known start may have begun just before its release. So what the thread did earlier
 * is believed only under the function that released, or under its caller if that is a wrapper, and
 * only if the thread was not waiting for work or for a lock. */
static bool may_have_held_in(const struct holder_query *query, const struct xr_node *node)
{
	enum xr_wait_type type = xr_wait_type(((const struct xr_function *)node->key)->id);

	if (query->cause->is_exact || query->cause->type == XR_WAIT_CONDITION ||
	    !query->release_stack)
		return true;

	uint32_t shared_depth = common_caller(node, query->release_stack)->depth;

	return shared_depth && shared_depth + 1 >= query->release_stack->depth &&
	       type != XR_WAIT_POLL && !xr_wait_is_for_lock(type);
}

/* The stacks that each take over half of the time lie on one path. */
static void find_path(const struct holder_query *query)
{
	const struct xr_node *deepest = NULL, *node;
	GHashTableIter times;
	void *time_ns;

	g_hash_table_iter_init(&times, query->times);
	while (g_hash_table_iter_next(&times, (void **)&node, &time_ns))
		if ((uintptr_t)time_ns > query->cause->held_ns / 2 &&
		    (!deepest || node->depth > deepest->depth))
			deepest = node;
	if (query->release_stack)
		query->cause->releaser = query->release_stack->key;
	if (!deepest || !may_have_held_in(query, deepest))
		return;

	uint32_t first_depth =
		query->release_stack
			? common_caller(deepest, query->release_stack)->depth
			: deepest->depth + 1 - MIN(deepest->depth, FRAMES_WITHOUT_RELEASE);

	/* A library call alone would not say who made it. */
	first_depth = MAX(
		MIN(first_depth,
		    deepest->depth - xr_is_wait_id(((const struct xr_function *)deepest->key)->id)),
		1);
	for (node = deepest; node->depth >= first_depth; node = node->parent)
		g_ptr_array_insert(query->cause->path, 0, (void *)node->key);
}

bool xr_lock_causes_read(const GPtrArray *causes, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = time_holders_call };
	g_autoptr(GArray) queries = g_array_new(FALSE, FALSE, sizeof(struct holder_query));
	struct holder_search search = { .queries = queries };

	if (causes->len == 0)
		return true;
	g_array_set_clear_func(queries, clear_query);
	xr_contention_init(&search.contention);

	bool good = xr_contention_read(&search.contention, trace, error);

	for (unsigned i = 0; good && i < causes->len; i++) {
		struct xr_lock_cause *cause = causes->pdata[i];

		choose_lock(cause);
		choose_holder(cause, &search.contention);

		struct holder_query query = make_query(cause, &search.contention);

		cause->name = xr_variable_name(query.process, cause->address);
		g_array_append_val(queries, query);
	}
	good = good && xr_contention_visit_all(trace, &visitor, &search, error);
	for (unsigned i = 0; good && i < queries->len; i++)
		find_path(&g_array_index(queries, struct holder_query, i));
	xr_contention_fini(&search.contention);
	return good;
}
