#include "tracee/thread_counters.h"

#include <stdlib.h>
#include <string.h>

enum {
	MAJOR_FAULTS_FIELD = 10, /* of /proc/PID/stat, counted from the end of the name */
};

static uint32_t read_major_faults(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *stat = NULL;
	const char *field =
		g_file_get_contents(path, &stat, NULL, NULL) ? strrchr(stat, ')') : NULL;

	for (int i = 0; field && i < MAJOR_FAULTS_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? (uint32_t)strtoull(field, NULL, 10) : 0;
}

GArray *xr_thread_counters_read(uint32_t pid)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) folder = g_dir_open(tasks, 0, NULL);
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct xr_thread_counters));
	uint32_t major_faults = read_major_faults(pid);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(tasks, name, "schedstat", NULL);
		g_autofree char *text = NULL;
		struct xr_thread_counters thread = { (uint32_t)strtoul(name, NULL, 10),
						     .major_faults = major_faults };
		char *rest;

		if (!g_file_get_contents(path, &text, NULL, NULL))
			continue;
		thread.cpu_ns = strtoull(text, &rest, 10);
		thread.queued_ns = strtoull(rest, NULL, 10);
		g_array_append_val(threads, thread);
	}
	return threads;
}
