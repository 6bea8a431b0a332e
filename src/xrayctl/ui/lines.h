/* lines.h: prints a call tree, given as an array of struct xr_line, as a table or as JSON. */
#ifndef XR_XRAYCTL_UI_LINES_H
#define XR_XRAYCTL_UI_LINES_H

#include "analysis/outline.h"
#include "xrayctl/ui/json.h"
#include "xrayctl/ui/table.h"

/* What is shown besides each line's total time and name. */
enum xr_lines_column {
	XR_LINES_START = 1 << 0, /* for lines in the order of time; repeats show as "x 20" */
	XR_LINES_CALLS = 1 << 1, /* for merged lines */
	XR_LINES_SELF = 1 << 2,
	XR_LINES_SHARE = 1 << 3, /* of whole_ns */
	XR_LINES_TYPICAL = 1 << 4,
	XR_LINES_SOURCE = 1 << 5, /* call xr_sources_find() first */
};

void xr_lines_print(const GArray *lines, unsigned columns, uint64_t whole_ns);

/* Takes a reference to the lines, which are read only when the JSON is printed. */
void xr_lines_add_json(GArray *lines, unsigned columns, uint64_t whole_ns, json_object *array);

/* The steps of those two, for lines that come in batches. Lines at `top_depth` are not indented. */
struct xr_table *xr_lines_table_new(unsigned columns);
void xr_lines_add_rows(const GArray *lines, unsigned columns, uint64_t whole_ns, uint32_t top_depth,
		       struct xr_table *table);
void xr_lines_stream_json(const GArray *lines, unsigned columns, uint64_t whole_ns,
			  struct xr_json_stream *stream);

/* Each adds the JSON members that describe the mark, or the thread, to `object`. */
void xr_lines_add_mark(const struct xr_mark *mark, json_object *object);
void xr_lines_add_thread(const struct xr_thread *thread, json_object *object);

/* A point in time, written to the nanosecond as --from and --to accept it: 1.000250300s. */
struct xr_moment {
	char text[32];
};

struct xr_moment xr_lines_moment(uint64_t time_ns);

/* Prints the thread's name as a heading, then `rest` on the same line. */
void xr_lines_print_thread(const struct xr_thread *thread, const char *rest);

/* Parses the value of --min-percent into millionths, in the manner of xr_cli_count(). */
bool xr_lines_parse_percent(const char *text, uint64_t *ppm);

#endif
