#include "analysis/window.h"

#include "util/slots.h"

enum {
	PENDING_CALLS = 64,
};

struct pending_call {
	struct xr_slice slice;
	uint64_t callees; /* at every depth below it; they need no slices */
};

/* During the pass, a thread's slices are in the order in which they ended: callees first. */
struct window_pass {
	struct xr_window *windows;
	unsigned count;

	/* No window begins or ends inside this stretch of time. Most calls lie within the same
	 * stretch as the call before, so only the windows that cover it need a look. */
	uint64_t stretch_from_ns;
	uint64_t stretch_to_ns;
	GPtrArray *covering;

	/* Most calls are short in all of those windows, and so are their callers, which replace
	 * them. Such calls of one thread wait here, so that only runs of the outermost are added to
	 * each window. */
	const struct xr_thread *thread;
	uint64_t short_below_ns;
	unsigned pending_count;
	struct pending_call pending[PENDING_CALLS];
};

static struct xr_slice *slice_at(const GArray *slices, unsigned index)
{
	return &g_array_index(slices, struct xr_slice, index);
}

/* Extends `last` by the slice, if both are short or gaps, and less than `detail_ns` apart. */
static bool join(struct xr_slice *last, const struct xr_slice *slice, uint64_t detail_ns)
{
	bool are_both_gaps = !last->calls && !slice->calls;

	if (last->depth != slice->depth || slice->start_ns < last->end_ns ||
	    slice->start_ns - last->end_ns >= detail_ns ||
	    !(are_both_gaps || (last->is_short && slice->is_short)))
		return false;
	last->function = last->function == slice->function ? slice->function : NULL;
	last->end_ns = slice->end_ns;
	last->busy_ns += slice->busy_ns;
	last->calls += slice->calls;
	last->flags |= slice->flags;
	return true;
}

/* Adds a slice after the first `length`, and returns the new length. There must be room for it. */
static unsigned put_slice(const struct xr_window_thread *row, unsigned length,
			  struct xr_slice slice)
{
	slice.is_short |= slice.calls && slice.busy_ns < row->detail_ns;
	while (slice.is_short && length && slice_at(row->slices, length - 1)->depth > slice.depth)
		length--;

	if (length && join(slice_at(row->slices, length - 1), &slice, row->detail_ns))
		return length;
	*slice_at(row->slices, length) = slice;
	return length + 1;
}

/* Makes the limit for a short call half as long again. Returns false if it can grow no more. */
static bool coarsen(struct xr_window_thread *row, const struct xr_window *window)
{
	uint64_t window_ns = window->to_ns - window->from_ns;
	unsigned length = 0;

	if (row->detail_ns >= window_ns)
		return false;
	row->detail_ns += MIN(row->detail_ns / 2 + 1, window_ns - row->detail_ns);
	for (unsigned i = 0; i < row->slices->len; i++)
		length = put_slice(row, length, *slice_at(row->slices, i));
	g_array_set_size(row->slices, length);
	return true;
}

/* The calls that ended since a call without an entry began were its callees. */
static void nest_earlier_slices(struct xr_window_thread *row, uint64_t start_ns)
{
	unsigned length = 0;

	for (unsigned i = 0; i < row->slices->len; i++) {
		struct xr_slice slice = *slice_at(row->slices, i);

		slice.depth += slice.start_ns >= start_ns;
		if (slice.depth < XR_WINDOW_LEVELS)
			*slice_at(row->slices, length++) = slice;
		else
			row->too_deep += slice.calls;
	}
	g_array_set_size(row->slices, length);
}

static bool overlaps(const struct xr_window *window, const struct xr_slice *slice)
{
	return slice->end_ns > window->from_ns && slice->start_ns < window->to_ns;
}

static struct xr_window_thread *row_of(const struct xr_window *window,
				       const struct xr_thread *thread)
{
	return XR_SLOT(window->threads, struct xr_window_thread, thread->index);
}

/* While the pass lasts, a thread may have more than the share that it will get in the end. */
static unsigned slices_allowed(const struct xr_window *window, const struct xr_window_thread *row)
{
	const unsigned share = 3 * window->max_slices / (2 * MAX(window->busy_threads, 1) + 1);

	return MAX(share, row->levels) + row->levels;
}

static void add_to_window(struct xr_window *window, const struct xr_thread *thread,
			  struct xr_slice slice, bool lacks_entry)
{
	struct xr_window_thread *row = row_of(window, thread);

	if (G_UNLIKELY(!row->slices)) {
		row->thread = thread;
		row->slices = g_array_new(FALSE, FALSE, sizeof(slice));
	}
	row->calls += slice.calls;
	if (slice.depth >= XR_WINDOW_LEVELS) {
		row->too_deep++;
		return;
	}
	slice.flags |= slice.start_ns < window->from_ns ? XR_CALL_REOPENED : 0;
	if (slice.end_ns > window->to_ns)
		slice.flags = (slice.flags & ~(uint32_t)XR_CALL_UNFINISHED) | XR_CALL_CLIPPED;
	slice.start_ns = MAX(slice.start_ns, window->from_ns);
	slice.end_ns = MIN(slice.end_ns, window->to_ns);
	if (!slice.is_short)
		slice.busy_ns = slice.end_ns - slice.start_ns;
	if (lacks_entry)
		nest_earlier_slices(row, slice.start_ns);

	unsigned length = row->slices->len;

	g_array_set_size(row->slices, length + 1);
	g_array_set_size(row->slices, put_slice(row, length, slice));
	row->levels = MIN(MAX(row->levels + lacks_entry, slice.depth + 1U), XR_WINDOW_LEVELS);
	while (row->slices->len > slices_allowed(window, row)) {
		window->busy_threads += !row->detail_ns;
		if (!coarsen(row, window))
			break;
	}
}

static void find_stretch(struct window_pass *pass, uint64_t time_ns)
{
	pass->stretch_from_ns = 0;
	pass->stretch_to_ns = UINT64_MAX;
	g_ptr_array_set_size(pass->covering, 0);
	for (size_t i = 0; i < pass->count; i++) {
		struct xr_window *window = &pass->windows[i];

		if (window->to_ns <= time_ns) {
			pass->stretch_from_ns = MAX(pass->stretch_from_ns, window->to_ns);
		} else if (window->from_ns > time_ns) {
			pass->stretch_to_ns = MIN(pass->stretch_to_ns, window->from_ns);
		} else {
			pass->stretch_from_ns = MAX(pass->stretch_from_ns, window->from_ns);
			pass->stretch_to_ns = MIN(pass->stretch_to_ns, window->to_ns);
			g_ptr_array_add(pass->covering, window);
		}
	}
}

static void add_to_covering(const struct window_pass *pass, const struct pending_call *call,
			    bool lacks_entry)
{
	for (unsigned i = 0; i < pass->covering->len; i++) {
		struct xr_window *window = pass->covering->pdata[i];

		if (!overlaps(window, &call->slice))
			continue;
		add_to_window(window, pass->thread, call->slice, lacks_entry);
		row_of(window, pass->thread)->calls += call->callees;
	}
}

static void add_pending(struct window_pass *pass)
{
	for (unsigned i = 0; i < pass->pending_count; i++)
		add_to_covering(pass, &pass->pending[i], false);
	pass->pending_count = 0;
}

static void hold_back(struct window_pass *pass, struct xr_slice slice)
{
	unsigned count = pass->pending_count;
	uint64_t callees = 0;

	for (; count && pass->pending[count - 1].slice.depth > slice.depth; count--)
		callees += pass->pending[count - 1].slice.calls + pass->pending[count - 1].callees;
	slice.busy_ns = slice.end_ns - slice.start_ns;
	slice.is_short = true;
	if (count && join(&pass->pending[count - 1].slice, &slice, pass->short_below_ns))
		pass->pending[count - 1].callees += callees;
	else
		pass->pending[count++] = (struct pending_call){ slice, callees };
	pass->pending_count = count;
	if (pass->pending_count == PENDING_CALLS)
		add_pending(pass);
}

static void add_to_windows(struct window_pass *pass, const struct xr_thread *thread,
			   struct xr_slice slice, bool lacks_entry)
{
	const bool ends_in_stretch =
		slice.end_ns >= pass->stretch_from_ns && slice.end_ns <= pass->stretch_to_ns;
	const bool is_in_stretch = ends_in_stretch && slice.start_ns >= pass->stretch_from_ns;

	if (is_in_stretch && thread == pass->thread && slice.calls && !lacks_entry &&
	    slice.end_ns - slice.start_ns < pass->short_below_ns &&
	    slice.depth < XR_WINDOW_LEVELS) {
		hold_back(pass, slice);
		return;
	}
	add_pending(pass);
	pass->thread = thread;
	if (is_in_stretch)
		add_to_covering(pass, &(struct pending_call){ slice, 0 }, lacks_entry);
	for (unsigned i = 0; !is_in_stretch && i < pass->count; i++)
		if (overlaps(&pass->windows[i], &slice))
			add_to_window(&pass->windows[i], thread, slice, lacks_entry);
	if (!ends_in_stretch)
		find_stretch(pass, slice.end_ns);
	pass->short_below_ns = UINT64_MAX;
	for (unsigned i = 0; i < pass->covering->len; i++)
		pass->short_below_ns = MIN(pass->short_below_ns,
					   row_of(pass->covering->pdata[i], thread)->detail_ns);
}

static struct xr_slice slice_of(const struct xr_call *call)
{
	return (struct xr_slice){ call->function,
				  call->start_ns,
				  call->end_ns,
				  .calls = 1,
				  .depth = (uint16_t)MIN(call->depth, XR_WINDOW_LEVELS),
				  .flags = call->flags & XR_CALL_PARTIAL };
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	add_to_windows(data, thread, slice_of(call), false);
}

static void take_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	if (xr_call_duration_ns(call))
		add_to_windows(data, thread, slice_of(call), true);
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	const struct xr_slice gap = { .start_ns = marker->previous_ns, .end_ns = marker->time_ns };

	if (marker->event->kind == XR_EV_GAP)
		add_to_windows(data, thread, gap, false);
}

void xr_window_keep_thread(struct xr_window *window, uint32_t tid)
{
	if (!window->kept_tids)
		window->kept_tids = g_hash_table_new(NULL, NULL);
	g_hash_table_add(window->kept_tids, GUINT_TO_POINTER(tid));
}

bool xr_window_keeps_thread(const struct xr_window *window, const struct xr_thread *thread)
{
	return window->kept_tids && thread &&
	       g_hash_table_contains(window->kept_tids, GUINT_TO_POINTER(thread->tid));
}

static int busiest_first(const void *left, const void *right, void *window)
{
	const struct xr_window_thread *a = left, *b = right;

	if (!a->slices != !b->slices)
		return a->slices ? -1 : 1;
	if (xr_window_keeps_thread(window, a->thread) != xr_window_keeps_thread(window, b->thread))
		return xr_window_keeps_thread(window, a->thread) ? -1 : 1;
	return (a->calls < b->calls) - (a->calls > b->calls);
}

static int by_thread_index(const void *left, const void *right)
{
	const struct xr_window_thread *a = left, *b = right;

	return (a->thread->index > b->thread->index) - (a->thread->index < b->thread->index);
}

static void keep_busiest_threads(struct xr_window *window)
{
	unsigned active = 0;

	for (unsigned i = 0; i < window->threads->len; i++)
		active += !!g_array_index(window->threads, struct xr_window_thread, i).slices;
	g_array_sort_with_data(window->threads, busiest_first, window);
	g_array_set_size(window->threads, MIN(active, XR_WINDOW_THREADS));
	window->omitted_threads = active - window->threads->len;
	g_array_sort(window->threads, by_thread_index);
}

/* Takes detail from the thread that has the most slices, until all fit. */
static void fit_threads(const struct xr_window *window)
{
	for (;;) {
		struct xr_window_thread *largest = NULL;
		uint64_t slices = 0;

		for (unsigned i = 0; i < window->threads->len; i++) {
			struct xr_window_thread *row =
				&g_array_index(window->threads, struct xr_window_thread, i);

			slices += row->slices->len;
			if (row->detail_ns < window->to_ns - window->from_ns &&
			    (!largest || row->slices->len > largest->slices->len))
				largest = row;
		}
		if (slices <= window->max_slices || !largest)
			return;
		coarsen(largest, window);
	}
}

/* Reorders slices that have callees first, so that callers come first. Times cannot do that, since
 * a coarse clock gives several calls the same start. */
static void put_callers_first(GArray *slices)
{
	g_autoptr(GArray) ended = g_array_copy(slices);
	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(struct xr_slice));
	unsigned place = slices->len;

	/* Backwards, a caller comes before its callees. It waits until they have been placed. */
	for (unsigned i = ended->len; place;) {
		struct xr_slice *caller = callers->len ? slice_at(callers, callers->len - 1) : NULL;

		if (caller && (!i || slice_at(ended, i - 1)->depth <= caller->depth)) {
			*slice_at(slices, --place) = *caller;
			g_array_set_size(callers, callers->len - 1);
		} else {
			g_array_append_vals(callers, slice_at(ended, --i), 1);
		}
	}
}

static void clear_thread(void *slot)
{
	g_clear_pointer(&((struct xr_window_thread *)slot)->slices, g_array_unref);
}

bool xr_windows_read(struct xr_window *windows, unsigned count, struct xr_trace *trace,
		     GError **error)
{
	static const struct xr_call_visitor visitor = { .exit = take_exit,
							.stray_exit = take_stray_exit,
							.marker = take_marker };
	g_autoptr(GPtrArray) covering = g_ptr_array_new();
	struct window_pass pass = { windows, count, .covering = covering };
	const struct xr_selection chosen = trace->options.selection;
	const struct xr_counts counts = trace->counts;
	struct xr_selection all = { .processes = chosen.processes,
				    .threads = chosen.threads,
				    .every_thread = true,
				    .from_ns = UINT64_MAX };

	for (unsigned i = 0; i < count; i++) {
		windows[i].threads = xr_slots_new(sizeof(struct xr_window_thread), clear_thread);
		all.from_ns = MIN(all.from_ns, windows[i].from_ns);
		all.to_ns = MAX(all.to_ns, windows[i].to_ns);
	}
	trace->options.selection = all;
	find_stretch(&pass, 0);

	bool good = !count || xr_calls_read(trace, &visitor, &pass, error);

	add_pending(&pass);
	trace->options.selection = chosen;
	trace->counts = counts;
	for (unsigned index = 0; index < count; index++) {
		struct xr_window *window = &windows[index];

		keep_busiest_threads(window);
		fit_threads(window);
		for (unsigned i = 0; i < window->threads->len; i++)
			put_callers_first(
				g_array_index(window->threads, struct xr_window_thread, i).slices);
	}
	return good;
}

void xr_window_fini(struct xr_window *window)
{
	g_clear_pointer(&window->threads, g_array_unref);
	g_clear_pointer(&window->kept_tids, g_hash_table_unref);
}
