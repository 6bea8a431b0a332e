#include "analysis/line.h"

#include "util/slots.h"

enum {
	SHOWN_FLAGS = XR_CALL_PARTIAL | XR_CALL_ARGUMENT,
};

void xr_line_clear(void *line)
{
	g_clear_pointer(&((struct xr_line *)line)->mark, g_free);
	g_clear_pointer(&((struct xr_line *)line)->values, xr_values_unref);
}

GArray *xr_lines_new(void)
{
	return xr_slots_new(sizeof(struct xr_line), xr_line_clear);
}

struct xr_line xr_line_of_call(const struct xr_call *call)
{
	return (struct xr_line){ .function = call->function,
				 .values = xr_values_ref(xr_call_values(call)),
				 .start_ns = call->start_ns,
				 .calls = 1,
				 .total_ns = xr_call_duration_ns(call),
				 .self_ns = call->self_ns + call->hidden_ns,
				 .max_ns = xr_call_duration_ns(call),
				 .argument = call->flags & XR_CALL_ARGUMENT ? call->argument : 0,
				 .flags = call->flags & SHOWN_FLAGS,
				 .depth = call->depth };
}

struct xr_line xr_line_of_marker(const struct xr_marker *marker)
{
	return (struct xr_line){ .mark = xr_mark_new(marker),
				 .start_ns = marker->time_ns,
				 .depth = marker->call ? marker->call->depth + 1 : 0 };
}

bool xr_line_repeats(const struct xr_line *line, const struct xr_line *later)
{
	return line->function && line->function == later->function && line->depth == later->depth &&
	       line->flags == later->flags && line->argument == later->argument &&
	       xr_values_equal(line->values, later->values);
}

void xr_line_absorb(struct xr_line *line, const struct xr_line *later)
{
	line->calls += later->calls;
	line->total_ns += later->total_ns;
	line->self_ns += later->self_ns;
	line->max_ns = MAX(line->max_ns, later->max_ns);
	line->typical_ns += later->typical_ns;
}

uint64_t xr_lines_cutoff_ns(uint64_t whole_ns, uint64_t ppm)
{
	return (uint64_t)((unsigned __int128)whole_ns * ppm / XR_WHOLE_PPM);
}

static bool is_pruned(const struct xr_line *line, uint64_t cutoff_ns)
{
	return line->function && line->total_ns < cutoff_ns && !line->blamed;
}

void xr_lines_prune(GArray *array, uint64_t cutoff_ns)
{
	struct xr_line *lines = (struct xr_line *)array->data;
	unsigned kept = 0;

	for (unsigned i = 0; i < array->len;) {
		struct xr_line line = lines[i];

		if (!is_pruned(&line, cutoff_ns)) {
			lines[i].values = NULL;
			lines[i++].mark = NULL;
			lines[kept++] = line;
			continue;
		}
		line = (struct xr_line){ .start_ns = line.start_ns, .depth = line.depth };
		for (; i < array->len && lines[i].depth >= line.depth; i++) {
			if (lines[i].depth == line.depth && !is_pruned(&lines[i], cutoff_ns))
				break;
			if (lines[i].depth == line.depth)
				xr_line_absorb(&line, &lines[i]);
			xr_line_clear(&lines[i]);
		}
		if (line.total_ns >= cutoff_ns)
			lines[kept++] = line;
	}
	g_array_set_size(array, kept);
}
