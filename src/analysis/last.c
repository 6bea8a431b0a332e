#include "analysis/last.h"

#include "util/slots.h"

enum {
	STILL_OPEN = XR_CALL_OPEN | XR_CALL_CLIPPED,
	FIRST_CHUNKS = 2, /* the last one may hold next to nothing */
	GROWTH = 8,	  /* of the number of chunks, each time that they hold too few lines */
};

struct last_pass {
	GArray *endings; /* struct xr_ending, by the thread's index */
	uint64_t max_lines;
};

static struct xr_ending *ending_of(const struct last_pass *pass, const struct xr_thread *thread)
{
	struct xr_ending *ending = XR_SLOT(pass->endings, struct xr_ending, thread->index);

	if (G_UNLIKELY(!ending->thread))
		*ending = (struct xr_ending){ thread, xr_lines_new(), xr_lines_new(),
					      .skipped_ns = ending->skipped_ns,
					      .inexact_lines = ending->inexact_lines };
	return ending;
}

static void keep_newest(struct xr_ending *ending, uint64_t count)
{
	if (ending->recent->len <= count)
		return;
	ending->dropped += ending->recent->len - count;
	g_array_remove_range(ending->recent, 0, ending->recent->len - (guint)count);
}

/* Returns the line's position among all of the thread's lines, the dropped ones included. */
static uint64_t add_line(const struct last_pass *pass, struct xr_ending *ending,
			 struct xr_line line)
{
	if (ending->recent->len > 2 * pass->max_lines)
		keep_newest(ending, pass->max_lines);
	g_array_append_val(ending->recent, line);
	ending->last_ns = MAX(ending->last_ns, line.start_ns + line.total_ns);
	return ending->dropped + ending->recent->len - 1;
}

/* The next line too may be wrong, as it may repeat one that is missing. */
static void doubt_lines(struct xr_ending *ending)
{
	ending->inexact_lines = ending->dropped + (ending->recent ? ending->recent->len : 0) + 1;
}

static void take_skip(void *data, struct xr_thread *thread, uint64_t time_ns)
{
	struct xr_ending *ending =
		XR_SLOT(((struct last_pass *)data)->endings, struct xr_ending, thread->index);

	ending->skipped_ns = time_ns;
	doubt_lines(ending);
}

/* Fibers that were left waiting are no part of what the thread did last. */
static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	if (call->flags & XR_CALL_ABANDONED)
		return;

	struct xr_ending *ending = ending_of(data, thread);

	call->user = add_line(data, ending, (struct xr_line){ .start_ns = call->start_ns });
	/* Under a selection, a call's `enter` can come after callees that were left out. */
	if (ending->inexact_lines && call->start_ns <= ending->skipped_ns)
		doubt_lines(ending);
}

/* Consecutive levels of a recursion share one line. */
static void add_open_call(GArray *stack, struct xr_line line)
{
	struct xr_line *inner =
		stack->len ? &g_array_index(stack, struct xr_line, stack->len - 1) : NULL;

	line.flags &= ~(uint32_t)STILL_OPEN;
	line.depth = 0;
	if (inner && xr_line_repeats(inner, &line)) {
		line.calls += inner->calls;
		xr_line_clear(inner);
		*inner = line;
	} else {
		g_array_append_val(stack, line);
	}
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct xr_ending *ending = ending_of(data, thread);
	struct xr_line *lines = (struct xr_line *)ending->recent->data;
	uint64_t index = call->user - ending->dropped;

	if (call->flags & XR_CALL_ABANDONED)
		return;
	if (call->flags & STILL_OPEN)
		add_open_call(ending->stack, xr_line_of_call(call));
	if (!(call->flags & XR_CALL_CLIPPED))
		ending->last_ns = MAX(ending->last_ns, call->end_ns);
	if (call->user < ending->dropped)
		return;
	lines[index] = xr_line_of_call(call);
	if (index > 0 && index + 1 == ending->recent->len &&
	    xr_line_repeats(&lines[index - 1], &lines[index])) {
		xr_line_absorb(&lines[index - 1], &lines[index]);
		g_array_set_size(ending->recent, (guint)index);
	}
}

static void take_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	add_line(data, ending_of(data, thread), xr_line_of_call(call));
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	add_line(data, ending_of(data, thread), xr_line_of_marker(marker));
}

static void clear_ending(void *slot)
{
	struct xr_ending *ending = slot;

	g_clear_pointer(&ending->stack, g_array_unref);
	g_clear_pointer(&ending->recent, g_array_unref);
}

/* Unused slots go to the end. */
static int latest_first(const void *left, const void *right)
{
	const struct xr_ending *a = left, *b = right;

	if (!a->thread || !b->thread)
		return !a->thread - !b->thread;
	return (a->last_ns < b->last_ns) - (a->last_ns > b->last_ns);
}

/* A hung process has no events, but its collector goes on reading the clock. */
static uint64_t silence_ns(const struct xr_ending *ending)
{
	const struct xr_process *process = ending->thread->process;
	const GArray *clocks = process->clocks;
	uint64_t to_ns = process->trace->options.selection.to_ns, end_ns = process->last_ns;

	if (clocks->len) {
		const struct xr_clock *clock =
			&g_array_index(clocks, struct xr_clock, clocks->len - 1);

		end_ns = MAX(end_ns, xr_process_ns(process, clock->readings[XR_CLOCK_TSC]));
	}
	if (to_ns)
		end_ns = MIN(end_ns, to_ns);
	return end_ns > ending->last_ns ? end_ns - ending->last_ns : 0;
}

static bool has_exact_lines(const struct last_pass *pass)
{
	for (unsigned i = 0; i < pass->endings->len; i++) {
		struct xr_ending *ending = &g_array_index(pass->endings, struct xr_ending, i);

		if (ending->recent)
			keep_newest(ending, pass->max_lines);
		if (ending->dropped < ending->inexact_lines)
			return false;
	}
	return true;
}

GArray *xr_endings_read(struct xr_trace *trace, uint64_t max_lines, GError **error)
{
	struct xr_call_visitor visitor = { take_entry,
					   take_exit,
					   take_stray_exit,
					   .marker = take_marker,
					   .last_chunks = FIRST_CHUNKS,
					   .skipped = take_skip };
	g_autoptr(GArray) endings = xr_slots_new(sizeof(struct xr_ending), clear_ending);
	struct last_pass pass = { endings, max_lines };
	unsigned used = 0;

	do {
		g_array_set_size(endings, 0);
		if (!xr_calls_read(trace, &visitor, &pass, error))
			return NULL;
		visitor.last_chunks *= GROWTH;
	} while (!has_exact_lines(&pass));
	g_array_sort(endings, latest_first);
	for (struct xr_ending *all = (void *)endings->data; used < endings->len && all[used].thread;
	     used++)
		all[used].silent_ns = silence_ns(&all[used]);
	return g_array_set_size(g_steal_pointer(&endings), used);
}
