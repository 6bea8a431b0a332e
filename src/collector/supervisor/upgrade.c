#include "collector/supervisor/upgrade.h"

#include "common/segment.h"
#include "util/errors.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PAGE_FD = 3, /* as the successor inherits it */
	SHARED_BYTES = 4096,
};

/* Memory that an xrayd shares with its successor. Different releases read it, so a field can be
 * added only at the end, and must mean "unknown" when it is 0. No field orders another. */
struct xr_upgrade_page {
	_Atomic uint64_t
		older_versions; /* a bit for each segment version that a predecessor reads */
	_Atomic uint64_t successor_version;
	_Atomic uint64_t processes, attached, events, lost, bytes, errors;
};

static uint64_t version_bit(uint32_t version)
{
	return version < 64 ? UINT64_C(1) << version : 0;
}

static uint64_t older_versions(const struct xr_upgrade *upgrade)
{
	return upgrade->with_predecessor ? upgrade->with_predecessor->older_versions : 0;
}

void xr_upgrade_init(struct xr_upgrade *upgrade, char **argv)
{
	GPtrArray *words = g_ptr_array_new();
	/* Read now: once the file has been replaced, the link no longer gives its path. */
	char *path = g_file_read_link("/proc/self/exe", NULL);

	g_ptr_array_add(words, path ? path : g_strdup(argv[0]));
	for (char **word = argv + 1; *word; word++) {
		if (strcmp(*word, XR_SUCCESSOR_FLAG) != 0)
			g_ptr_array_add(words, g_strdup(*word));
	}
	g_ptr_array_add(words, g_strdup(XR_SUCCESSOR_FLAG));
	g_ptr_array_add(words, NULL);
	upgrade->command = (char **)g_ptr_array_free(words, false);
}

static struct xr_upgrade_page *map_page(int fd)
{
	void *page = mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return NULL;
	/* Workers may run as other users. */
	madvise(page, SHARED_BYTES, MADV_DONTFORK);
	return page;
}

int xr_upgrade_join(struct xr_upgrade *upgrade, GError **error)
{
	struct stat status;

	if (fstat(PAGE_FD, &status) == 0 && status.st_nlink == 0 && status.st_size >= SHARED_BYTES)
		upgrade->with_predecessor = map_page(PAGE_FD);
	if (!upgrade->with_predecessor)
		return xr_fail(error, EINVAL,
			       "only a running xrayd can use " XR_SUCCESSOR_FLAG
			       "; send it SIGUSR1");
	close(PAGE_FD);
	upgrade->with_predecessor->successor_version = XR_SEGMENT_VERSION;
	return 0;
}

/* Runs in the new child. If the old xrayd is killed, the next one must be able to take over. */
static void end_with_parent(void *parent)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != *(pid_t *)parent)
		_exit(1);
}

static int spawn(struct xr_upgrade *upgrade, int fd, GError **error)
{
	const int target_fd = PAGE_FD;
	pid_t self = getpid();
	struct xr_upgrade_page *page = fd < 0 || ftruncate(fd, SHARED_BYTES) ? NULL : map_page(fd);

	if (!page)
		return xr_fail_errno(error, "cannot share memory with it");
	page->older_versions = older_versions(upgrade) | version_bit(XR_SEGMENT_VERSION);
	if (!g_spawn_async_with_pipes_and_fds(NULL, (const char *const *)upgrade->command, NULL,
					      G_SPAWN_DO_NOT_REAP_CHILD, end_with_parent, &self, -1,
					      -1, -1, &fd, &target_fd, 1, &upgrade->successor, NULL,
					      NULL, NULL, error)) {
		munmap(page, SHARED_BYTES);
		return -EIO;
	}
	upgrade->with_successor = page;
	return 0;
}

void xr_upgrade_start(struct xr_upgrade *upgrade)
{
	if (upgrade->successor) {
		kill(upgrade->successor, SIGUSR1);
		return;
	}

	g_autoptr(GError) error = NULL;
	int fd = memfd_create("xrayd-upgrade", MFD_CLOEXEC);

	if (spawn(upgrade, fd, &error))
		xr_log("cannot start the new xrayd, so this one goes on: %s", error->message);
	if (fd >= 0)
		close(fd);
}

bool xr_upgrade_reap(struct xr_upgrade *upgrade, pid_t pid)
{
	if (pid != upgrade->successor)
		return false;
	munmap(upgrade->with_successor, SHARED_BYTES);
	upgrade->with_successor = NULL;
	upgrade->successor = 0;
	return true;
}

bool xr_upgrade_is_shared(const struct xr_upgrade *upgrade)
{
	return upgrade->with_predecessor || upgrade->with_successor;
}

bool xr_upgrade_leaves(const struct xr_upgrade *upgrade, int segment_fd)
{
	uint32_t version = 0;

	if (!xr_upgrade_is_shared(upgrade) ||
	    pread(segment_fd, &version, sizeof(version), offsetof(struct xr_identity, version)) < 0)
		return false;
	if (upgrade->with_successor)
		return version != XR_SEGMENT_VERSION ||
		       version == upgrade->with_successor->successor_version;
	return version != XR_SEGMENT_VERSION && older_versions(upgrade) & version_bit(version);
}

void xr_upgrade_share_metrics(const struct xr_upgrade *upgrade, struct xr_metrics *metrics)
{
	const struct xr_upgrade_page *older = upgrade->with_predecessor;
	struct xr_upgrade_page *newer = upgrade->with_successor;

	if (older) {
		metrics->processes += older->processes;
		metrics->attached += older->attached;
		metrics->events += older->events;
		metrics->lost += older->lost;
		metrics->bytes += older->bytes;
		metrics->errors += older->errors;
	}
	if (newer) {
		newer->processes = metrics->processes;
		newer->attached = metrics->attached;
		newer->events = metrics->events;
		newer->lost = metrics->lost;
		newer->bytes = metrics->bytes;
		newer->errors = metrics->errors;
	}
}
