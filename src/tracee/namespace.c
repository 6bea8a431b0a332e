#include "tracee/namespace.h"

#include "common/rendezvous.h"
#include "tracee/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The NSpid line has one id for each namespace, from ours inwards, with a tab before each. */
uint32_t xr_namespace_inner_id(uint32_t id)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", id);
	g_autofree char *status = NULL;
	char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nNSpid:\t")
								    : NULL;

	if (!line)
		return id;
	*strchrnul(line + 1, '\n') = '\0';
	return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

uint32_t xr_namespace_find_process(uint32_t inner_pid, int segment_fd)
{
	int result = xr_procfs_maps_segment(inner_pid, segment_fd);

	if (result == 0 || !xr_owner_lives(segment_fd))
		return inner_pid;

	g_autoptr(GArray) pids = xr_procfs_list();

	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);

		if (xr_namespace_inner_id(pid) == inner_pid &&
		    xr_procfs_maps_segment(pid, segment_fd) == 0)
			return pid;
	}
	return result == -ESRCH && xr_owner_lives(segment_fd) ? 0 : inner_pid;
}

/* The container's symbolic links must not lead out of its root. */
int xr_namespace_open_folder(uint32_t pid, const char *folder)
{
	const struct open_how how = { .flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
				      .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	g_autofree char *root = g_strdup_printf("/proc/%u/root", pid);
	int root_fd = open(root, O_PATH | O_CLOEXEC);

	if (root_fd < 0)
		return -1;

	int fd = (int)syscall(SYS_openat2, root_fd, folder, &how, sizeof(how));

	close(root_fd);
	return fd;
}

int xr_namespace_open_segment_folder(uint32_t pid)
{
	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);
	const char *segment = mappings ? xr_mappings_segment_path(mappings) : NULL;
	g_autofree char *folder = segment ? g_path_get_dirname(segment) : NULL;

	return folder ? xr_namespace_open_folder(pid, folder) : -1;
}
