#include "tracee/directory.h"

#include "util/errors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "xrayd."

enum {
	TEMPORARY_FILE_GRACE_S = 10
};

int xr_directory_open(GError **error)
{
	int fd = open(xr_rendezvous_dir(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? xr_fail_errno(error, "cannot open " XR_DIR_VARIABLE " (%s)",
				      xr_rendezvous_dir())
		      : fd;
}

/* Returns the file names that start with PREFIX. */
static GPtrArray *list_xrayd_files(int dir_fd)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return names;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (g_str_has_prefix(entry->d_name, PREFIX))
			g_ptr_array_add(names, g_strdup(entry->d_name));
	}
	closedir(dir);
	return names;
}

bool xr_directory_parse_name(const char *name, struct xr_segment_name *segment)
{
	char *rest;

	if (!g_str_has_prefix(name, PREFIX) || !g_str_has_suffix(name, XR_SEGMENT_SUFFIX) ||
	    strlen(name) >= sizeof(segment->name))
		return false;
	*segment = (struct xr_segment_name){ 0 };
	segment->pid = (uint32_t)strtoul(name + strlen(PREFIX), &rest, 10);
	segment->collector = strtoull(rest + (*rest == '.'), NULL, 16);
	g_strlcpy(segment->name, name, sizeof(segment->name));
	return true;
}

GArray *xr_directory_list(int dir_fd)
{
	GArray *segments = g_array_new(FALSE, FALSE, sizeof(struct xr_segment_name));
	g_autoptr(GPtrArray) names = list_xrayd_files(dir_fd);
	struct xr_segment_name segment;

	for (guint i = 0; i < names->len; i++) {
		if (xr_directory_parse_name(g_ptr_array_index(names, i), &segment))
			g_array_append_val(segments, segment);
	}
	return segments;
}

static bool is_own_regular_file(const struct stat *status)
{
	/* A file with two links could be a hard link that another user made to any file. */
	return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
	       (geteuid() == 0 || status->st_uid == geteuid());
}

static int open_own_file(int dir_fd, const char *name, struct stat *status)
{
	/* Check before opening too, since opening a device can have side effects. */
	if (fstatat(dir_fd, name, status, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (!is_own_regular_file(status))
		return -EACCES;

	int fd = openat(dir_fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (fstat(fd, status) == 0 && is_own_regular_file(status))
		return fd;
	close(fd);
	return -ENOENT;
}

int xr_directory_open_segment(int dir_fd, const char *name, uid_t *owner)
{
	struct stat status = { 0 };
	int fd = open_own_file(dir_fd, name, &status);

	*owner = status.st_uid;
	return fd;
}

bool xr_directory_has_collector(int dir_fd, const struct xr_segment_name *segment, uid_t owner)
{
	if (!segment->collector)
		return xr_daemon_runs(dir_fd, owner) || xr_daemon_runs(dir_fd, 0);

	int fd = xr_run_open(dir_fd, segment->collector);

	if (fd >= 0)
		close(fd);
	/* EACCES: the collector is root's, and the process has since changed to another user. */
	return fd >= 0 || fd == -EACCES;
}

void xr_directory_sweep(int dir_fd)
{
	g_autoptr(GPtrArray) names = list_xrayd_files(dir_fd);

	for (guint i = 0; i < names->len; i++) {
		const char *name = g_ptr_array_index(names, i);
		bool is_run = g_str_has_suffix(name, XR_RUN_SUFFIX);
		struct stat status;
		int fd = is_run || g_str_has_suffix(name, XR_TEMPORARY_SUFFIX)
				 ? open_own_file(dir_fd, name, &status)
				 : -1;

		if (fd < 0)
			continue;
		if (!xr_lock_is_held(fd, XR_LOCK_COLLECTOR) &&
		    (is_run || (!xr_owner_lives(fd) &&
				time(NULL) - status.st_ctime > TEMPORARY_FILE_GRACE_S)))
			unlinkat(dir_fd, name, 0);
		close(fd);
	}
}
