#include "tracee/client.h"

#include "common/install.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/namespace.h"
#include "tracee/process_tree.h"
#include "tracee/procfs.h"
#include "tracee/refusal.h"
#include "tracee/unlinked.h"
#include "util/errors.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	POLL_MS = 50,
	STARTUP_PATIENCE_MS = 1000,
	STARTUP_POLL_US = 2000,
	ANSWER_PATIENCE_S = 10,
	LOCK_POLL_US = 1000,
};

int xr_client_open(struct xr_client *client, int dir_fd, const struct xr_segment_name *listing,
		   GError **error)
{
	*client = (struct xr_client){ .listing = *listing, .dir_fd = dir_fd };

	int fd = listing->holder_pid
			 ? xr_unlinked_open(dir_fd, listing, &client->owner)
			 : xr_directory_open_segment(dir_fd, listing->name, &client->owner);

	if (fd < 0)
		return -EACCES;

	int result = xr_view_open(&client->view, fd, error);

	client->view.pid = xr_namespace_find_process(listing->pid, fd);
	if (client->view.pid)
		client->listing.pid = client->view.pid;
	if (result) {
		g_prefix_error(error, "process %u: ", client->listing.pid);
		close(fd);
	}
	return result;
}

void xr_client_close(struct xr_client *client)
{
	xr_view_close(&client->view);
	close(client->view.fd);
}

static bool has_library(const GArray *mappings)
{
	for (guint i = 0; i < mappings->len; i++) {
		if (strstr(g_array_index(mappings, struct xr_mapping, i).path, XR_LIBRARY))
			return true;
	}
	return false;
}

/* A new process may be a wrapper that has yet to exec the program with the library. */
static bool may_be_starting(uint32_t pid)
{
	if (xr_process_is_new(pid))
		return true;

	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);

	return mappings && has_library(mappings);
}

static int explain_absence(uint32_t pid, GError **error)
{
	if (kill((pid_t)pid, 0) && errno == ESRCH)
		return xr_fail(error, ESRCH,
			       "there is no process %u; xrayctl ps lists the traced ones", pid);

	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);

	if (!mappings) {
		g_autofree char *cause = xr_refusal_explain(pid);

		return xr_fail(error, EACCES, "the kernel refuses access to process %u: %s", pid,
			       cause);
	}

	const char *segment = xr_mappings_segment_path(mappings);

	if (segment && g_str_has_suffix(segment, XR_DELETED_SUFFIX))
		return xr_fail(
			error, EACCES,
			"the name of the segment of process %u was deleted, as systemd-logind's "
			"RemoveIPC does at logout. If root's xrayd has been collecting it since, "
			"run xrayctl through sudo; otherwise restart the program",
			pid);
	if (segment)
		return xr_fail(
			error, EACCES,
			"cannot open %s, the segment of process %u; run xrayctl through sudo",
			segment, pid);
	if (has_library(mappings))
		return xr_fail(error, ENOENT,
			       "process %u has the library but no segment. Build it with "
			       "-fxray-instrument; or, if it is the child of an attached "
			       "process, run xrayctl on %u",
			       pid, pid);
	return xr_fail(error, ENOENT,
		       "process %u does not have the library; xrayctl on %u loads it", pid, pid);
}

/* Opens the segment of the process that we know as `pid` and that knows itself as `inner_pid`. A
 * `pid` of 0 is one that we cannot see. Returns -ENOENT, with no message, if it is not listed. */
static int open_listed(struct xr_client *client, int dir_fd, const GArray *listings, uint32_t pid,
		       uint32_t inner_pid, GError **error)
{
	for (guint i = 0; i < listings->len; i++) {
		const struct xr_segment_name *listing =
			&g_array_index(listings, struct xr_segment_name, i);
		int result = listing->pid == inner_pid
				     ? xr_client_open(client, dir_fd, listing, error)
				     : -EACCES;

		if (result == -EACCES)
			continue;
		/* An image that the process has left by exec has the same pid. */
		if (result || (xr_owner_lives(client->view.fd) && client->view.pid == pid))
			return result;
		xr_client_close(client);
	}
	return -ENOENT;
}

/* For a process with another XRAYD_DIR, such as the /dev/shm of its container, or whose segment has
 * lost its name. On success, `dir_fd` refers to the process's folder. */
static int open_through_process(struct xr_client *client, int dir_fd, uint32_t pid, GError **error)
{
	int own_fd = xr_namespace_open_segment_folder(pid);

	if (own_fd < 0)
		return -ENOENT;

	g_autoptr(GArray) listings = xr_directory_list(own_fd);

	xr_unlinked_add(own_fd, listings);

	int result = open_listed(client, own_fd, listings, pid, xr_namespace_inner_id(pid), error);

	if (!result)
		dup3(own_fd, dir_fd, O_CLOEXEC);
	client->dir_fd = dir_fd;
	close(own_fd);
	return result;
}

/* Returns -ENOENT, with no message, if there is none. */
static int open_live(struct xr_client *client, int dir_fd, uint32_t pid, GError **error)
{
	g_autoptr(GArray) listings = xr_directory_list(dir_fd);
	int result = open_listed(client, dir_fd, listings, pid, xr_namespace_inner_id(pid), error);

	if (result == -ENOENT)
		result = open_through_process(client, dir_fd, pid, error);
	/* From another container, a process goes by its own pid, and its worker does the work. */
	return result == -ENOENT ? open_listed(client, dir_fd, listings, 0, pid, error) : result;
}

static bool has_loaded_a_module(const struct xr_view *view)
{
	return view->header->module_bytes &&
	       ((const struct xr_module_entry *)view->segment.modules)->loads;
}

/* `./app & xrayctl on $!` can get here before the library has set itself up. */
int xr_client_find(struct xr_client *client, int dir_fd, uint32_t pid, GError **error)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + STARTUP_PATIENCE_MS * XR_NS_PER_MS;
	int result;

	while ((result = open_live(client, dir_fd, pid, error)) == -ENOENT) {
		if (kill((pid_t)pid, 0) || xr_clock_ns(CLOCK_MONOTONIC) > deadline_ns ||
		    !may_be_starting(pid))
			return explain_absence(pid, error);
		g_usleep(STARTUP_POLL_US);
	}
	while (!result && !has_loaded_a_module(&client->view) &&
	       xr_clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		g_usleep(STARTUP_POLL_US);
	return result;
}

bool xr_client_has_collector(const struct xr_client *client)
{
	return xr_lock_is_held(client->view.fd, XR_LOCK_COLLECTOR) ||
	       xr_directory_has_collector(client->dir_fd, &client->listing, client->owner) ||
	       xr_daemon_runs(client->dir_fd, client->owner) || xr_daemon_runs(client->dir_fd, 0);
}

static int need_collector(const struct xr_client *client, GError **error)
{
	if (xr_client_has_collector(client))
		return 0;
	return xr_fail(error, ENOTCONN,
		       "process %u has no collector; start one with xrayd --out DIR",
		       client->listing.pid);
}

bool xr_client_is_finished(const struct xr_client *client)
{
	struct stat status;

	/* Someone else may have deleted the name, while the worker goes on. */
	return fstat(client->view.fd, &status) ||
	       (status.st_nlink == 0 && !xr_lock_is_held(client->view.fd, XR_LOCK_COLLECTOR));
}

/* Waits for the counter to reach `number`, for as long as the worker makes progress. Returns
 * -ESRCH, with no message, if the worker has finished with the segment instead. */
static int await(const struct xr_client *client, _Atomic uint32_t *counter, uint32_t number,
		 GError **error)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + ANSWER_PATIENCE_S * XR_NS_PER_S;

	xr_view_wake_worker(&client->view);
	for (uint32_t value; (int32_t)((value = atomic_load(counter)) - number) < 0;) {
		uint64_t commits = client->view.header->commits;
		bool has_collector = xr_client_has_collector(client);

		if (xr_client_is_finished(client))
			return -ESRCH;
		if (!has_collector && need_collector(client, error))
			return -ENOTCONN;
		if (xr_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return xr_fail(
				error, ETIMEDOUT,
				"the collector of process %u does not answer; is it stopped?",
				client->listing.pid);
		xr_futex_wait(counter, value, POLL_MS);
		if (commits != client->view.header->commits)
			deadline_ns =
				xr_clock_ns(CLOCK_MONOTONIC) + ANSWER_PATIENCE_S * XR_NS_PER_S;
	}
	return 0;
}

int xr_client_lock(struct xr_client *client, GError **error)
{
	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + ANSWER_PATIENCE_S * XR_NS_PER_S;
	int result;

	while ((result = xr_lock_take(client->view.fd, XR_LOCK_CONTROL, F_WRLCK)) == -EAGAIN) {
		if (xr_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return xr_fail(
				error, ETIMEDOUT,
				"another xrayctl is still switching process %u; is it stopped?",
				client->listing.pid);
		g_usleep(LOCK_POLL_US);
	}
	return result ? xr_fail(error, -result, "cannot lock the segment: %s", g_strerror(-result))
		      : 0;
}

void xr_client_unlock(struct xr_client *client)
{
	xr_lock_take(client->view.fd, XR_LOCK_CONTROL, F_UNLCK);
}

int xr_client_request(struct xr_client *client, uint32_t flags, const char *words, uint64_t for_ns,
		      char **answer, GError **error)
{
	struct xr_mailbox *mailbox = &client->view.header->mailbox;
	int result = need_collector(client, error);

	/* An xrayctl that was killed may have left a request. */
	if (!result)
		result = await(client, &mailbox->answered, atomic_load(&mailbox->asked), error);
	if (!result && (result = xr_lock_take(client->view.fd, XR_LOCK_REQUEST, F_WRLCK)))
		return xr_fail_errno(error, "cannot lock the segment");
	if (!result) {
		mailbox->flags = flags;
		mailbox->for_ns = for_ns;
		g_strlcpy(mailbox->text, words, sizeof(mailbox->text));
		/* Release the request, and acquire the answer. Both pair with answer_xrayctl(). */
		result = await(client, &mailbox->answered, atomic_fetch_add(&mailbox->asked, 1) + 1,
			       error);
		xr_lock_take(client->view.fd, XR_LOCK_REQUEST, F_UNLCK);
	}
	if (result == -ESRCH)
		return xr_fail(error, ESRCH, "process %u has ended", client->listing.pid);
	if (result)
		return result;

	g_autofree char *text = xr_view_text(mailbox->answer);

	result = mailbox->error;
	if (result)
		return xr_fail(error, result < 0 && result > -4096 ? -result : EIO, "%s", text);
	*answer = g_steal_pointer(&text);
	return 0;
}

static void sync_file(const char *path)
{
	struct stat status;
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
			 : -1;

	if (fd < 0)
		return;
	fdatasync(fd);
	close(fd);
}

/* Here and not in the worker, which must not stall. The segment names only the newest part, and
 * the others differ from it in the number before the suffix. */
static void sync_traces(const struct xr_client *client)
{
	g_autofree char *path = xr_view_text(client->view.header->path);
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *stem = g_path_get_basename(path);
	char *end = g_strrstr(stem, ".xray");
	g_autoptr(GDir) files = end ? g_dir_open(folder, 0, NULL) : NULL;

	if (!files) {
		sync_file(path);
		return;
	}
	while (end > stem && g_ascii_isdigit(end[-1]))
		end--;
	*end = '\0';
	for (const char *name; (name = g_dir_read_name(files));) {
		g_autofree char *part = g_build_filename(folder, name, NULL);

		if (g_str_has_prefix(name, stem))
			sync_file(part);
	}
}

int xr_client_flush(struct xr_client *client, GError **error)
{
	struct xr_header *header = client->view.header;
	int result = need_collector(client, error);

	if (!result)
		result = await(client, &header->flushes_done,
			       atomic_fetch_add(&header->flushes_asked, 1) + 1, error);
	if (result && result != -ESRCH)
		return result;
	if (header->failing) {
		g_autofree char *failure = xr_view_text(header->failure);

		return xr_fail(error, EIO, "process %u: %s", client->listing.pid, failure);
	}
	sync_traces(client);
	return 0;
}
