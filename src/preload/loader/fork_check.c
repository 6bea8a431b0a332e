#include "preload/loader/fork_check.h"

#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
	CHECKED_FORKS = 32, /* then one in this many is checked */
};

static struct stat first_dir;
static _Atomic bool has_warned;

/* Returns 0 or -errno. */
static long stat_dir(struct stat *status)
{
	long fd = xr_sys(openat, AT_FDCWD, xr_config.dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	long error = fd < 0 ? fd : xr_sys(fstat, fd, status);

	if (fd >= 0)
		xr_sys(close, fd);
	return error;
}

/* Not access(): a seccomp filter that lets children be traced allows openat(). */
static long try_to_create(void)
{
	long fd = xr_sys(openat, AT_FDCWD, xr_config.dir, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	return fd < 0 ? fd : xr_sys(close, fd);
}

void xr_fork_check_init(void)
{
	stat_dir(&first_dir);
}

void xr_fork_check(void)
{
	struct stat dir = { 0 };

	if (!xr_header() || !xr_config.records)
		return;
	xr_session_report_losses();

	/* Relaxed: it only spaces the checks. Children that go unchecked still count their losses.
	 */
	uint32_t forks = atomic_fetch_add_explicit(&xr_process.forks, 1, memory_order_relaxed);

	if (has_warned || (forks > CHECKED_FORKS && forks % CHECKED_FORKS))
		return;

	int saved_errno = errno;
	long error = stat_dir(&dir);

	if (!error)
		error = try_to_create();
	if (error == -ENOENT || error == -ENOTDIR || error == -EACCES || error == -EROFS) {
		has_warned = true;
		xr_warn("the children that this process forks are not traced: they cannot make a "
			"segment in %s (%s)",
			xr_config.dir, xr_error_text((int)error));
	} else if (!error && (dir.st_dev != first_dir.st_dev || dir.st_ino != first_dir.st_ino)) {
		has_warned = true;
		xr_warn("%s is now another directory, so the children that this process forks are "
			"traced only if a collector watches that one",
			xr_config.dir);
	}
	errno = saved_errno;
}
