/* frames.c: xrayctl frames: the frames that a program marked, and the calls of one of them. */
#include "analysis/frames.h"

#include "util/histogram.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/lines.h"
#include "xrayctl/ui/table.h"

#include <stdio.h>

enum {
	COLUMNS = XR_LINES_START | XR_LINES_SHARE | XR_LINES_SELF,
	DEFAULT_TOP = 10,
	DEFAULT_PPM = 10000,
	MOST_LINES = 1000000, /* of one frame, before the cutoffs */
};

struct frames {
	struct xr_reading reading;
	uint64_t top;
	uint64_t chosen; /* a frame's number, which counts from 1 */
	uint64_t ppm;
	gboolean all;

	GArray *list;		       /* struct xr_frame */
	GPtrArray *ranking;	       /* of those, the slowest first */
	struct xr_histogram durations; /* of the complete ones */
	struct xr_outline outline;
	GArray *lines;
};

static uint64_t duration_ns(const struct xr_frame *frame)
{
	return frame->end_ns - frame->start_ns;
}

static uint64_t number_of(const struct frames *frames, const struct xr_frame *frame)
{
	return (uint64_t)(frame - (const struct xr_frame *)frames->list->data) + 1;
}

static struct xr_frame *frame_at(const struct frames *frames, uint64_t number)
{
	return &g_array_index(frames->list, struct xr_frame, number - 1);
}

static int slowest_first(const void *left, const void *right)
{
	uint64_t a = duration_ns(*(void *const *)left), b = duration_ns(*(void *const *)right);

	return (a < b) - (a > b);
}

static int rank(struct frames *frames)
{
	size_t budget = XR_HISTOGRAM_BUDGET;

	if (frames->list->len == 0) {
		xr_caveats_say(frames->reading.trace);
		return xr_cli_fail("no frame is in the selection: a program marks its frames with "
				   "xrayd_frame_begin() and xrayd_frame_end() from <xrayd.h>");
	}
	if (frames->chosen > frames->list->len)
		return xr_cli_fail("there is no frame %" G_GUINT64_FORMAT ": the last is %u",
				   frames->chosen, frames->list->len);
	for (unsigned number = 1; number <= frames->list->len; number++) {
		struct xr_frame *frame = frame_at(frames, number);

		g_ptr_array_add(frames->ranking, frame);
		if (!frame->incomplete)
			xr_histogram_add(&frames->durations, duration_ns(frame), &budget);
	}
	g_ptr_array_sort(frames->ranking, slowest_first);
	if (!frames->chosen)
		frames->chosen = number_of(frames, frames->ranking->pdata[0]);
	if (frames->top && frames->top < frames->ranking->len)
		g_ptr_array_set_size(frames->ranking, (int)frames->top);
	return XR_EXIT_OK;
}

static bool is_own_marker(const struct xr_line *line)
{
	return line->mark &&
	       (line->mark->kind == XR_EV_FRAME_BEGIN || line->mark->kind == XR_EV_FRAME_END);
}

/* A pass over the chosen frame alone. The caveats stay those of the whole selection. */
static int read_chosen(struct frames *frames)
{
	struct xr_trace *trace = frames->reading.trace;
	const struct xr_frame *frame = frame_at(frames, frames->chosen);
	struct xr_selection *selection = &trace->options.selection;
	struct xr_counts counts = trace->counts;
	uint64_t cutoff_ns = MAX(xr_lines_cutoff_ns(duration_ns(frame), frames->ppm),
				 selection->min_duration_ns);
	g_autoptr(GError) error = NULL;

	selection->thread = frame->thread;
	selection->from_ns = frame->start_ns;
	selection->to_ns = MAX(frame->end_ns, 1);
	frames->outline = (struct xr_outline){ true, MOST_LINES, .detail_ns = cutoff_ns };
	if (!xr_outline_read(&frames->outline, trace, &error))
		return xr_cli_fail("%s", error->message);
	trace->counts = counts;

	GArray *lines = xr_outline_lines(&frames->outline, frame->thread);

	frames->lines = lines ? g_array_ref(lines) : xr_lines_new();
	xr_lines_prune(frames->lines, cutoff_ns);
	for (unsigned i = frames->lines->len; i-- > 0;)
		if (is_own_marker(&g_array_index(frames->lines, struct xr_line, i)))
			g_array_remove_index(frames->lines, i);
	return XR_EXIT_OK;
}

static void print_table(const struct frames *frames, bool in_order)
{
	struct xr_table *table =
		xr_table_new(">frame|>start|>time|>calls|>annotations|>thread|label");

	for (unsigned i = 0; i < (in_order ? frames->list->len : frames->ranking->len); i++) {
		const struct xr_frame *frame =
			in_order ? frame_at(frames, i + 1) : frames->ranking->pdata[i];

		xr_table_addf(table, "%" G_GUINT64_FORMAT, number_of(frames, frame));
		xr_table_add(table, xr_lines_moment(frame->start_ns).text);
		xr_table_add_ns(table, duration_ns(frame));
		xr_table_add_count(table, frame->calls);
		xr_table_add_count(table, frame->annotations);
		xr_table_addf(table, "%u", frame->thread->tid);
		xr_table_addf(table, "%s%s", frame->incomplete ? "[incomplete] " : "",
			      frame->label);
		if (frame->incomplete)
			xr_table_style(table, XR_STYLE_YELLOW);
	}
	xr_table_finish(table);
}

static void print_text(struct frames *frames)
{
	struct xr_histogram *durations = &frames->durations;
	const struct xr_frame *frame = frame_at(frames, frames->chosen);
	g_autofree char *thread = xr_thread_describe(frame->thread);

	if (frames->all) {
		print_table(frames, true);
		putchar('\n');
	}
	printf("%s frame%s, %s incomplete", xr_format_count(frames->list->len).text,
	       frames->list->len == 1 ? "" : "s",
	       xr_format_count(frames->list->len - durations->count).text);
	if (durations->count)
		printf("; median %s, p99 %s",
		       xr_format_ns(xr_histogram_percentile(durations, 50)).text,
		       xr_format_ns(xr_histogram_percentile(durations, 99)).text);
	puts(". The slowest:");
	print_table(frames, false);
	printf("\n%sFrame %" G_GUINT64_FORMAT "%s: %s%s in %s\n", xr_cli_style(XR_STYLE_BOLD),
	       frames->chosen, xr_cli_style(XR_STYLE_PLAIN), xr_format_ns(duration_ns(frame)).text,
	       frame->incomplete ? " (incomplete)" : "", thread);
	xr_lines_print(frames->lines, COLUMNS, duration_ns(frame));
	if (frames->outline.omitted)
		printf("and %s more calls and events: raise --min-duration\n",
		       xr_format_count(frames->outline.omitted).text);
	xr_caveats_print(frames->reading.trace);
}

static json_object *add_frame(const struct frames *frames, const struct xr_frame *frame,
			      json_object *parent, const char *key)
{
	json_object *object = xr_json_object(parent, key);

	xr_json_number(object, "number", number_of(frames, frame));
	xr_json_string(object, "label", frame->label);
	xr_lines_add_thread(frame->thread, object);
	xr_json_number(object, "start_ns", frame->start_ns);
	xr_json_number(object, "duration_ns", duration_ns(frame));
	xr_json_number(object, "calls", frame->calls);
	xr_json_number(object, "annotations", frame->annotations);
	xr_json_bool(object, "incomplete", frame->incomplete);
	return object;
}

static void print_json(struct frames *frames)
{
	json_object *root = json_object_new_object();
	const struct xr_frame *frame = frame_at(frames, frames->chosen);

	xr_json_number(root, "count", frames->list->len);
	xr_json_number(root, "incomplete", frames->list->len - frames->durations.count);
	xr_json_number(root, "p50_ns", xr_histogram_percentile(&frames->durations, 50));
	xr_json_number(root, "p99_ns", xr_histogram_percentile(&frames->durations, 99));

	json_object *all = frames->all ? xr_json_array(root, "frames") : NULL;
	json_object *slowest = xr_json_array(root, "slowest");
	json_object *chosen = add_frame(frames, frame, root, "frame");

	for (unsigned number = 1; all && number <= frames->list->len; number++)
		add_frame(frames, frame_at(frames, number), all, NULL);
	for (unsigned i = 0; i < frames->ranking->len; i++)
		add_frame(frames, frames->ranking->pdata[i], slowest, NULL);
	xr_lines_add_json(frames->lines, COLUMNS, duration_ns(frame),
			  xr_json_array(chosen, "tree"));
	xr_json_number(chosen, "omitted", frames->outline.omitted);
	xr_caveats_add_json(frames->reading.trace, root);
	xr_json_finish(root);
}

static int show(struct frames *frames, bool json)
{
	GError *error = NULL;

	frames->list = xr_frames_read(frames->reading.trace, &error);
	if (!frames->list)
		return xr_reading_check(&frames->reading, false, error);
	frames->ranking = g_ptr_array_new();

	int status = xr_reading_check(&frames->reading, true, NULL);

	if (status == XR_EXIT_OK)
		status = rank(frames);
	if (status == XR_EXIT_OK)
		status = read_chosen(frames);
	if (status == XR_EXIT_OK)
		(json ? print_json : print_text)(frames);
	g_clear_pointer(&frames->lines, g_array_unref);
	g_array_unref(frames->list);
	g_ptr_array_unref(frames->ranking);
	xr_outline_fini(&frames->outline);
	xr_histogram_fini(&frames->durations);
	return status;
}

int xr_cmd_frames(int argc, char **argv)
{
	struct frames frames = { .top = DEFAULT_TOP, .ppm = DEFAULT_PPM };
	gboolean json = FALSE;
	g_autofree char *top = NULL, *chosen = NULL, *percent = NULL;
	const GOptionEntry entries[] = {
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &frames.all, "List every frame, in order",
		  NULL },
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top,
		  "Rank this many frames (10); 0 for all", "N" },
		{ "frame", 0, 0, G_OPTION_ARG_FILENAME, &chosen,
		  "Show the calls of this frame, not of the slowest", "NUMBER" },
		{ "min-percent", 0, 0, G_OPTION_ARG_FILENAME, &percent,
		  "Leave out calls below this share of the frame (1)", "PERCENT" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]", "Rank the frames that the program marked, and show the calls of one.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&frames.reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &frames.top) &&
	    xr_cli_count("--frame", chosen, &frames.chosen) &&
	    xr_lines_parse_percent(percent, &frames.ppm))
		status = chosen && !frames.chosen ? xr_cli_usage("frames are numbered from 1")
						  : xr_reading_open(&frames.reading, argv + 1);
	if (status == XR_EXIT_OK)
		status = show(&frames, json);
	return xr_reading_finish(&frames.reading, status);
}
