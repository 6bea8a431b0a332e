#include "analysis/contention.h"

#include "analysis/merge.h"
#include "util/slots.h"

enum {
	TAIL_CALL_NS =
		10000, /* a tail call reaches a lock function sooner, even with cold caches */
};

/* A thread's latest call, if it ended with a tail call. */
struct tail_call {
	const struct xr_function *function;
	uint32_t depth;
	uint64_t end_ns;
};

void xr_contention_init(struct xr_contention *contention)
{
	*contention =
		(struct xr_contention){ g_array_new(FALSE, FALSE, sizeof(struct xr_lock_call)),
					xr_trie_new(sizeof(struct xr_node)),
					xr_slots_new(sizeof(struct tail_call), NULL) };
}

void xr_contention_fini(struct xr_contention *contention)
{
	g_clear_pointer(&contention->releases, g_array_unref);
	g_clear_pointer(&contention->stacks, xr_trie_free);
	g_clear_pointer(&contention->tail_calls, g_array_unref);
}

bool xr_lock_wait_of(const struct xr_thread *thread, const struct xr_call *call,
		     struct xr_lock_call *wait)
{
	enum xr_wait_type type = xr_wait_type(call->id);

	if (!(call->flags & XR_CALL_ARGUMENT) || !xr_wait_is_for_lock(type))
		return false;
	*wait = (struct xr_lock_call){
		thread,		NULL,
		call->argument, call->start_ns,
		call->end_ns,	type == XR_WAIT_CONDITION ? 0 : (uint32_t)call->second_argument,
		type,		call->flags & XR_CALL_OPEN
	};
	if (wait->is_open)
		wait->end_ns = MAX(wait->end_ns, thread->process->last_ns);
	return true;
}

bool xr_lock_release_of(const struct xr_thread *thread, const struct xr_call *call,
			struct xr_lock_call *release)
{
	enum xr_wait_type type = xr_wait_type(call->id);
	bool is_condition = type == XR_WAIT_CONDITION;

	if (!(call->flags & XR_CALL_ARGUMENT) || call->flags & XR_CALL_REOPENED ||
	    !(is_condition || xr_wait_is_release(type)))
		return false;
	*release = (struct xr_lock_call){ thread,
					  NULL,
					  is_condition ? call->second_argument : call->argument,
					  call->start_ns,
					  call->start_ns,
					  .type = type };
	return true;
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
	struct xr_contention *contention = data;
	const struct xr_node *callers = xr_contention_exit(contention, thread, call);
	struct xr_lock_call release;

	if (!xr_lock_release_of(thread, call, &release))
		return;
	release.stack = callers;
	g_array_append_val(contention->releases, release);
}

bool xr_contention_read(struct xr_contention *contention, struct xr_trace *trace, GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = keep_release };
	bool good = xr_contention_visit_all(trace, &visitor, contention, error);

	xr_contention_sort(contention);
	return good;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_lock(const struct xr_lock_call *a, const struct xr_lock_call *b)
{
	int order = compare(a->thread->process->index, b->thread->process->index);

	return order ? order : compare(a->address, b->address);
}

static int by_lock_and_time(const void *left, const void *right)
{
	const struct xr_lock_call *a = left, *b = right;

	return by_lock(a, b) ? by_lock(a, b) : compare(a->start_ns, b->start_ns);
}

void xr_contention_sort(struct xr_contention *contention)
{
	g_array_sort(contention->releases, by_lock_and_time);
}

/* The index of the first release that does not sort before `key`. */
static unsigned first_from(const GArray *releases, const struct xr_lock_call *key)
{
	unsigned low = 0, high = releases->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (by_lock_and_time(&g_array_index(releases, struct xr_lock_call, middle), key) <
		    0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void xr_contention_holds(const struct xr_contention *contention, const struct xr_lock_call *wait,
			 GArray *holds)
{
	struct xr_hold hold = { NULL,	      wait->holder_tid, wait->start_ns,
				wait->end_ns, wait->is_open,	wait->start_ns };
	bool waits_for_readers = wait->type == XR_WAIT_WRITE_LOCK && !wait->holder_tid;
	struct xr_lock_call after = *wait;

	after.start_ns = wait->end_ns;

	unsigned first = first_from(contention->releases, wait);
	unsigned end = first_from(contention->releases, &after);
	bool is_one = end == first + 1;

	g_array_set_size(holds, 0);
	if (end > first && wait->type == XR_WAIT_CONDITION)
		first = end - 1;
	if (end <= first)
		g_array_append_val(holds, hold);
	for (unsigned i = first; i < end; i++) {
		hold.release = &g_array_index(contention->releases, struct xr_lock_call, i);
		hold.tid = hold.release->thread->tid;
		hold.end_ns = hold.release->start_ns;
		/* With no holder on record, one release can only be that of the first holder. */
		hold.is_exact =
			i == first && (wait->holder_tid ? hold.tid == wait->holder_tid : is_one);
		g_array_append_val(holds, hold);
		hold.start_ns = hold.end_ns;
		if (!waits_for_readers)
			hold.earliest_ns = hold.end_ns;
	}
	/* It never got the lock, so some other thread did. */
	if (end > first && wait->is_open) {
		hold = (struct xr_hold){ .start_ns = hold.start_ns, .end_ns = wait->end_ns };
		g_array_append_val(holds, hold);
	}
}
