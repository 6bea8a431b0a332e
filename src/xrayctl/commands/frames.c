/* frames.c: xrayctl frames: the frames that a program marked, and the calls of one of them. */
#include "analysis/frames.h"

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
};

struct frames_command {
	struct xr_reading reading;
	uint64_t ppm;
	gboolean all;

	struct xr_frames found;
	GArray *lines; /* the chosen frame's calls */
	uint64_t omitted;
	GError *error; /* from reading frames back while they are printed */
};

static void visit(struct frames_command *frames, enum xr_frame_order order,
		  void (*take)(const struct xr_frame *frame, void *data), void *data)
{
	if (!frames->error)
		xr_frames_visit(&frames->found, order, take, data, &frames->error);
}

static void add_row(const struct xr_frame *frame, void *table)
{
	xr_table_addf(table, "%" G_GUINT64_FORMAT, frame->number);
	xr_table_add(table, xr_lines_moment(frame->start_ns).text);
	xr_table_add_ns(table, xr_frame_duration_ns(frame));
	xr_table_add_count(table, frame->calls);
	xr_table_add_count(table, frame->annotations);
	xr_table_addf(table, "%u", frame->thread->tid);
	xr_table_addf(table, "%s%s", frame->incomplete ? "[incomplete] " : "", frame->label);
	if (frame->incomplete)
		xr_table_style(table, XR_STYLE_YELLOW);
}

static void print_table(struct frames_command *frames, enum xr_frame_order order)
{
	struct xr_table *table =
		xr_table_new(">frame|>start|>time|>calls|>annotations|>thread|label");

	visit(frames, order, add_row, table);
	xr_table_finish(table);
}

static void print_text(struct frames_command *frames)
{
	struct xr_histogram *durations = &frames->found.durations;
	const struct xr_frame *frame = &frames->found.chosen;
	g_autofree char *thread = xr_thread_describe(frame->thread);

	if (frames->all) {
		print_table(frames, XR_FRAMES_BY_START);
		putchar('\n');
	}
	printf("%s frame%s, %s incomplete", xr_format_count(frames->found.count).text,
	       frames->found.count == 1 ? "" : "s",
	       xr_format_count(frames->found.count - durations->count).text);
	if (durations->count)
		printf("; median %s, p99 %s",
		       xr_format_ns(xr_histogram_percentile(durations, 50)).text,
		       xr_format_ns(xr_histogram_percentile(durations, 99)).text);
	puts(". The slowest:");
	print_table(frames, XR_FRAMES_SLOWEST_FIRST);
	printf("\n%sFrame %" G_GUINT64_FORMAT "%s: %s%s in %s\n", xr_cli_style(XR_STYLE_BOLD),
	       frame->number, xr_cli_style(XR_STYLE_PLAIN),
	       xr_format_ns(xr_frame_duration_ns(frame)).text,
	       frame->incomplete ? " (incomplete)" : "", thread);
	xr_lines_print(frames->lines, COLUMNS, xr_frame_duration_ns(frame));
	if (frames->omitted)
		printf("and %s more calls and events: raise --min-duration\n",
		       xr_format_count(frames->omitted).text);
	xr_caveats_print(frames->reading.trace);
}

static void add_frame(const struct xr_frame *frame, json_object *object)
{
	xr_json_number(object, "number", frame->number);
	xr_json_string(object, "label", frame->label);
	xr_lines_add_thread(frame->thread, object);
	xr_json_number(object, "start_ns", frame->start_ns);
	xr_json_number(object, "duration_ns", xr_frame_duration_ns(frame));
	xr_json_number(object, "calls", frame->calls);
	xr_json_number(object, "annotations", frame->annotations);
	xr_json_bool(object, "incomplete", frame->incomplete);
}

static void add_element(const struct xr_frame *frame, void *stream)
{
	add_frame(frame, xr_json_next(stream));
}

static void stream_all(struct xr_json_stream *stream, void *frames)
{
	visit(frames, XR_FRAMES_BY_START, add_element, stream);
}

static void stream_slowest(struct xr_json_stream *stream, void *frames)
{
	visit(frames, XR_FRAMES_SLOWEST_FIRST, add_element, stream);
}

static void print_json(struct frames_command *frames)
{
	json_object *root = json_object_new_object();
	const struct xr_frame *frame = &frames->found.chosen;

	xr_json_number(root, "count", frames->found.count);
	xr_json_number(root, "incomplete", frames->found.count - frames->found.durations.count);
	xr_json_number(root, "p50_ns", xr_histogram_percentile(&frames->found.durations, 50));
	xr_json_number(root, "p99_ns", xr_histogram_percentile(&frames->found.durations, 99));
	if (frames->all)
		xr_json_fill_later(xr_json_array(root, "frames"), stream_all, frames, NULL);
	xr_json_fill_later(xr_json_array(root, "slowest"), stream_slowest, frames, NULL);

	json_object *chosen = xr_json_object(root, "frame");

	add_frame(frame, chosen);
	xr_lines_add_json(frames->lines, COLUMNS, xr_frame_duration_ns(frame),
			  xr_json_array(chosen, "tree"));
	xr_json_number(chosen, "omitted", frames->omitted);
	xr_caveats_add_json(frames->reading.trace, root);
	xr_json_finish(root);
}

static int read_chosen(struct frames_command *frames)
{
	const struct xr_frames *found = &frames->found;
	g_autoptr(GError) error = NULL;

	if (found->count == 0) {
		xr_caveats_say(frames->reading.trace);
		return xr_cli_fail("no frame is in the selection: a program marks its frames with "
				   "xrayd_frame_begin() and xrayd_frame_end() from <xrayd.h>");
	}
	if (!found->chosen.thread)
		return xr_cli_fail("there is no frame %" G_GUINT64_FORMAT
				   ": the last is %" G_GUINT64_FORMAT,
				   found->wanted, found->count);
	frames->lines = xr_frame_read_calls(&found->chosen, frames->ppm, &frames->omitted, &error);
	return frames->lines ? XR_EXIT_OK : xr_cli_fail("%s", error->message);
}

static int show(struct frames_command *frames, bool json)
{
	GError *error = NULL;
	bool good = xr_frames_read(&frames->found, frames->reading.trace, &error);
	int status = xr_reading_check(&frames->reading, good, error);

	if (status == XR_EXIT_OK)
		status = read_chosen(frames);
	if (status == XR_EXIT_OK)
		(json ? print_json : print_text)(frames);
	if (frames->error)
		status = xr_reading_check(&frames->reading, false, frames->error);
	g_clear_pointer(&frames->lines, g_array_unref);
	xr_frames_fini(&frames->found);
	return status;
}

int xr_cmd_frames(int argc, char **argv)
{
	struct frames_command frames = { .found.ranked = DEFAULT_TOP, .ppm = DEFAULT_PPM };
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
	if (xr_cli_parse(context, &argc, &argv) &&
	    xr_cli_count("--top", top, &frames.found.ranked) &&
	    xr_cli_count("--frame", chosen, &frames.found.wanted) &&
	    xr_lines_parse_percent(percent, &frames.ppm))
		status = chosen && !frames.found.wanted
				 ? xr_cli_usage("frames are numbered from 1")
				 : xr_reading_open(&frames.reading, argv + 1);
	if (status == XR_EXIT_OK)
		status = show(&frames, json);
	return xr_reading_finish(&frames.reading, status);
}
