/* last.c: xrayctl last: where each thread was when the trace ended, and what it had just done. */
#include "util/slots.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"

#include <stdio.h>

enum {
	DEFAULT_LINES = 20,
	MOST_LINES = 100000,
	STILL_OPEN = XR_CALL_OPEN | XR_CALL_CLIPPED,
};

struct ending {
	const struct xr_thread *thread;
	GArray *stack;	  /* struct xr_line, the innermost first */
	GArray *recent;	  /* struct xr_line: the last of all that there have been */
	uint64_t dropped; /* from the front of `recent` */
	uint64_t last_ns;
};

struct last {
	GArray *endings; /* by thread, until they are sorted */
	uint64_t lines;
};

static struct ending *ending_of(const struct last *last, const struct xr_thread *thread)
{
	struct ending *ending = XR_SLOT(last->endings, struct ending, thread->index);

	if (G_UNLIKELY(!ending->thread))
		*ending = (struct ending){ thread, xr_lines_new(), .recent = xr_lines_new() };
	return ending;
}

static void keep_newest(struct ending *ending, uint64_t count)
{
	if (ending->recent->len <= count)
		return;
	ending->dropped += ending->recent->len - count;
	g_array_remove_range(ending->recent, 0, ending->recent->len - (guint)count);
}

/* Returns the line's position among all that the thread has had. */
static uint64_t add_line(const struct last *last, struct ending *ending, struct xr_line line)
{
	if (ending->recent->len > 2 * last->lines)
		keep_newest(ending, last->lines);
	g_array_append_val(ending->recent, line);
	ending->last_ns = MAX(ending->last_ns, line.start_ns + line.total_ns);
	return ending->dropped + ending->recent->len - 1;
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	call->user = add_line(data, ending_of(data, thread),
			      (struct xr_line){ .start_ns = call->start_ns });
}

static void add_open_call(GArray *stack, struct xr_line line)
{
	struct xr_line *inner =
		stack->len ? &g_array_index(stack, struct xr_line, stack->len - 1) : NULL;

	line.flags &= ~(uint32_t)STILL_OPEN;
	line.depth = 0;
	if (inner && xr_line_repeats(inner, &line)) {
		line.calls += inner->calls;
		*inner = line;
	} else {
		g_array_append_val(stack, line);
	}
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	struct ending *ending = ending_of(data, thread);
	struct xr_line *lines = (struct xr_line *)ending->recent->data;
	uint64_t index = call->user - ending->dropped;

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
	struct ending *ending = slot;

	g_clear_pointer(&ending->stack, g_array_unref);
	g_clear_pointer(&ending->recent, g_array_unref);
}

static int latest_first(const void *left, const void *right)
{
	const struct ending *a = left, *b = right;

	return (a->last_ns < b->last_ns) - (a->last_ns > b->last_ns);
}

/* A hung process has no events, but its collector goes on reading the clock. */
static uint64_t silence_ns(const struct ending *ending)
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

static void print_ending(const struct ending *ending)
{
	g_autofree char *when = g_strdup_printf(": last event at %s, %s before the end",
						xr_lines_moment(ending->last_ns).text,
						xr_format_ns(silence_ns(ending)).text);

	xr_lines_print_thread(ending->thread, when);
	puts(ending->stack->len ? "Open calls, the innermost first:" : "No call is open.");
	if (ending->stack->len)
		xr_lines_print(ending->stack, XR_LINES_START, 0);
	if (ending->recent->len) {
		puts("Final calls:");
		xr_lines_print(ending->recent, XR_LINES_START, 0);
	}
}

static void add_ending(const struct ending *ending, json_object *object)
{
	xr_lines_add_thread(ending->thread, object);
	xr_json_number(object, "last_ns", ending->last_ns);
	xr_json_number(object, "silent_ns", silence_ns(ending));
	xr_lines_add_json(ending->stack, XR_LINES_START, 0, xr_json_array(object, "stack"));
	xr_lines_add_json(ending->recent, XR_LINES_START, 0, xr_json_array(object, "tree"));
}

static void show(const struct last *last, const struct xr_trace *trace, bool json)
{
	json_object *root = json ? json_object_new_object() : NULL;
	json_object *threads = json ? xr_json_array(root, "threads") : NULL;
	unsigned shown = 0;

	g_array_sort(last->endings, latest_first);
	for (unsigned i = 0; i < last->endings->len; i++) {
		struct ending *ending = &g_array_index(last->endings, struct ending, i);

		if (!ending->thread)
			continue;
		keep_newest(ending, last->lines);
		if (json) {
			add_ending(ending, xr_json_object(threads, NULL));
		} else {
			fputs(shown++ ? "\n" : "", stdout);
			print_ending(ending);
		}
	}
	if (json) {
		xr_caveats_add_json(trace, root);
		xr_json_finish(root);
		return;
	}
	if (!shown)
		puts("No call is selected.");
	xr_caveats_print(trace);
}

int xr_cmd_last(int argc, char **argv)
{
	static const struct xr_call_visitor visitor = { take_entry, take_exit, take_stray_exit,
							.marker = take_marker };
	struct xr_reading reading = { 0 };
	g_autoptr(GArray) endings = xr_slots_new(sizeof(struct ending), clear_ending);
	struct last last = { endings, DEFAULT_LINES };
	gboolean json = FALSE;
	g_autofree char *lines = NULL;
	const GOptionEntry entries[] = {
		{ "lines", 'n', 0, G_OPTION_ARG_FILENAME, &lines,
		  "Show this many final calls and events of each thread (20)", "N" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]",
		"Show each thread's open calls and final calls, for a crash or a hang.", entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--lines", lines, &last.lines))
		status = last.lines <= MOST_LINES
				 ? xr_reading_open(&reading, argv + 1)
				 : xr_cli_usage("--lines must be at most %d", MOST_LINES);
	if (status == XR_EXIT_OK)
		status = xr_reading_calls(&reading, &visitor, &last);
	if (status == XR_EXIT_OK)
		show(&last, reading.trace, json);
	return xr_reading_finish(&reading, status);
}
