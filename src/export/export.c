#include "export/export.h"

enum {
	TITLE_PROGRAMS = 3,
};

bool xr_export_merged(const struct xr_export *export,
		      void (*write)(const struct xr_export *, const struct xr_trie *),
		      GError **error)
{
	struct xr_trie *trie = xr_merge_new();
	bool good = xr_merge_read(trie, export->trace, error);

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

static void clear_piece(void *piece)
{
	g_free(((struct xr_piece *)piece)->text);
}

GArray *xr_pieces_new(void)
{
	return xr_slots_new(sizeof(struct xr_piece), clear_piece);
}
