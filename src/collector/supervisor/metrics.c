#include "collector/supervisor/metrics.h"

#include <inttypes.h>

static void add(GString *text, const char *name, uint64_t value, const char *help)
{
	g_string_append_printf(
		text, "# HELP xrayd_%s %s\n# TYPE xrayd_%s %s\nxrayd_%s %" PRIu64 "\n", name, help,
		name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", name, value);
}

bool xr_metrics_write(const char *path, const struct xr_metrics *metrics, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	add(text, "processes", metrics->processes, "Processes being traced.");
	add(text, "attached_processes_total", metrics->attached,
	    "Processes traced since the start.");
	add(text, "events_total", metrics->events, "Events written to traces.");
	add(text, "lost_events_total", metrics->lost,
	    "Events lost, or overwritten in flight mode.");
	add(text, "written_bytes_total", metrics->bytes, "Bytes written to traces.");
	add(text, "errors_total", metrics->errors,
	    "Failed writes, damaged segments and dead workers.");
	return g_file_set_contents_full(path, text->str, (gssize)text->len,
					G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}
