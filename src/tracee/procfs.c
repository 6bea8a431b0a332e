#include "tracee/procfs.h"

#include "common/rendezvous.h"
#include "tracee/refusal.h"
#include "util/errors.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	NOGROUP = 65534,
	ID_KINDS = 4 /* real, effective, saved, file system */
};

/* The id of a thread that has not exited, or else `pid`. */
static uint32_t live_thread(uint32_t pid)
{
	g_autofree char *tasks_path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) tasks = g_dir_open(tasks_path, 0, NULL);
	char target;

	for (const char *tid; tasks && (tid = g_dir_read_name(tasks));) {
		g_autofree char *program = g_strdup_printf("%s/%s/exe", tasks_path, tid);

		if (readlink(program, &target, 1) >= 0 || errno != ENOENT)
			return (uint32_t)strtoul(tid, NULL, 10);
	}
	return pid;
}

char *xr_procfs_path(uint32_t pid, const char *file)
{
	return g_strdup_printf("/proc/%u/task/%u/%s", pid, live_thread(pid), file);
}

GArray *xr_procfs_list(void)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);

	for (const char *name; proc && (name = g_dir_read_name(proc));) {
		uint32_t pid = (uint32_t)strtoul(name, NULL, 10);

		if (pid)
			g_array_append_val(pids, pid);
	}
	return pids;
}

static void free_mapping(void *mapping)
{
	g_free(((struct xr_mapping *)mapping)->path);
}

/* "start-end rwxp offset major:minor inode   path" */
static void add_mapping(GArray *mappings, char *line)
{
	g_auto(GStrv) fields = g_strsplit(g_strchomp(line), " ", 6);
	char *dash;

	if (g_strv_length(fields) < 5)
		return;

	struct xr_mapping mapping = {
		.start = strtoull(fields[0], &dash, 16),
		.inode = strtoull(fields[4], NULL, 10),
		.is_executable = strchr(fields[1], 'x') != NULL,
		.path = g_strdup(fields[5] ? g_strchug(fields[5]) : ""),
	};

	mapping.end = strtoull(dash + (*dash == '-'), NULL, 16);
	g_array_append_val(mappings, mapping);
}

GArray *xr_procfs_mappings(uint32_t pid)
{
	g_autofree char *path = xr_procfs_path(pid, "maps");
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return NULL;

	GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct xr_mapping));

	g_array_set_clear_func(mappings, free_mapping);
	while (getline(&line, &room, file) > 0)
		add_mapping(mappings, line);
	free(line);
	fclose(file);
	return mappings;
}

const struct xr_mapping *xr_mapping_at(const GArray *mappings, uint64_t address)
{
	for (guint i = 0; i < mappings->len; i++) {
		const struct xr_mapping *mapping = &g_array_index(mappings, struct xr_mapping, i);

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

const char *xr_mappings_segment_path(const GArray *mappings)
{
	for (guint i = 0; i < mappings->len; i++) {
		const char *path = g_array_index(mappings, struct xr_mapping, i).path;

		if (g_pattern_match_simple("*/xrayd.*" XR_SEGMENT_SUFFIX "*", path))
			return path;
	}
	return NULL;
}

int xr_procfs_maps_segment(uint32_t pid, int segment_fd)
{
	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);
	struct stat segment;

	if (!mappings || fstat(segment_fd, &segment))
		return errno == ENOENT ? -ESRCH : -errno;
	for (guint i = 0; i < mappings->len; i++) {
		const struct xr_mapping *mapping = &g_array_index(mappings, struct xr_mapping, i);

		if (mapping->inode == segment.st_ino && strstr(mapping->path, XR_SEGMENT_SUFFIX))
			return 0;
	}
	return -ESRCH;
}

static int open_thread_memory(uint32_t pid, uint32_t tid, int segment_fd, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/mem", pid, tid);
	int fd = open(path, O_RDWR | O_CLOEXEC);
	/* Checked afterwards: the descriptor stays with the address space that it was opened on. */
	int result = fd < 0 ? -errno : xr_procfs_maps_segment(pid, segment_fd);

	if (result == 0)
		return fd;
	if (fd >= 0)
		close(fd);
	if (result == -ESRCH || result == -ENOENT)
		return xr_fail(error, ESRCH, "process %u has ended", pid);
	if (result != -EACCES && result != -EPERM)
		return xr_fail(error, -result, "cannot open the memory of process %u: %s", pid,
			       g_strerror(-result));

	g_autofree char *cause = xr_refusal_explain(pid);

	return xr_fail(error, -result, "the kernel refuses access to the memory of process %u: %s",
		       pid, cause);
}

int xr_procfs_open_memory(uint32_t pid, int segment_fd, GError **error)
{
	if (pid == 0)
		return xr_fail(
			error, EACCES,
			"the process is in a PID namespace that its collector cannot see into; "
			"run xrayd on the host, or xrayctl in the process's container");
	return open_thread_memory(pid, live_thread(pid), segment_fd, error);
}

/* The kernel forces a write only for the tracer of the very thread whose file is written to. */
int xr_procfs_open_memory_as_tracer(uint32_t pid, int segment_fd, GError **error)
{
	uint32_t tid = live_thread(pid);
	int fd = open_thread_memory(pid, tid, segment_fd, error);

	if (fd < 0 || ptrace(PTRACE_SEIZE, tid, 0, 0) == 0)
		return fd;

	int cause = errno;

	close(fd);
	if (xr_procfs_is_traced(pid))
		return xr_fail(
			error, EROFS,
			"under this kernel's proc_mem.force_override, only the tracer of "
			"process %u may write to its code, and a debugger is attached; detach "
			"that first",
			pid);
	return xr_fail(error, cause, "cannot attach to process %u: %s", pid, g_strerror(cause));
}

bool xr_procfs_forces_writes(void)
{
	static const char read_only = 1;
	int fd = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool is_written = pwrite(fd, &read_only, 1, (off_t)(uintptr_t)&read_only) == 1;

	close(fd);
	return is_written;
}

/* The numbers on one line of a status file. False if there is no such line. */
static bool read_status_file(const char *path, const char *key, unsigned base, uint64_t *numbers,
			     size_t count)
{
	g_autofree char *heading = g_strconcat("\n", key, ":", NULL);
	g_autofree char *status = NULL;
	char *at = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, heading) : NULL;

	if (!at)
		return false;
	at += strlen(heading);
	for (size_t i = 0; i < count; i++)
		numbers[i] = g_ascii_strtoull(at, &at, base);
	return true;
}

static bool read_status(uint32_t pid, const char *key, unsigned base, uint64_t *numbers,
			size_t count)
{
	g_autofree char *path = xr_procfs_path(pid, "status");

	return read_status_file(path, key, base, numbers, count);
}

uint64_t xr_procfs_status(pid_t tid, const char *key, unsigned base)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	uint64_t number = 0;

	read_status_file(path, key, base, &number, 1);
	return number;
}

bool xr_procfs_is_traced(uint32_t pid)
{
	uint64_t tracer = 0;

	return read_status(pid, "TracerPid", 10, &tracer, 1) && tracer;
}

/* A kernel without user namespaces has neither link. */
static bool shares_user_namespace(uint32_t pid)
{
	g_autofree char *path = xr_procfs_path(pid, "ns/user");
	g_autofree char *theirs = g_file_read_link(path, NULL);
	g_autofree char *ours = g_file_read_link("/proc/self/ns/user", NULL);

	return g_strcmp0(theirs, ours) == 0;
}

bool xr_procfs_is_wholly_owned(uint32_t pid, uid_t uid, gid_t *gid)
{
	g_autofree char *path = xr_procfs_path(pid, "mem");
	uint64_t uids[ID_KINDS];
	uint64_t gids[ID_KINDS];
	uint64_t capabilities;
	struct stat memory;

	/* The files of a process that is not dumpable belong to root. */
	if (stat(path, &memory) || memory.st_uid != uid || !shares_user_namespace(pid) ||
	    !read_status(pid, "Uid", 10, uids, ID_KINDS) ||
	    !read_status(pid, "Gid", 10, gids, ID_KINDS) ||
	    !read_status(pid, "CapPrm", 16, &capabilities, 1) || capabilities)
		return false;
	for (int i = 0; i < ID_KINDS; i++) {
		if (uids[i] != uid || gids[i] != gids[0])
			return false;
	}
	*gid = (gid_t)gids[0];
	return true;
}

int xr_procfs_become_owner(uint32_t pid, int segment_fd, int *memory_fd, GError **error)
{
	struct stat segment;

	*memory_fd = -1;
	if (fstat(segment_fd, &segment))
		return xr_fail_errno(error, "cannot read the segment");
	if (geteuid() != 0 || segment.st_uid == 0)
		return 0;

	uid_t uid = segment.st_uid;
	const struct passwd *user = getpwuid(uid);
	gid_t gid = user ? user->pw_gid : NOGROUP;

	/* Twice, since it could exec a set-user-ID program, or die and have its pid reused,
	 * between. */
	if (xr_procfs_is_wholly_owned(pid, uid, &gid))
		*memory_fd = xr_procfs_open_memory(pid, segment_fd, NULL);
	if (*memory_fd >= 0 && !xr_procfs_is_wholly_owned(pid, uid, &gid)) {
		close(*memory_fd);
		*memory_fd = -1;
	}
	if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) ||
	    setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return xr_fail_errno(error, "cannot become user %u", uid);
	return 0;
}
