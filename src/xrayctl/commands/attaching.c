#include "xrayctl/commands/attaching.h"

#include "common/install.h"
#include "tracee/args.h"
#include "tracee/attach/attach.h"
#include "tracee/executable.h"
#include "tracee/namespace.h"
#include "tracee/procfs.h"
#include "tracee/program_files.h"
#include "util/errors.h"
#include "util/text.h"
#include "xrayctl/ui/cli.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *record_words;
static const char *checked_words = "";
static int run_fd = -1;
static int run_dir_fd = -1; /* the folder of that file */
static uint64_t run_collector;
static uint64_t started_collector; /* the private collector that we have started last */

void xr_attaching_for_record(const char *words)
{
	record_words = checked_words = words;
}

void xr_attaching_check_args(const char *words)
{
	checked_words = words;
}

static int check_args(uint32_t pid, GError **error)
{
	struct xr_options options = { 0 };

	xr_options_parse(&options, checked_words, NULL);
	if (!options.captures)
		return 0;

	g_autoptr(GPtrArray) paths = xr_program_files_of_process(pid);

	return xr_args_check_files(checked_words, paths, error);
}

static bool is_same_folder(int dir_fd, int other_fd, const char *other_path)
{
	struct stat one, other;

	return fstat(dir_fd, &one) == 0 &&
	       fstatat(other_fd, other_path, &other, AT_EMPTY_PATH) == 0 &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/* A container's folder has no path that would outlast the container's processes. */
int xr_attaching_enter_folder(void)
{
	if (is_same_folder(run_dir_fd, AT_FDCWD, xr_rendezvous_dir()))
		return 0;
	return fchdir(run_dir_fd) || setenv(XR_DIR_VARIABLE, ".", true) ? -errno : 0;
}

int xr_attaching_run_file(int dir_fd, uint64_t previous, uint64_t *collector, GError **error)
{
	const struct xr_segment_name segment = { .collector = previous };

	if (run_fd >= 0 && !is_same_folder(dir_fd, run_dir_fd, "")) {
		if (record_words)
			return xr_fail(
				error, EXDEV,
				"the processes are in different containers, or have different "
				"values of " XR_DIR_VARIABLE "; record them separately");
		xr_attaching_finish();
	}
	if (run_fd < 0 && previous && !xr_directory_has_collector(dir_fd, &segment, 0)) {
		run_collector = previous;
		run_fd = xr_run_resume(dir_fd, previous);
	}
	if (run_fd < 0)
		run_fd = xr_run_create(dir_fd, &run_collector);
	if (run_fd < 0)
		return xr_fail(error, EIO, "cannot write to " XR_DIR_VARIABLE " (%s): %s",
			       xr_rendezvous_dir(), g_strerror(-run_fd));
	if (run_dir_fd < 0)
		run_dir_fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 0);
	*collector = run_collector;
	return run_fd;
}

/* The options that the library acts on. The rest are the collector's, and end with the recording.
 */
static char *library_options(void)
{
	static const char *const keys[] = { "buffer", "when_full", "clock", "cpu", "rseq", NULL };
	GString *words = g_string_new("start=off");
	struct xr_option_word word;
	struct xr_options options = { 0 };

	for (const char *text = record_words; text && xr_options_next(&text, &word);) {
		if (g_strv_contains(keys, word.key))
			g_string_append_printf(words, " %s=%s", word.key, word.value);
	}
	xr_options_parse(&options, record_words ? record_words : "", NULL);
	if (options.mode == XR_MODE_FLIGHT)
		g_string_append(words, " when_full=overwrite");
	return g_string_free(words, FALSE);
}

static int find_library(char library[PATH_MAX], GError **error)
{
	if (xr_install_find_library("/proc/self/exe", library))
		return xr_fail(error, EIO,
			       "cannot find " XR_LIBRARY ", which is installed with xrayctl");
	return 0;
}

static bool has_daemon(int dir_fd, uint32_t pid)
{
	return xr_daemon_runs(dir_fd, 0) ||
	       xr_daemon_runs(dir_fd, (uid_t)xr_procfs_status((pid_t)pid, "Uid", 10));
}

/* Returns the path by which the process is to know its XRAYD_DIR. If it has other mounts, that may
 * be a folder of its own, and then `dir_fd` is changed to refer to that one. */
static char *choose_folder(int dir_fd, uint32_t pid)
{
	g_autofree char *ours = g_canonicalize_filename(xr_rendezvous_dir(), NULL);
	const char *choices[] = { ours, "/dev/shm" };

	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
		int fd = xr_namespace_open_folder(pid, choices[i]);

		if (fd >= 0) {
			dup3(fd, dir_fd, O_CLOEXEC);
			close(fd);
			return g_strdup(choices[i]);
		}
	}
	return g_steal_pointer(&ours);
}

static int attach(int dir_fd, uint32_t pid, GError **error)
{
	static uint64_t run;
	g_autofree char *dir = choose_folder(dir_fd, pid);
	g_autofree char *options = library_options();
	char library[PATH_MAX];
	struct xr_attach_request request = { pid, .library = library, dir, options };
	struct xr_attach_result result;
	int status = find_library(library, error);

	if (!status && (record_words || !has_daemon(dir_fd, pid)))
		status = xr_attaching_run_file(dir_fd, 0, &request.collector, error);
	if (status < 0)
		return status;
	if (!run && getrandom(&run, sizeof(run), GRND_INSECURE) < 0)
		return xr_fail_errno(error, "cannot get a random number");
	request.run = run;
	status = xr_attach(&request, &result, error);
	if (!status)
		xr_cli_say("%s process %u, which paused one thread for %s",
			   result.had_library ? "attached to" : "loaded the library into", pid,
			   xr_format_ns(result.pause_ns).text);
	return status;
}

/* We have no other thread, so the child may change its environment. */
static void prepare_collector(void *unused)
{
	g_autofree char *dir = g_canonicalize_filename(xr_rendezvous_dir(), NULL);

	(void)unused;
	setsid();
	if (setenv(XR_DIR_VARIABLE, dir, true) || chdir("/") || xr_attaching_enter_folder())
		_exit(EXIT_FAILURE);
}

/* It ends with the last of its processes, so it must start after there is a segment. */
static int start_private_collector(struct xr_client *client, GError **error)
{
	g_autofree char *out = g_canonicalize_filename(XR_DEFAULT_OUT, NULL);
	char library[PATH_MAX], daemon[PATH_MAX], number[XR_NAME_BYTES];
	const char *const arguments[] = { daemon, "--private", number, "--out", out, NULL };
	const int target_fd = XR_RUN_FD;
	uint64_t collector = 0;

	if (!client->listing.collector)
		return 0; /* its xrayd has stopped, which the request will report */
	if (find_library(library, NULL) || xr_install_find_daemon(library, daemon))
		return xr_fail(error, EIO, "cannot find xrayd, which is installed with xrayctl");
	if (g_mkdir_with_parents(out, 0755) || access(out, W_OK))
		return xr_fail_errno(error, "no xrayd runs, and the trace cannot go to %s", out);
	/* Another process's collector is no use: the name of this one's segment says which to ask.
	 */
	if (run_fd >= 0 && run_collector != client->listing.collector)
		xr_attaching_finish();

	int fd =
		xr_attaching_run_file(client->dir_fd, client->listing.collector, &collector, error);

	snprintf(number, sizeof(number), "%016" PRIx64, collector);
	if (fd < 0 ||
	    !g_spawn_async_with_pipes_and_fds(
		    NULL, arguments, NULL, G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
		    prepare_collector, NULL, -1, -1, -1, &fd, &target_fd, 1, NULL, NULL, NULL, NULL,
		    error))
		return -EIO;
	xr_cli_say("no xrayd runs, so the trace goes to %s", out);
	return 0;
}

/* Whether there is no point in waiting for the library to start, as it does after `./app &`. */
static bool will_not_start_alone(uint32_t pid)
{
	g_autofree char *program = xr_procfs_path(pid, "exe");
	g_autofree char *path = xr_procfs_path(pid, "environ");
	g_autofree char *environment = NULL;
	size_t size = 0;

	return xr_executable_is_instrumented(program) &&
	       g_file_get_contents(path, &environment, &size, NULL) &&
	       !memmem(environment, size, XR_LIBRARY, strlen(XR_LIBRARY));
}

static bool maps_a_segment(uint32_t pid)
{
	g_autoptr(GArray) mappings = xr_procfs_mappings(pid);

	return mappings && xr_mappings_segment_path(mappings);
}

int xr_attaching_find(struct xr_client *client, int dir_fd, uint32_t pid, GError **error)
{
	int result = -ENOENT;

	/* Before it is attached to, or taken from its collector. For `on`, the worker checks too.
	 */
	if ((record_words || !maps_a_segment(pid)) && check_args(pid, error))
		return -EINVAL;
	if (maps_a_segment(pid) || !will_not_start_alone(pid))
		result = xr_client_find(client, dir_fd, pid, error);
	if (result == -ENOENT && !maps_a_segment(pid)) {
		g_clear_error(error);
		result = attach(dir_fd, pid, error);
		if (result)
			return result == -ENOENT ? -EIO : result;
		result = xr_client_find(client, dir_fd, pid, error);
	}
	if (result || record_words || !(client->view.identity.flags & XR_SEGMENT_ATTACHED))
		return result;

	/* While we hold the run file, it looks as if its collector runs. */
	bool is_our_run = run_fd >= 0 && client->listing.collector == run_collector;

	if (is_our_run ? started_collector != run_collector : !xr_client_has_collector(client)) {
		result = start_private_collector(client, error);
		started_collector = result ? 0 : run_collector;
	}
	if (result)
		xr_client_close(client);
	return result;
}

void xr_attaching_finish(void)
{
	char name[XR_NAME_BYTES];

	if (run_fd < 0)
		return;
	xr_run_name(name, run_collector);
	if (started_collector != run_collector)
		unlinkat(run_dir_fd, name, 0);
	close(run_fd);
	close(run_dir_fd);
	run_fd = run_dir_fd = -1;
}
