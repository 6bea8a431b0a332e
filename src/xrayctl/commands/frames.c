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
	uint64_t top;
	uint64_t chosen; /* the number of the frame whose calls are shown; 0 for the slowest */
	uint64_t ppm;
	gboolean all;

	struct xr_frames found;
	const struct xr_frame *frame; /* the chosen one */
	GArray *lines;		      /* its calls */
	uint64_t omitted;
};

static void print_table(const GPtrArray *frames)
{
	struct xr_table *table =
		xr_table_new(">frame|>start|>time|>calls|>annotations|>thread|label");

	for (unsigned i = 0; i < frames->len; i++) {
		const struct xr_frame *frame = frames->pdata[i];

		xr_table_addf(table, "%u", frame->number);
		xr_table_add(table, xr_lines_moment(frame->start_ns).text);
		xr_table_add_ns(table, xr_frame_duration_ns(frame));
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

static void print_text(struct frames_command *frames)
{
	struct xr_histogram *durations = &frames->found.durations;
	const struct xr_frame *frame = frames->frame;
	g_autofree char *thread = xr_thread_describe(frame->thread);

	if (frames->all) {
		print_table(frames->found.by_start);
		putchar('\n');
	}
	printf("%s frame%s, %s incomplete", xr_format_count(frames->found.by_start->len).text,
	       frames->found.by_start->len == 1 ? "" : "s",
	       xr_format_count(frames->found.by_start->len - durations->count).text);
	if (durations->count)
		printf("; median %s, p99 %s",
		       xr_format_ns(xr_histogram_percentile(durations, 50)).text,
		       xr_format_ns(xr_histogram_percentile(durations, 99)).text);
	puts(". The slowest:");
	print_table(frames->found.by_duration);
	printf("\n%sFrame %u%s: %s%s in %s\n", xr_cli_style(XR_STYLE_BOLD), frame->number,
	       xr_cli_style(XR_STYLE_PLAIN), xr_format_ns(xr_frame_duration_ns(frame)).text,
	       frame->incomplete ? " (incomplete)" : "", thread);
	xr_lines_print(frames->lines, COLUMNS, xr_frame_duration_ns(frame));
	if (frames->omitted)
		printf("and %s more calls and events: raise --min-duration\n",
		       xr_format_count(frames->omitted).text);
	xr_caveats_print(frames->reading.trace);
}

static json_object *add_frame(const struct xr_frame *frame, json_object *parent, const char *key)
{
	json_object *object = xr_json_object(parent, key);

	xr_json_number(object, "number", frame->number);
	xr_json_string(object, "label", frame->label);
	xr_lines_add_thread(frame->thread, object);
	xr_json_number(object, "start_ns", frame->start_ns);
	xr_json_number(object, "duration_ns", xr_frame_duration_ns(frame));
	xr_json_number(object, "calls", frame->calls);
	xr_json_number(object, "annotations", frame->annotations);
	xr_json_bool(object, "incomplete", frame->incomplete);
	return object;
}

static void print_json(struct frames_command *frames)
{
	json_object *root = json_object_new_object();
	const struct xr_frame *frame = frames->frame;

	xr_json_number(root, "count", frames->found.by_start->len);
	xr_json_number(root, "incomplete",
		       frames->found.by_start->len - frames->found.durations.count);
	xr_json_number(root, "p50_ns", xr_histogram_percentile(&frames->found.durations, 50));
	xr_json_number(root, "p99_ns", xr_histogram_percentile(&frames->found.durations, 99));

	json_object *all = frames->all ? xr_json_array(root, "frames") : NULL;
	json_object *slowest = xr_json_array(root, "slowest");
	json_object *chosen = add_frame(frame, root, "frame");

	for (unsigned i = 0; all && i < frames->found.by_start->len; i++)
		add_frame(frames->found.by_start->pdata[i], all, NULL);
	for (unsigned i = 0; i < frames->found.by_duration->len; i++)
		add_frame(frames->found.by_duration->pdata[i], slowest, NULL);
	xr_lines_add_json(frames->lines, COLUMNS, xr_frame_duration_ns(frame),
			  xr_json_array(chosen, "tree"));
	xr_json_number(chosen, "omitted", frames->omitted);
	xr_caveats_add_json(frames->reading.trace, root);
	xr_json_finish(root);
}

static int read_chosen(struct frames_command *frames)
{
	GPtrArray *by_start = frames->found.by_start, *by_duration = frames->found.by_duration;
	g_autoptr(GError) error = NULL;

	if (by_start->len == 0) {
		xr_caveats_say(frames->reading.trace);
		return xr_cli_fail("no frame is in the selection: a program marks its frames with "
				   "xrayd_frame_begin() and xrayd_frame_end() from <xrayd.h>");
	}
	if (frames->chosen > by_start->len)
		return xr_cli_fail("there is no frame %" G_GUINT64_FORMAT ": the last is %u",
				   frames->chosen, by_start->len);
	frames->frame =
		frames->chosen ? by_start->pdata[frames->chosen - 1] : by_duration->pdata[0];
	if (frames->top && frames->top < by_duration->len)
		g_ptr_array_set_size(by_duration, (int)frames->top);
	frames->lines = xr_frame_read_calls(frames->frame, frames->ppm, &frames->omitted, &error);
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
	g_clear_pointer(&frames->lines, g_array_unref);
	xr_frames_fini(&frames->found);
	return status;
}

int xr_cmd_frames(int argc, char **argv)
{
	struct frames_command frames = { .top = DEFAULT_TOP, .ppm = DEFAULT_PPM };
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
