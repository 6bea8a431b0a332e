#include "export/thread_states.h"

#include "trace/call.h"
#include "trace/schedule.h"

/* A walk through the parts of one array's spans that lie within the thread's selected time. */
struct slice_walk {
	const struct xr_paged_array *spans;
	uint64_t next;
	struct xr_period limits;
	struct xr_state_slice slice; /* the current one; its name is NULL at the end */
};

static void advance(struct slice_walk *walk)
{
	struct xr_state_slice *slice = &walk->slice;

	while (walk->next < xr_paged_array_length(walk->spans)) {
		const struct xr_state_span span =
			XR_PAGED_AT(walk->spans, struct xr_state_span, walk->next++);

		if (span.start_ns >= walk->limits.end_ns)
			break;
		slice->start_ns = MAX(span.start_ns, walk->limits.start_ns);
		slice->end_ns = MIN(span.end_ns, walk->limits.end_ns);
		if (slice->end_ns > slice->start_ns)
			return;
	}
	slice->name = NULL;
}

static struct slice_walk start_walk(const struct xr_thread *thread,
				    const struct xr_paged_array *spans, const char *name)
{
	const struct xr_selection *window = &thread->process->trace->options.selection;
	const struct xr_period limits = { MAX(thread->first_ns, window->from_ns),
					  MIN(thread->last_ns,
					      window->to_ns ? window->to_ns : UINT64_MAX) };
	const uint64_t earlier = xr_paged_array_count_below(spans, &limits.start_ns);
	struct slice_walk walk = { spans, earlier ? earlier - 1 : 0, limits, { .name = name } };

	advance(&walk);
	return walk;
}

/* The walk whose slice starts first, or NULL if neither starts before that time. */
static struct slice_walk *earlier_of(struct slice_walk *a, struct slice_walk *b, uint64_t before_ns)
{
	struct slice_walk *first =
		!a->slice.name || (b->slice.name && b->slice.start_ns < a->slice.start_ns) ? b : a;

	return first->slice.name && first->slice.start_ns < before_ns ? first : NULL;
}

static void pass_on(xr_state_sink *take, void *data, const char *name, uint64_t start_ns,
		    uint64_t end_ns)
{
	if (end_ns > start_ns)
		take(data, &(struct xr_state_slice){ name, start_ns, end_ns });
}

void xr_thread_states(const struct xr_thread *thread, xr_state_sink *take, void *data)
{
	struct slice_walk known = start_walk(thread, xr_schedule_known(thread->process), "Running");
	struct slice_walk blocked =
		start_walk(thread, xr_schedule_spans(thread, XR_SCHEDULE_BLOCKED), "Blocked");
	struct slice_walk preempted =
		start_walk(thread, xr_schedule_spans(thread, XR_SCHEDULE_PREEMPTED), "Preempted");

	for (; known.slice.name; advance(&known)) {
		struct xr_state_slice rest = known.slice;

		for (struct slice_walk *off; (off = earlier_of(&blocked, &preempted, rest.end_ns));
		     advance(off)) {
			const struct xr_state_slice *slice = &off->slice;

			pass_on(take, data, rest.name, rest.start_ns, slice->start_ns);
			pass_on(take, data, slice->name, MAX(slice->start_ns, rest.start_ns),
				MIN(slice->end_ns, rest.end_ns));
			rest.start_ns = MAX(rest.start_ns, slice->end_ns);
		}
		pass_on(take, data, rest.name, rest.start_ns, rest.end_ns);
	}
}

void xr_thread_faults(const struct xr_thread *thread, xr_state_sink *take, void *data)
{
	struct slice_walk faults = start_walk(thread, xr_schedule_spans(thread, XR_SCHEDULE_FAULT),
					      "Major page fault");

	for (; faults.slice.name; advance(&faults))
		take(data, &faults.slice);
}
