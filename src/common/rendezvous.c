#include "common/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Any user may create a symbolic link or a FIFO in the folder. */
#define OPEN_UNTRUSTED (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

const char *xr_rendezvous_dir(void)
{
	const char *dir = secure_getenv(XR_DIR_VARIABLE);

	return dir && *dir ? dir : "/dev/shm";
}

void xr_daemon_lock_name(char name[XR_NAME_BYTES], uid_t uid)
{
	snprintf(name, XR_NAME_BYTES, "xrayd.%u.lock", uid);
}

void xr_run_name(char name[XR_NAME_BYTES], uint64_t collector)
{
	snprintf(name, XR_NAME_BYTES, "xrayd.%016" PRIx64 XR_RUN_SUFFIX, collector);
}

int xr_lock_take(int fd, int byte, short type)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_SETLK, &lock) ? -errno : 0;
}

static bool would_conflict(int fd, int byte, short type)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool xr_lock_is_held(int fd, int byte)
{
	return would_conflict(fd, byte, F_WRLCK);
}

/* Anyone who can read a file can take a read lock on it, so only a write lock counts. */
bool xr_owner_lives(int fd)
{
	return would_conflict(fd, XR_LOCK_OWNER, F_RDLCK);
}

/* In a user namespace, the host's root may appear as another id: usually 65534, like every user who
 * is not mapped there. /proc always belongs to the host's root, so it shows which. */
static bool is_same_user(uid_t file_owner, uid_t uid)
{
	struct stat proc;

	return file_owner == uid ||
	       (uid == 0 && stat("/proc", &proc) == 0 && file_owner == proc.st_uid);
}

bool xr_daemon_runs(int dir_fd, uid_t uid)
{
	char name[XR_NAME_BYTES];
	struct stat status;

	xr_daemon_lock_name(name, uid);

	int fd = openat(dir_fd, name, OPEN_UNTRUSTED);

	if (fd < 0)
		return false;

	bool runs =
		fstat(fd, &status) == 0 && is_same_user(status.st_uid, uid) && xr_owner_lives(fd);

	close(fd);
	return runs;
}

void xr_collector_publish_pid(int fd)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = XR_LOCK_PID, .l_len = 1 };

	fcntl(fd, F_SETLK, &lock);
}

int xr_run_create(int dir_fd, uint64_t *collector)
{
	if (getrandom(collector, sizeof(*collector), GRND_INSECURE) < 0)
		return -errno;
	return xr_run_resume(dir_fd, *collector);
}

int xr_run_resume(int dir_fd, uint64_t collector)
{
	char temporary[XR_NAME_BYTES + sizeof(XR_TEMPORARY_SUFFIX)];
	char name[XR_NAME_BYTES];

	xr_run_name(name, collector);
	snprintf(temporary, sizeof(temporary), "%s" XR_TEMPORARY_SUFFIX, name);

	int fd = openat(dir_fd, temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;

	/* Lock it before renaming it, because collectors delete an unlocked run file as stale. */
	int error = xr_lock_take(fd, XR_LOCK_COLLECTOR, F_WRLCK);

	if (!error && (fchmod(fd, 0600) || renameat(dir_fd, temporary, dir_fd, name)))
		error = -errno;
	if (!error)
		return fd;
	unlinkat(dir_fd, temporary, 0);
	close(fd);
	return error;
}

int xr_run_open(int dir_fd, uint64_t collector)
{
	char name[XR_NAME_BYTES];

	xr_run_name(name, collector);

	int fd = openat(dir_fd, name, OPEN_UNTRUSTED);

	if (fd < 0)
		return -errno;
	if (xr_lock_is_held(fd, XR_LOCK_COLLECTOR))
		return fd;
	close(fd);
	return -ESRCH;
}
