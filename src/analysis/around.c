#include "analysis/around.h"

#include "analysis/folding.h"
#include "util/slots.h"

enum match {
	UNTESTED,
	MATCHES,
	DIFFERS,
};

struct around {
	const struct xr_trace *trace;
	const char *glob;
	struct xr_trie *callers;
	struct xr_trie *callees;
	GArray *matches; /* enum match, by the function's index */
};

/* A branch of the tree of the stacks that hold a matching function. */
struct stack_branch {
	struct xr_branch branch;
	bool is_in_match; /* it is a matching function's, or below one */
};

/* One helper thread's share of that tree. */
struct stack_search {
	struct around around; /* first, for wants() */
	struct xr_trie *stacks;
	GPtrArray *outer_calls; /* for add_outer_calls() */
};

/* Matching fills caches that all threads share. */
static GMutex matching_lock;

static bool matches(const struct around *self, const struct xr_function *function)
{
	enum match *match = XR_SLOT(self->matches, enum match, function->index);

	if (G_UNLIKELY(*match == UNTESTED)) {
		g_mutex_lock(&matching_lock);
		*match = xr_function_matches(function, self->glob) ? MATCHES : DIFFERS;
		g_mutex_unlock(&matching_lock);
	}
	return *match == MATCHES;
}

static bool wants(void *around, const struct xr_function *function)
{
	return matches(around, function);
}

static struct xr_branch *add_caller(const struct around *self, struct xr_branch *callee,
				    const struct xr_function *function, uint64_t calls)
{
	struct xr_branch *caller = xr_trie_child(self->callers, &callee->node, function);

	caller->calls += calls;
	return caller;
}

static void end_callers(const struct around *self, struct xr_branch *outermost, uint64_t total_ns)
{
	outermost->self_ns += total_ns;
	xr_folding_make_room(self->callers, self->trace);
}

/* Whether the tree may lack some of the function's stacks: they may have been folded, or be deeper
 * than its last level. */
static bool lacks_stacks(const struct xr_trie *all, const struct xr_trace *trace)
{
	for (unsigned i = 1; i < all->nodes->len; i++)
		if (((const struct xr_node *)all->nodes->pdata[i])->depth == XR_MERGE_LEVELS)
			return true;
	return trace->folded.max_stacks;
}

/* Fills both trees from the tree of stacks, which is finished and lacks none. */
static void copy_stacks(const struct around *self, const struct xr_trie *all)
{
	g_autofree struct xr_node **copies = g_new0(struct xr_node *, all->nodes->len);

	for (const struct xr_branch *branch = xr_trie_next(all->root, all->root); branch;
	     branch = xr_trie_next(all->root, &branch->node)) {
		const unsigned i = branch->node.index;
		struct xr_node *parent = copies[branch->node.parent->index];
		struct xr_branch *caller = &xr_merge_root(self->callers)->branch;

		if (!parent && !matches(self, xr_branch_function(branch)))
			continue;
		copies[i] = xr_trie_child(self->callees, parent ? parent : self->callees->root,
					  branch->node.key);
		xr_merge_add_branch(self->callees, (struct xr_branch *)copies[i], branch);
		if (parent)
			continue;
		for (const struct xr_node *node = &branch->node; node->parent; node = node->parent)
			caller = add_caller(self, caller, node->key, branch->calls);
		end_callers(self, caller, branch->total_ns);
	}
}

/* Gives a branch to each call around this one that has none yet. */
static void add_outer_calls(const struct stack_search *search, struct xr_thread *thread,
			    const struct xr_call *call)
{
	GPtrArray *calls = search->outer_calls;

	for (struct xr_call *outer = xr_call_parent(call); outer && !outer->user;
	     outer = xr_call_parent(outer))
		g_ptr_array_add(calls, outer);
	while (calls->len)
		xr_merge_enter(search->stacks, thread,
			       g_ptr_array_remove_index_fast(calls, calls->len - 1));
}

static void enter_stack(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const struct stack_search *search = data;
	const struct xr_call *parent = xr_call_parent(call);

	if (!parent || !parent->user || !((struct stack_branch *)parent->user)->is_in_match) {
		const GArray *known = search->around.matches;

		/* Most calls end here, without a read of the function. */
		if (call->function_index < known->len &&
		    g_array_index(known, enum match, call->function_index) == DIFFERS)
			return;
		if (!matches(&search->around, call->function))
			return;
		add_outer_calls(search, thread, call);
	}
	xr_merge_enter(search->stacks, thread, call);
	((struct stack_branch *)call->user)->is_in_match = true;
}

static void exit_stack(void *data, struct xr_thread *thread, struct xr_call *call)
{
	if (call->user)
		xr_merge_exit(((struct stack_search *)data)->stacks, thread, call);
}

static void carry_stack(void *data, struct xr_thread *thread, struct xr_call *call)
{
	if (call->user)
		xr_merge_sharing.carry(((struct stack_search *)data)->stacks, thread, call);
}

static void *fork_search(void *data, unsigned helpers)
{
	const struct stack_search *search = data;
	struct stack_search *forked = g_memdup2(search, sizeof(*search));

	forked->around.matches = xr_slots_new(sizeof(enum match), NULL);
	forked->stacks = xr_merge_sharing.fork(search->stacks, helpers);
	forked->outer_calls = g_ptr_array_new();
	return forked;
}

static void join_search(void *data, void *pointer, const struct xr_trace *trace)
{
	g_autofree struct stack_search *forked = pointer;

	xr_merge_sharing.join(((struct stack_search *)data)->stacks, forked->stacks, trace);
	g_array_unref(forked->around.matches);
	g_ptr_array_unref(forked->outer_calls);
}

static bool is_search_exact(const void *data)
{
	return xr_merge_sharing.is_exact(((const struct stack_search *)data)->stacks);
}

static void reset_search(void *data)
{
	xr_merge_sharing.reset(((struct stack_search *)data)->stacks);
}

/* Fills and finishes `stacks`, on all cores. No other call costs it any memory. */
static bool read_stacks(const struct around *self, struct xr_trie *stacks, struct xr_trace *trace,
			GError **error)
{
	static const struct xr_call_sharing sharing = { fork_search, carry_stack, join_search,
							is_search_exact, reset_search };
	static const struct xr_call_visitor visitor = { enter_stack, exit_stack,
							.sharing = &sharing, .wants = wants,
							.wants_callees = true };
	g_autoptr(GPtrArray) outer_calls = g_ptr_array_new();
	struct stack_search search = { *self, stacks, outer_calls };

	if (!xr_calls_read(trace, &visitor, &search, error))
		return false;
	xr_merge_finish(stacks);
	xr_merge_note_folding(stacks, trace);
	return true;
}

static bool is_in_match(const struct xr_call *call)
{
	return call->depth && xr_call_parent(call)->user;
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const struct around *self = data;

	if (is_in_match(call) || matches(self, call->function))
		xr_merge_enter(self->callees, thread, call);
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const struct around *self = data;
	struct xr_branch *caller = &xr_merge_root(self->callers)->branch;

	if (!call->user)
		return;
	xr_merge_exit(self->callees, thread, call);
	if (is_in_match(call))
		return;
	for (const struct xr_call *outer = call; outer && caller->node.depth < XR_MERGE_LEVELS;
	     outer = xr_call_parent(outer))
		caller = add_caller(self, caller, outer->function,
				    !(call->flags & XR_CALL_REOPENED));
	end_callers(self, caller, xr_call_duration_ns(call));
}

bool xr_around_read(struct xr_trace *trace, const char *glob, struct xr_trie *callers,
		    struct xr_trie *callees, GError **error)
{
	static const struct xr_call_visitor visitor = { take_entry, .exit = take_exit,
							.wants = wants, .wants_callees = true };
	g_autoptr(GArray) matched = xr_slots_new(sizeof(enum match), NULL);
	struct around self = { trace, glob, callers, callees, matched };
	struct xr_trie *all = xr_merge_new_sized(sizeof(struct stack_branch));

	xr_merge_root(callers)->is_upside_down = true;
	memset(&trace->folded, 0, sizeof(trace->folded));

	bool good = read_stacks(&self, all, trace, error);
	bool needs_pass = lacks_stacks(all, trace);

	if (good && !needs_pass)
		copy_stacks(&self, all);
	xr_trie_free(all);
	memset(&trace->folded, 0, sizeof(trace->folded));
	if (!good || (needs_pass && !xr_calls_read(trace, &visitor, &self, error)))
		return false;
	xr_merge_finish(callers);
	xr_merge_finish(callees);
	xr_merge_note_folding(callers, trace);
	xr_merge_note_folding(callees, trace);
	return true;
}
