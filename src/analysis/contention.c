#include "analysis/contention.h"

#include "analysis/merge.h"
#include "util/slots.h"
#include "util/sorted_records.h"

enum {
	TAIL_CALL_NS =
		10000, /* a tail call reaches a lock function sooner, even with cold caches */
	RELEASE_KEY_WORDS = 3,
};

/* A thread's latest call, if it ended with a tail call. */
struct tail_call {
	const struct xr_function *function;
	uint32_t depth;
	uint64_t end_ns;
};

static int by_process_and_time(const void *left, const void *right)
{
	struct xr_release a, b;

	memcpy(&a, left, sizeof(a));
	memcpy(&b, right, sizeof(b));
	if (a.process_index != b.process_index)
		return a.process_index < b.process_index ? -1 : 1;
	return (a.time_ns > b.time_ns) - (a.time_ns < b.time_ns);
}

void xr_contention_init(struct xr_contention *contention)
{
	struct xr_page_file *page_file = xr_page_file_new();

	*contention = (struct xr_contention){
		page_file,
		xr_trie_new(sizeof(struct xr_node)),
		xr_slots_new(sizeof(struct tail_call), NULL),
		xr_sorted_records_new(0),
		xr_paged_array_new(page_file, sizeof(struct xr_release), RELEASE_KEY_WORDS),
	};
	xr_sorted_records_break_ties(contention->unsorted, by_process_and_time);
}

void xr_contention_fini(struct xr_contention *contention)
{
	g_clear_pointer(&contention->releases, xr_paged_array_free);
	g_clear_pointer(&contention->unsorted, xr_sorted_records_free);
	g_clear_pointer(&contention->page_file, xr_page_file_free);
	g_clear_pointer(&contention->stacks, xr_trie_free);
	g_clear_pointer(&contention->tail_calls, g_array_unref);
}

bool xr_lock_wait_of(const struct xr_thread *thread, const struct xr_call *call,
		     struct xr_lock_call *wait)
{
	enum xr_wait_type type = xr_wait_type(call->id);

	if (!(call->flags & XR_CALL_ARGUMENT) || !xr_wait_is_for_lock(type))
		return false;
	*wait = (struct xr_lock_call){ thread,
				       call->argument,
				       call->start_ns,
				       call->end_ns,
				       type == XR_WAIT_CONDITION ? 0
								 : (uint32_t)call->second_argument,
				       type,
				       call->flags & XR_CALL_OPEN };
	if (wait->is_open)
		wait->end_ns = MAX(wait->end_ns, thread->process->last_ns);
	return true;
}

void xr_contention_add_release(struct xr_contention *contention, const struct xr_thread *thread,
			       const struct xr_call *call, const struct xr_node *stack)
{
	enum xr_wait_type type = xr_wait_type(call->id);
	bool is_condition = type == XR_WAIT_CONDITION;

	if (!(call->flags & XR_CALL_ARGUMENT) || call->flags & XR_CALL_REOPENED ||
	    !(is_condition || xr_wait_is_release(type)))
		return;

	const struct xr_release release = { is_condition ? call->second_argument : call->argument,
					    thread->process->index, call->start_ns, thread, stack };

	xr_sorted_records_add(contention->unsorted, release.address, &release, sizeof(release), "");
}

static struct xr_node *callee_node(struct xr_trie *stacks, struct xr_node *caller,
				   const struct xr_function *function)
{
	return xr_trie_child(stacks, caller->depth < XR_MERGE_LEVELS ? caller : caller->parent,
			     function);
}

struct xr_node *xr_contention_stack(struct xr_contention *contention, struct xr_call *call)
{
	g_autoptr(GPtrArray) unknown = g_ptr_array_new();

	for (; call && !call->user; call = xr_call_parent(call))
		g_ptr_array_add(unknown, call);

	struct xr_node *node = call ? (struct xr_node *)call->user : contention->stacks->root;

	for (unsigned i = unknown->len; i-- > 0;) {
		call = unknown->pdata[i];
		node = callee_node(contention->stacks, node, call->function);
		call->user = (uintptr_t)node;
	}
	return node;
}

const struct xr_node *xr_contention_exit(struct xr_contention *contention,
					 const struct xr_thread *thread, const struct xr_call *call)
{
	struct tail_call *latest = XR_SLOT(contention->tail_calls, struct tail_call, thread->index);
	struct xr_node *callers = xr_is_wait_id(call->id) && call->flags & XR_CALL_ARGUMENT
					  ? xr_contention_stack(contention, xr_call_parent(call))
					  : NULL;

	if (callers && latest->function && latest->depth == call->depth &&
	    call->start_ns - latest->end_ns < TAIL_CALL_NS)
		callers = callee_node(contention->stacks, callers, latest->function);
	*latest = (struct tail_call){ call->flags & XR_CALL_TAIL ? call->function : NULL,
				      call->depth, call->end_ns };
	return callers;
}

bool xr_contention_visit_all(struct xr_trace *trace, const struct xr_call_visitor *visitor,
			     void *data, GError **error)
{
	const struct xr_selection selection = trace->options.selection;
	const struct xr_counts counts = trace->counts;

	trace->options.selection = (struct xr_selection){ selection.processes, selection.threads,
							  .every_thread = true };

	bool good = xr_calls_read(trace, visitor, data, error);

	trace->options.selection = selection;
	trace->counts = counts;
	return good;
}

static void keep_release(void *data, struct xr_thread *thread, struct xr_call *call)
{
	xr_contention_add_release(data, thread, call, xr_contention_exit(data, thread, call));
}

bool xr_contention_read(struct xr_contention *contention, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = keep_release };

	return xr_contention_visit_all(trace, &visitor, contention, error) &&
	       xr_contention_sort(contention, error);
}

static void take_sorted(const char *record, void *releases)
{
	xr_paged_array_add(releases, record);
}

bool xr_contention_sort(struct xr_contention *contention, GError **error)
{
	bool good = xr_sorted_records_read(contention->unsorted, take_sorted, contention->releases,
					   error);

	g_clear_pointer(&contention->unsorted, xr_sorted_records_free);
	return good;
}

/* The index of the first release of the wait's lock from that time on, or of what follows them. */
static uint64_t first_from(const struct xr_contention *contention, const struct xr_lock_call *wait,
			   uint64_t time_ns)
{
	const uint64_t key[RELEASE_KEY_WORDS] = { wait->address, wait->thread->process->index,
						  time_ns };

	return xr_paged_array_count_below(contention->releases, key);
}

bool xr_contention_last_release(const struct xr_contention *contention,
				const struct xr_lock_call *wait, struct xr_release *release)
{
	const uint64_t end = first_from(contention, wait, wait->end_ns);

	if (end <= first_from(contention, wait, wait->start_ns))
		return false;
	*release = XR_PAGED_AT(contention->releases, struct xr_release, end - 1);
	return true;
}

uint64_t xr_contention_holds(const struct xr_contention *contention,
			     const struct xr_lock_call *wait, xr_hold_sink *take, void *data)
{
	struct xr_hold hold = { .tid = wait->holder_tid,
				.start_ns = wait->start_ns,
				.end_ns = wait->end_ns,
				.is_exact = wait->is_open,
				.earliest_ns = wait->start_ns };
	const bool waits_for_readers = wait->type == XR_WAIT_WRITE_LOCK && !wait->holder_tid;
	uint64_t first = first_from(contention, wait, wait->start_ns);
	const uint64_t end = first_from(contention, wait, wait->end_ns);
	const bool is_one = end == first + 1;

	if (end <= first) {
		take(data, &hold);
		return 0;
	}
	if (wait->type == XR_WAIT_CONDITION)
		first = end - 1;
	for (uint64_t i = first; i < end; i++) {
		hold.release = XR_PAGED_AT(contention->releases, struct xr_release, i);
		hold.tid = hold.release.thread->tid;
		hold.end_ns = hold.release.time_ns;
		/* With no holder on record, one release can only be that of the first holder. */
		hold.is_exact =
			i == first && (wait->holder_tid ? hold.tid == wait->holder_tid : is_one);
		take(data, &hold);
		hold.start_ns = hold.end_ns;
		if (!waits_for_readers)
			hold.earliest_ns = hold.end_ns;
	}
	if (!wait->is_open)
		return wait->end_ns - hold.end_ns;
	/* It never got the lock, so some other thread did. */
	take(data, &(struct xr_hold){ .start_ns = hold.start_ns, .end_ns = wait->end_ns });
	return 0;
}
