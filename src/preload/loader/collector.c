#include "preload/loader/collector.h"

#include "common/rendezvous.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/message.h"
#include "preload/loader/spawn_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 3000
};

/* Locks the run file, so that its collector stays. A mapping keeps the lock, in children too. */
static int join_run(int dir_fd, uint64_t collector, bool private)
{
	int fd = xr_run_open(dir_fd, collector);

	if (fd < 0)
		return fd;

	long result = xr_lock_take(fd, XR_LOCK_OWNER, F_RDLCK);

	if (result == 0)
		result = xr_sys(mmap, 0, XR_PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
	xr_sys(close, fd);
	if (result < 0)
		return (int)result;
	xr_config.collector = collector;
	xr_config.run_mapping = (void *)result;
	if (!private)
		xr_config.identity.run = collector;
	return 0;
}

static int start_private(int dir_fd, const char *out)
{
	char name[XR_NAME_BYTES];
	uint64_t collector;
	int fd = xr_run_create(dir_fd, &collector);

	if (fd < 0)
		return fd;

	long result = join_run(dir_fd, collector, true);

	if (result == 0)
		result = xr_spawn_helper_start(fd, collector, out);
	if (result > 0) {
		xr_config.collector_pid = result;
	} else {
		xr_run_name(name, collector);
		xr_sys(unlinkat, dir_fd, name, 0);
	}
	xr_sys(close, fd);
	return result > 0 ? 0 : (int)result;
}

static bool finds_daemon(int dir_fd, uid_t uid)
{
	char name[XR_NAME_BYTES];

	if (!xr_daemon_runs(dir_fd, uid))
		return false;
	xr_daemon_lock_name(name, uid);
	xr_session_set_collector_file(name);
	return true;
}

static bool finds_running(int dir_fd)
{
	const char *run = getenv(XR_RUN_VARIABLE);
	char name[XR_NAME_BYTES];

	if (!run || join_run(dir_fd, strtoull(run, NULL, 16), false))
		return finds_daemon(dir_fd, geteuid()) || finds_daemon(dir_fd, 0);
	xr_run_name(name, xr_config.collector);
	xr_session_set_collector_file(name);
	return true;
}

bool xr_collector_find_or_start(const char *out, bool only_private)
{
	int dir_fd = (int)xr_sys(openat, AT_FDCWD, xr_config.dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int error = dir_fd < 0 ? dir_fd : 0;

	if (!error) {
		xr_config.has_collector = !only_private && finds_running(dir_fd);
		if (!xr_config.has_collector && out) {
			error = start_private(dir_fd, out);
			xr_config.has_collector = !error;
		}
		xr_sys(close, dir_fd);
	}
	if (error == -ENOENT && dir_fd >= 0)
		xr_say("not tracing: cannot find the xrayd program that belongs to this library");
	else if (error)
		xr_say("not tracing: cannot set up a collector in " XR_DIR_VARIABLE " (%s): %s",
		       xr_config.dir, xr_error_text(error));
	return !error;
}

void xr_collector_release(void)
{
	if (xr_config.run_mapping)
		xr_sys(munmap, xr_config.run_mapping, XR_PAGE_BYTES);
	xr_config.run_mapping = NULL;
	xr_config.has_collector = false;
}

bool xr_collector_flush(struct xr_header *header)
{
	uint32_t flush = xr_session_ask_flush();
	uint64_t deadline_ns = 0;
	uint64_t commits = UINT64_MAX;

	/* Acquire, at least: `failure`. Pairs with the worker's store after a flush. */
	for (uint32_t done; (int32_t)((done = atomic_load(&header->flushes_done)) - flush) < 0;) {
		uint64_t now_ns = xr_sys_clock_ns(CLOCK_MONOTONIC);

		if (atomic_load(&xr_process.truncated))
			break;
		if (commits != atomic_load(&header->commits)) {
			commits = atomic_load(&header->commits);
			deadline_ns = now_ns + PATIENCE_MS * XR_NS_PER_MS;
		}
		if (now_ns >= deadline_ns)
			return false;
		xr_sys_wait(&header->flushes_done, done, PATIENCE_MS / 30);
	}
	return true;
}
