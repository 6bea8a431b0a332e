#include "export/export.h"

#include "trace/schedule.h"
#include "util/errors.h"
#include "util/text.h"

enum {
	TITLE_PROGRAMS = 3,
};

/* Every export format. */
static const struct xr_export_format formats[] = {
	{ "perfetto",
	  xr_export_perfetto,
	  true,
	  { ".pftrace", ".perfetto-trace", ".perfetto" },
	  false },
	{ "chrome", xr_export_chrome, false, { ".json" }, false },
	{ "folded", xr_export_folded, false, { ".folded" }, true },
	{ "pprof", xr_export_pprof, true, { ".pprof", ".pprof.gz", ".pb.gz" }, true },
	{ "svg", xr_export_svg, false, { ".svg" }, true },
	{ "html", xr_export_html, false, { ".html" }, false },
	{ "csv", xr_export_csv, false, { ".csv" }, false },
};

const struct xr_export_format *xr_export_find_format(const char *name, const char *path)
{
	for (const struct xr_export_format *format = formats;
	     format < formats + G_N_ELEMENTS(formats); format++) {
		if (name && g_ascii_strcasecmp(name, format->name) == 0)
			return format;
		for (size_t i = 0; !name && path && i < G_N_ELEMENTS(format->suffixes); i++)
			if (format->suffixes[i] && xr_text_has_suffix(path, format->suffixes[i]))
				return format;
	}
	return NULL;
}

char *xr_export_format_names(void)
{
	GString *names = g_string_new(formats[0].name);

	for (size_t i = 1; i < G_N_ELEMENTS(formats); i++)
		g_string_append_printf(names, "%s%s", i + 1 < G_N_ELEMENTS(formats) ? ", " : " or ",
				       formats[i].name);
	return g_string_free(names, FALSE);
}

bool xr_export_merged(const struct xr_export *export,
		      void (*write)(const struct xr_export *, const struct xr_trie *),
		      GError **error)
{
	struct xr_trie *trie = xr_merge_new();
	uint64_t unknown_ns;
	bool good = xr_merge_read_weighted(trie, export->trace, export->weight, &unknown_ns, error);

	if (good && export->weight != XR_WEIGHT_TIME && !xr_schedule_is_recorded(export->trace))
		good = XR_FAIL(error,
			       "--weight %s needs a trace recorded with --waits, where perf events "
			       "are allowed",
			       xr_weight_names[export->weight]);
	if (unknown_ns)
		g_ptr_array_add(
			export->omissions,
			g_strdup_printf(
				"left out %s of which the trace lacks the scheduler's records",
				xr_format_ns(unknown_ns).text));
	if (good)
		write(export, trie);
	xr_trie_free(trie);
	return good;
}

char *xr_export_title(const struct xr_trace *trace)
{
	const char *names[TITLE_PROGRAMS + 2] = { NULL };
	unsigned count = 0;

	for (unsigned i = 0; i < trace->processes->len && count <= TITLE_PROGRAMS; i++) {
		const struct xr_process *process = trace->processes->pdata[i];

		if (!process->selected || g_strv_contains(names, process->program))
			continue;
		names[count] = count < TITLE_PROGRAMS ? process->program : "...";
		count++;
	}
	return g_strjoinv(", ", (char **)names);
}

static void clear_cached_text(void *cached)
{
	g_free(((struct xr_cached_text *)cached)->text);
}

GArray *xr_text_cache_new(void)
{
	return xr_slots_new(sizeof(struct xr_cached_text), clear_cached_text);
}
