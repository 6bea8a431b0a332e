#include "xrayctl/ui/lines.h"

#include "analysis/value_text.h"
#include "common/units.h"
#include "util/text.h"
#include "wording/remarks.h"
#include "xrayctl/ui/place.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	INDENTED_LEVELS = 32, /* deeper lines give their level as a number */
};

struct xr_moment xr_lines_moment(uint64_t time_ns)
{
	struct xr_moment moment;

	snprintf(moment.text, sizeof(moment.text), "%" PRIu64 ".%09" PRIu64 "s",
		 time_ns / XR_NS_PER_S, time_ns % XR_NS_PER_S);
	return moment;
}

static void add_name(struct xr_table *table, const struct xr_line *line, unsigned columns,
		     uint32_t level)
{
	g_autoptr(GString) text = g_string_new(NULL), remarks = g_string_new(NULL);

	if (columns & XR_LINES_TYPICAL)
		g_string_append(text, line->blamed ? "* " : "  ");
	g_string_append_printf(text, "%*s", 2 * (int)MIN(level, INDENTED_LEVELS), "");
	if (level > INDENTED_LEVELS)
		g_string_append_printf(text, "[%u] ", line->depth);
	if (line->mark) {
		g_autofree char *mark = xr_mark_describe(line->mark);

		g_string_append_printf(text, "-- %s", mark);
	} else if (line->function) {
		xr_line_add_remarks(remarks, line, columns & XR_LINES_CALLS);
	} else {
		g_string_append_printf(text, "(%s shorter calls)",
				       xr_format_count(line->calls).text);
	}
	xr_table_add_label(table, text->str,
			   line->function && !line->mark ? line->function->label : "",
			   remarks->str);
	if (line->blamed)
		xr_table_style(table, XR_STYLE_RED);
	else if (line->mark)
		xr_table_style(table,
			       line->mark->kind == XR_EV_GAP ? XR_STYLE_YELLOW : XR_STYLE_GREEN);
	else if (!line->function)
		xr_table_style(table, XR_STYLE_DIM);
}

static void add_numbers(struct xr_table *table, const struct xr_line *line, unsigned columns,
			uint64_t whole_ns)
{
	const struct {
		bool shown;
		struct xr_formatted value;
	} cells[] = {
		{ columns & XR_LINES_SHARE,
		  xr_format_percent((double)line->total_ns, (double)whole_ns) },
		{ true, xr_format_ns(line->total_ns) },
		{ columns & XR_LINES_TYPICAL, line->typical_ns ? xr_format_ns(line->typical_ns)
							       : (struct xr_formatted){ "-" } },
		{ columns & XR_LINES_SELF, xr_format_ns(line->self_ns) },
		{ columns & XR_LINES_CALLS, xr_format_count(line->calls) },
	};

	if (columns & XR_LINES_START)
		xr_table_add(table, xr_lines_moment(line->start_ns).text);
	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
		if (cells[i].shown)
			xr_table_add(table, line->mark ? "" : cells[i].value.text);
	if (columns & XR_LINES_SOURCE)
		xr_place_add_cell(line->function, table);
}

struct xr_table *xr_lines_table_new(unsigned columns)
{
	g_autofree char *headings = g_strconcat(
		columns & XR_LINES_START ? ">start|" : "",
		columns & XR_LINES_SHARE ? ">share|" : "", ">total|",
		columns & XR_LINES_TYPICAL ? ">typical|" : "",
		columns & XR_LINES_SELF ? ">self|" : "", columns & XR_LINES_CALLS ? ">calls|" : "",
		columns & XR_LINES_SOURCE ? "source|" : "",
		columns & XR_LINES_TYPICAL ? "  function" : "function", NULL);

	return xr_table_new(headings);
}

void xr_lines_add_rows(const GArray *lines, unsigned columns, uint64_t whole_ns, uint32_t top_depth,
		       struct xr_table *table)
{
	for (unsigned i = 0; i < lines->len; i++) {
		const struct xr_line *line = &g_array_index(lines, struct xr_line, i);

		add_numbers(table, line, columns, whole_ns);
		add_name(table, line, columns, line->depth - top_depth);
	}
}

void xr_lines_print(const GArray *lines, unsigned columns, uint64_t whole_ns)
{
	struct xr_table *table = xr_lines_table_new(columns);
	uint32_t top_depth = UINT32_MAX;

	for (unsigned i = 0; i < lines->len; i++)
		top_depth = MIN(top_depth, g_array_index(lines, struct xr_line, i).depth);
	xr_lines_add_rows(lines, columns, whole_ns, top_depth, table);
	xr_table_finish(table);
}

static bool is_text(const struct xr_mark *mark)
{
	return mark->kind == XR_EV_ANNOTATION || mark->kind == XR_EV_FRAME_BEGIN;
}

void xr_lines_add_mark(const struct xr_mark *mark, json_object *object)
{
	bool is_event = mark->kind == XR_EV_CUSTOM || mark->kind == XR_EV_TYPED;

	xr_json_string(object, "kind", xr_mark_kind(mark));
	xr_json_number(object, "start_ns", mark->time_ns);
	xr_json_string(object, "function", mark->function ? mark->function->name : NULL);
	if (mark->kind == XR_EV_GAP)
		xr_json_number(object, "lost_events", mark->count);
	if (mark->kind == XR_EV_TYPED)
		xr_json_number(object, "type", mark->type);
	if (is_event || is_text(mark)) {
		g_autofree char *text = g_utf8_make_valid(mark->bytes, (ssize_t)mark->size_bytes);

		xr_json_string(object, "text", text);
		xr_json_number(object, "size_bytes", mark->count);
		xr_json_bool(object, "cut", mark->count > mark->size_bytes);
	}
	if (is_event) {
		g_autofree char *bytes =
			g_base64_encode((const guchar *)mark->bytes, mark->size_bytes);

		xr_json_string(object, "base64", bytes);
	}
}

static void add_calls(const struct xr_line *line, unsigned columns, uint64_t whole_ns,
		      json_object *object)
{
	xr_json_string(object, "kind", line->function ? "call" : "pruned");
	xr_json_string(object, "name", line->function ? line->function->name : NULL);
	xr_json_string(object, "label", line->function ? line->function->label : NULL);
	xr_json_number(object, "calls", line->calls);
	xr_json_number(object, "total_ns", line->total_ns);
	xr_json_string(object, "state", xr_call_state(line->flags));
	if (line->flags & XR_CALL_UNCERTAIN)
		xr_json_bool(object, "uncertain", true);
	if (columns & XR_LINES_SELF)
		xr_json_number(object, "self_ns", line->self_ns);
	if (columns & XR_LINES_START) {
		xr_json_number(object, "start_ns", line->start_ns);
		xr_json_number(object, "max_ns", line->max_ns);
	}
	if (columns & XR_LINES_SHARE)
		xr_json_fraction(object, "share", (double)line->total_ns / (double)whole_ns);
	if (columns & XR_LINES_TYPICAL) {
		xr_json_number(object, "typical_ns", line->typical_ns);
		xr_json_bool(object, "blamed", line->blamed);
	}
	if (line->flags & XR_CALL_ARGUMENT)
		xr_json_number(object, "argument", line->argument);
	xr_values_add_json(line->values, object);
	if (columns & XR_LINES_SOURCE && line->function)
		xr_place_add_json(line->function, object);
	if (line->loop)
		xr_json_number(object, "loop", line->loop);
}

void xr_lines_stream_json(const GArray *lines, unsigned columns, uint64_t whole_ns,
			  struct xr_json_stream *stream)
{
	for (unsigned i = 0; i < lines->len; i++) {
		const struct xr_line *line = &g_array_index(lines, struct xr_line, i);
		json_object *object = xr_json_next(stream);

		xr_json_number(object, "depth", line->depth);
		if (line->mark)
			xr_lines_add_mark(line->mark, object);
		else
			add_calls(line, columns, whole_ns, object);
	}
}

struct waiting_lines {
	GArray *lines;
	unsigned columns;
	uint64_t whole_ns;
};

static void stream_waiting(struct xr_json_stream *stream, void *data)
{
	const struct waiting_lines *waiting = data;

	xr_lines_stream_json(waiting->lines, waiting->columns, waiting->whole_ns, stream);
}

static void free_waiting(void *waiting)
{
	g_array_unref(((struct waiting_lines *)waiting)->lines);
	g_free(waiting);
}

void xr_lines_add_json(GArray *lines, unsigned columns, uint64_t whole_ns, json_object *array)
{
	const struct waiting_lines waiting = { g_array_ref(lines), columns, whole_ns };

	xr_json_fill_later(array, stream_waiting, g_memdup2(&waiting, sizeof(waiting)),
			   free_waiting);
}

void xr_lines_add_thread(const struct xr_thread *thread, json_object *object)
{
	xr_json_string(object, "program", thread->process->program);
	xr_json_number(object, "pid", thread->process->pid);
	xr_json_number(object, "tid", thread->tid);
	xr_json_string(object, "thread", thread->name);
}

void xr_lines_print_thread(const struct xr_thread *thread, const char *rest)
{
	g_autofree char *name = xr_thread_describe(thread);

	printf("%s%s%s%s\n", xr_cli_style(XR_STYLE_BOLD), name, xr_cli_style(XR_STYLE_PLAIN), rest);
}

bool xr_lines_parse_percent(const char *text, uint64_t *ppm)
{
	if (!text)
		return true;

	g_autofree char *with_sign =
		g_strconcat(text, g_str_has_suffix(text, "%") ? "" : "%", NULL);

	if (xr_parse_percent(with_sign, ppm) == 0 && *ppm <= XR_WHOLE_PPM)
		return true;
	xr_cli_usage("--min-percent takes a number from 0 to 100, not '%s'", text);
	return false;
}
