#include "analysis/weights.h"

#include "trace/schedule.h"

const char *const xr_weight_names[] = { "time", "cpu", "off-cpu", "blocked", "preempted", NULL };

struct weighing {
	struct xr_trie *trie;
	enum xr_weight weight;
	uint64_t unknown_ns;
};

static uint64_t weigh(const struct xr_time_split *split, enum xr_weight weight)
{
	if (weight == XR_WEIGHT_CPU)
		return split->ns[XR_TIME_COMPUTING];
	return (weight == XR_WEIGHT_PREEMPTED ? 0 : split->ns[XR_TIME_BLOCKED]) +
	       (weight == XR_WEIGHT_BLOCKED ? 0 : split->ns[XR_TIME_PREEMPTED]);
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	xr_merge_enter(((struct weighing *)data)->trie, thread, call);
}

/* A call's weight includes its callees', so each callee takes its own off its caller's. */
static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct weighing *self = data;
	const struct xr_time_split split = xr_schedule_split(thread, call->start_ns, call->end_ns);
	const struct xr_call *caller = xr_call_parent(call);
	struct xr_branch *branch = (struct xr_branch *)call->user;
	uint64_t self_ns = branch->self_ns;

	xr_merge_exit(self->trie, thread, call);
	branch->self_ns = self_ns + weigh(&split, self->weight);
	if (caller)
		((struct xr_branch *)caller->user)->self_ns -= weigh(&split, self->weight);
	else
		self->unknown_ns += split.ns[XR_TIME_UNKNOWN];
}

static void *fork_weighing(void *data, unsigned helpers)
{
	const struct weighing *self = data;
	const struct weighing forked = { xr_merge_sharing.fork(self->trie, helpers), self->weight,
					 0 };

	return g_memdup2(&forked, sizeof(forked));
}

/* Weights need no correction, as they do not come from a call's self time. */
static void carry_call(void *data, struct xr_thread *thread, struct xr_call *call)
{
	call->self_ns = call->hidden_ns = 0;
	xr_merge_sharing.carry(((struct weighing *)data)->trie, thread, call);
}

static void join_weighing(void *data, void *forked, const struct xr_trace *trace)
{
	g_autofree struct weighing *other = forked;
	struct weighing *self = data;

	self->unknown_ns += other->unknown_ns;
	xr_merge_sharing.join(self->trie, other->trie, trace);
}

static bool is_whole(const void *data)
{
	return xr_merge_sharing.is_exact(((const struct weighing *)data)->trie);
}

static void reset_weighing(void *data)
{
	struct weighing *self = data;

	self->unknown_ns = 0;
	xr_merge_sharing.reset(self->trie);
}

bool xr_merge_read_weighted(struct xr_trie *trie, struct xr_trace *trace, enum xr_weight weight,
			    uint64_t *unknown_ns, GError **error)
{
	static const struct xr_call_sharing sharing = { fork_weighing, carry_call, join_weighing,
							is_whole, reset_weighing };
	static const struct xr_call_visitor visitor = { take_entry, .exit = take_exit,
							.sharing = &sharing };
	struct weighing self = { trie, .weight = weight };

	*unknown_ns = 0;
	if (weight == XR_WEIGHT_TIME)
		return xr_merge_read(trie, trace, error);
	if (!xr_calls_read(trace, &visitor, &self, error))
		return false;
	/* In a damaged trace, the callees can outweigh their caller. */
	for (unsigned i = 1; i < trie->nodes->len; i++) {
		struct xr_branch *branch = trie->nodes->pdata[i];

		branch->self_ns = (uint64_t)MAX((int64_t)branch->self_ns, 0);
	}
	xr_merge_finish(trie);
	xr_merge_note_folding(trie, trace);
	*unknown_ns = self.unknown_ns;
	return true;
}
