#include "tracee/unlinked.h"

#include "tracee/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The workers of `xrayctl record` have its name. */
static bool may_be_worker(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/comm", pid);
	g_autofree char *name = NULL;

	return g_file_get_contents(path, &name, NULL, NULL) &&
	       (strcmp(name, "xrayd\n") == 0 || strcmp(name, "xrayctl\n") == 0);
}

static bool is_listed(const GArray *listings, const char *name)
{
	for (guint i = 0; i < listings->len; i++) {
		if (strcmp(g_array_index(listings, struct xr_segment_name, i).name, name) == 0)
			return true;
	}
	return false;
}

/* Returns the deleted file's name, which is inside `target`, if it was in `folder`. */
static const char *deleted_name(char *target, const char *folder)
{
	size_t length = strlen(folder);

	if (!g_str_has_prefix(target, folder) || target[length] != '/' ||
	    !g_str_has_suffix(target, XR_DELETED_SUFFIX))
		return NULL;
	target[strlen(target) - strlen(XR_DELETED_SUFFIX)] = '\0';
	return target + length + 1;
}

static void add_held_by(uint32_t pid, const char *folder, GArray *listings)
{
	g_autofree char *fds_path = g_strdup_printf("/proc/%u/fd", pid);
	g_autoptr(GDir) fds = g_dir_open(fds_path, 0, NULL);
	struct xr_segment_name segment;

	for (const char *fd; fds && (fd = g_dir_read_name(fds));) {
		g_autofree char *link = g_build_filename(fds_path, fd, NULL);
		g_autofree char *target = g_file_read_link(link, NULL);
		const char *name = target ? deleted_name(target, folder) : NULL;

		if (!name || !xr_directory_parse_name(name, &segment) || is_listed(listings, name))
			continue;
		segment.holder_pid = pid;
		segment.holder_fd = (uint32_t)strtoul(fd, NULL, 10);
		g_array_append_val(listings, segment);
	}
}

void xr_unlinked_add(int dir_fd, GArray *listings)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", dir_fd);
	g_autofree char *folder = g_file_read_link(link, NULL);
	g_autoptr(GArray) pids = xr_procfs_list();

	for (guint i = 0; folder && i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);

		if (may_be_worker(pid))
			add_held_by(pid, folder, listings);
	}
}

/* Any process can take a worker's name, so check the file before opening it for real. */
int xr_unlinked_open(int dir_fd, const struct xr_segment_name *listing, uid_t *owner)
{
	g_autofree char *theirs =
		g_strdup_printf("/proc/%u/fd/%u", listing->holder_pid, listing->holder_fd);
	int path_fd = open(theirs, O_PATH | O_CLOEXEC);

	if (path_fd < 0)
		return -errno;

	g_autofree char *ours = g_strdup_printf("/proc/self/fd/%d", path_fd);
	struct stat file = { 0 };
	struct stat folder;
	bool is_segment = fstat(path_fd, &file) == 0 && fstat(dir_fd, &folder) == 0 &&
			  S_ISREG(file.st_mode) && file.st_nlink == 0 &&
			  file.st_dev == folder.st_dev;
	int fd = is_segment ? open(ours, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;

	close(path_fd);
	*owner = file.st_uid;
	if (fd >= 0 && xr_owner_lives(fd))
		return fd;
	if (fd >= 0)
		close(fd);
	return -ENOENT;
}
