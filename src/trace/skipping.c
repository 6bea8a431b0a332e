#include "trace/skipping.h"

struct xr_skipping {
	const struct xr_call_pass *calls;
	const struct xr_process *process;
	unsigned known_ids;	   /* how many ids the process had when the sets were filled in */
	struct xr_id_set unwanted; /* the slots that have a function, and no wanted one */
	struct xr_id_set unwanted_or_empty; /* for looking ahead, past names that are yet to come */
};

struct xr_skipping *xr_skipping_new(const struct xr_call_pass *calls,
				    const struct xr_process *process)
{
	struct xr_skipping *self = g_new0(struct xr_skipping, 1);

	self->calls = calls;
	self->process = process;
	memset(&self->unwanted_or_empty, true, sizeof(self->unwanted_or_empty));
	return self;
}

void xr_skipping_free(struct xr_skipping *self)
{
	g_free(self);
}

static bool is_wanted(const struct xr_skipping *self, const struct xr_function *function)
{
	return !function || self->calls->visitor.wants(self->calls->data, function);
}

static bool is_wanted_id(const struct xr_skipping *self, uint32_t id)
{
	return is_wanted(self, xr_process_find_function(self->process, id));
}

static void update_sets(struct xr_skipping *self)
{
	GHashTable *functions = self->process->functions_by_id;
	GHashTableIter all;
	void *id, *function;

	if (self->known_ids == g_hash_table_size(functions))
		return;
	self->known_ids = g_hash_table_size(functions);
	for (g_hash_table_iter_init(&all, functions);
	     g_hash_table_iter_next(&all, &id, &function);) {
		const uint32_t slot = xr_id_slot(GPOINTER_TO_UINT(id));

		if (is_wanted(self, function))
			self->unwanted_or_empty.has[slot] = false;
		self->unwanted.has[slot] = self->unwanted_or_empty.has[slot];
	}
}

static bool is_note(const struct xr_event *event, unsigned type, struct xr_note *note)
{
	return event->kind == XR_EV_CUSTOM &&
	       xr_note_parse(event->data, event->size_bytes, note) == 0 && note->type == type;
}

/* A new function could be wanted, and share its slot with one that is not. */
static bool names_new_function(const struct xr_skipping *self, struct xr_summary summary)
{
	struct xr_event event;
	struct xr_note note;

	while (xr_summary_next(&summary, &event))
		if (is_note(&event, XR_NOTE_FUNCTION, &note) &&
		    !xr_process_find_function(self->process,
					      (uint32_t)xr_note_number(&note, XR_FUNCTION_ID)))
			return true;
	return false;
}

static bool meets_period(const struct xr_skipping *self, const struct xr_summary_head *head)
{
	const GArray *periods = self->calls->visitor.wanted_periods;
	const uint64_t first_ns = xr_process_ns(self->process, head->first_tsc);
	const uint64_t last_ns = xr_process_ns(self->process, head->last_tsc);

	for (unsigned i = 0; periods && i < periods->len; i++) {
		const struct xr_period *period = &g_array_index(periods, struct xr_period, i);

		if (period->start_ns <= last_ns && period->end_ns >= first_ns)
			return true;
	}
	return false;
}

/* A switch of stacks can resume a wanted call, and that is no event of its function. */
static bool may_have_wanted_events(struct xr_skipping *self, const struct xr_chunk *chunk,
				   const struct xr_id_set *unwanted)
{
	if (!chunk->summary.at || !chunk->ids.size_bytes ||
	    chunk->summary.head.flags & XR_SUMMARY_SWITCHES ||
	    names_new_function(self, chunk->summary))
		return true;
	update_sets(self);
	return !xr_id_list_is_within(chunk->ids, unwanted) ||
	       meets_period(self, &chunk->summary.head);
}

static bool has_wanted_call(const struct xr_skipping *self, const struct xr_thread *thread)
{
	const struct xr_stack *stack = *xr_stack_slot(self->calls, thread);

	if (!stack)
		return false;
	for (const struct xr_call *call = stack->top; call > stack->frames; call--)
		if (is_wanted(self, call->function))
			return true;
	for (unsigned i = 0; stack->reopened && i < stack->reopened->len; i++)
		if (is_wanted_id(self, g_array_index(stack->reopened, uint32_t, i)))
			return true;
	return false;
}

/* Whether one of the summary's threads may now be inside a wanted call. */
static bool is_in_wanted_call(const struct xr_skipping *self, struct xr_summary summary)
{
	const struct xr_thread *thread = NULL;
	struct xr_event event;
	struct xr_note note;

	while (xr_summary_next(&summary, &event)) {
		if (event.tid == XR_NOTE_TID)
			continue;
		if (!thread || thread->tid != event.tid) {
			thread = g_hash_table_lookup(self->process->threads_by_tid,
						     GUINT_TO_POINTER(event.tid));
			if (thread && has_wanted_call(self, thread))
				return true;
		}
		/* Another thread has the same tid, and its stack was not checked. */
		if (thread && is_note(&event, XR_NOTE_BEGIN, &note) &&
		    thread->serial != xr_note_number(&note, XR_BEGIN_THREAD) + 1)
			return true;
	}
	return false;
}

bool xr_skipping_allows(struct xr_skipping *self, const struct xr_chunk *chunk)
{
	return !may_have_wanted_events(self, chunk, &self->unwanted) &&
	       !is_in_wanted_call(self, chunk->summary);
}

/* A summary keeps the exit of each call that began before its chunk. */
static bool may_end_wanted_call(const struct xr_skipping *self, struct xr_summary summary)
{
	struct xr_event event;

	while (xr_summary_next(&summary, &event))
		if ((event.kind == XR_EV_EXIT || event.kind == XR_EV_TAIL_EXIT) &&
		    is_wanted_id(self, event.id))
			return true;
	return false;
}

/* Skipping fewer chunks in a row than there are cores would only leave cores idle. */
size_t xr_skipping_count_needed(struct xr_skipping *self, const struct xr_chunk *first,
				size_t count)
{
	const unsigned cores = xr_trace_cores(self->calls->trace);
	bool knows_stacks = true;
	size_t needed = 1;

	for (size_t i = 0; i < count && i < needed + cores; i++) {
		if (may_have_wanted_events(self, &first[i], &self->unwanted_or_empty) ||
		    (knows_stacks && is_in_wanted_call(self, first[i].summary)))
			needed = i + 1;
		knows_stacks = knows_stacks && !may_end_wanted_call(self, first[i].summary);
	}
	return needed;
}
