#include "export/thread_states.h"

#include "trace/schedule.h"

static void add_slice(GArray *slices, const struct xr_thread *thread, const char *name,
		      uint64_t start_ns, uint64_t end_ns)
{
	const struct xr_selection *window = &thread->process->trace->options.selection;
	struct xr_state_slice slice = { name, MAX(start_ns, thread->first_ns),
					MIN(end_ns, thread->last_ns) };

	slice.start_ns = MAX(slice.start_ns, window->from_ns);
	if (window->to_ns)
		slice.end_ns = MIN(slice.end_ns, window->to_ns);
	if (slice.end_ns > slice.start_ns)
		g_array_append_val(slices, slice);
}

static GArray *slices_of(const struct xr_thread *thread, const GArray *spans, const char *name)
{
	GArray *slices = g_array_new(FALSE, FALSE, sizeof(struct xr_state_slice));

	for (unsigned i = 0; spans && i < spans->len; i++) {
		const struct xr_state_span *span = &g_array_index(spans, struct xr_state_span, i);

		add_slice(slices, thread, name, span->start_ns, span->end_ns);
	}
	return slices;
}

static int earliest_first(const void *left, const void *right)
{
	const struct xr_state_slice *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

GArray *xr_thread_states(const struct xr_thread *thread)
{
	g_autoptr(GArray) known = slices_of(thread, xr_schedule_known(thread->process), "Running");
	g_autoptr(GArray) off =
		slices_of(thread, xr_schedule_spans(thread, XR_SCHEDULE_BLOCKED), "Blocked");
	g_autoptr(GArray) preempted =
		slices_of(thread, xr_schedule_spans(thread, XR_SCHEDULE_PREEMPTED), "Preempted");
	GArray *slices = g_array_new(FALSE, FALSE, sizeof(struct xr_state_slice));
	unsigned next = 0;

	g_array_append_vals(off, preempted->data, preempted->len);
	g_array_sort(off, earliest_first);
	for (unsigned i = 0; i < known->len; i++) {
		struct xr_state_slice rest = g_array_index(known, struct xr_state_slice, i);

		for (; next < off->len; next++) {
			const struct xr_state_slice *slice =
				&g_array_index(off, struct xr_state_slice, next);

			if (slice->start_ns >= rest.end_ns)
				break;
			add_slice(slices, thread, rest.name, rest.start_ns, slice->start_ns);
			add_slice(slices, thread, slice->name, MAX(slice->start_ns, rest.start_ns),
				  MIN(slice->end_ns, rest.end_ns));
			rest.start_ns = MAX(rest.start_ns, slice->end_ns);
		}
		add_slice(slices, thread, rest.name, rest.start_ns, rest.end_ns);
	}
	return slices;
}

GArray *xr_thread_faults(const struct xr_thread *thread)
{
	return slices_of(thread, xr_schedule_spans(thread, XR_SCHEDULE_FAULT), "Major page fault");
}
