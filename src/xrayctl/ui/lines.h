/* lines.h: shows the lines of a call tree, as a table or as JSON. */
#ifndef XR_XRAYCTL_UI_LINES_H
#define XR_XRAYCTL_UI_LINES_H

#include "analysis/outline.h"
#include "xrayctl/ui/json.h"

/* What is shown besides each line's total time and name. */
enum xr_lines_column {
	XR_LINES_START = 1 << 0, /* for lines in the order of time; repeats show as "x 20" */
	XR_LINES_CALLS = 1 << 1, /* for merged lines */
	XR_LINES_SELF = 1 << 2,
	XR_LINES_SHARE = 1 << 3, /* of whole_ns */
	XR_LINES_TYPICAL = 1 << 4,
};

void xr_lines_print(const GArray *lines, unsigned columns, uint64_t whole_ns);
void xr_lines_add_json(const GArray *lines, unsigned columns, uint64_t whole_ns,
		       json_object *array);

/* Each adds its members to `object`. */
void xr_lines_add_mark(const struct xr_mark *mark, json_object *object);
void xr_lines_add_thread(const struct xr_thread *thread, json_object *object);

/* A moment to the nanosecond, as --from and --to take it: 1.000250300s. */
struct xr_moment {
	char text[32];
};

struct xr_moment xr_lines_moment(uint64_t time_ns);

/* The thread's name as a heading, then `rest` on the same line. */
void xr_lines_print_thread(const struct xr_thread *thread, const char *rest);

/* The value of --min-percent, as cli.h parses values; and that part of a time. */
bool xr_lines_parse_percent(const char *text, uint64_t *ppm);
uint64_t xr_lines_cutoff_ns(uint64_t whole_ns, uint64_t ppm);

#endif
