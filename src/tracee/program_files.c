#include "tracee/program_files.h"

#include "tracee/procfs.h"

#include <string.h>

/* ldd(1) prints "NAME => PATH (ADDRESS)" for each library. */
static void add_libraries(GPtrArray *paths, char *executable)
{
	const char *command[] = { "ldd", "--", executable, NULL };
	g_autofree char *output = NULL;

	if (!g_spawn_sync(NULL, (char **)command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output,
			  NULL, NULL, NULL))
		return;

	g_auto(GStrv) lines = g_strsplit(output, "\n", 0);

	for (char **line = lines; *line; line++) {
		const char *arrow = strstr(*line, " => "), *address = g_strrstr(*line, " (0x");
		const char *path = arrow ? arrow + strlen(" => ") : *line + strspn(*line, "\t");

		if (address && address > path)
			g_ptr_array_add(paths, g_strndup(path, (size_t)(address - path)));
	}
}

GPtrArray *xr_program_files_of_command(const char *program)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	char *executable = g_find_program_in_path(program);

	if (executable) {
		g_ptr_array_add(paths, executable);
		add_libraries(paths, executable);
	}
	return paths;
}

GPtrArray *xr_program_files_of_process(uint32_t pid)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);
	g_autofree char *root = xr_procfs_path(pid, "root");
	const char *previous = "";

	for (guint i = 0; mappings && i < mappings->len; i++) {
		const struct xr_mapping *mapping = &g_array_index(mappings, struct xr_mapping, i);

		if (!mapping->is_executable || mapping->path[0] != '/' ||
		    strcmp(mapping->path, previous) == 0)
			continue;
		g_ptr_array_add(paths, g_strconcat(root, mapping->path, NULL));
		previous = mapping->path;
	}
	return paths;
}
